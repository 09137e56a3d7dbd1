"""What the network should have said of a batch, and how far it was off."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pitviper.specs.train import Loss
from pitviper_trainer.families.pitnet.crops import Batch
from pitviper_trainer.families.pitnet.network import STRIDE, cell_centres, decode_boxes
from pitviper_trainer.families.pitnet.staging import IGNORED

LOSS_PARTS = ("heat", "box", "class")

#: An object's bump on the heat map has a standard deviation of this share of its sides, and at least `_MIN_SIGMA_PX`.
_SIGMA_SHARE = 1 / 8
_MIN_SIGMA_PX = 2.4
#: Cells belong to an object, and learn its box, where its bump is higher than this.
_MIN_BUMP = 0.1
#: A bump with more cells' worth than this is weighted down, so that one near drone does not outweigh twenty far ones.
_FULL_WEIGHT_CELLS = 6.0
#: Smaller errors of score would send denormal gradients back, on which some CPUs are very slow.
_NEGLIGIBLE_MISS = 1e-4
#: Losses are given for this many pixels: two small crops, which hold about one object.
_UNIT_PX = 8192


def detection_loss(logits: Tensor, codes: Tensor, batch: Batch, spec: Loss) -> Tensor:
    """The parts of the loss, as `LOSS_PARTS` names them.

    Scores follow the quality focal loss (Li et al. 2020, arXiv 2006.04388): the target is a bump on each object,
    lowered where the predicted box fits badly.
    """
    count, classes, rows, columns = logits.shape
    xs, ys = cell_centres(columns, logits.device), cell_centres(rows, logits.device)
    cells_xy = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), dim=2).flatten(0, 1)
    low, high = batch.boxes_xyxy[..., :2], batch.boxes_xyxy[..., 2:]
    centres, sizes = (low + high) / 2, high - low

    sigmas = (sizes * _SIGMA_SHARE).clamp(min=_MIN_SIGMA_PX)
    along_x, along_y = _bump(xs, centres[..., 0], sigmas[..., 0]), _bump(ys, centres[..., 1], sigmas[..., 1])
    bumps = (along_y[..., :, None] * along_x[..., None, :]).flatten(2) * (batch.classes >= 0)[..., None]
    bumps = bumps * (bumps > _MIN_BUMP)
    bump, owner = bumps.max(1)
    owned = bump > 0
    mass = bumps.sum(2).gather(1, owner).clamp(min=1)
    owner_xy = owner[..., None].expand(-1, -1, 2)
    wanted_xy, wanted_wh = centres.gather(1, owner_xy), sizes.gather(1, owner_xy)

    found_xy, found_wh = decode_boxes(codes.flatten(2).transpose(1, 2), cells_xy)
    # Both terms are, to first order, the overlap that the error costs, and neither fades when the boxes are apart.
    box_errors = 2 * (found_xy - wanted_xy).abs() / wanted_wh.clamp(min=STRIDE) + (found_wh / wanted_wh).log().abs()
    box = (box_errors.sum(2) * bump / mass).sum()

    overlap = _iou(found_xy.detach(), found_wh.detach(), wanted_xy, wanted_wh)
    is_class = batch.classes.gather(1, owner)[:, None] == torch.arange(classes, device=logits.device)[:, None]
    target = is_class * (bump * (1 - spec.iou_share * (1 - overlap)))[:, None]
    # Widened by a cell, as a dot's box may hold no cell's centre.
    inside_x, inside_y = (
        (along >= low[..., axis, None] - STRIDE) & (along <= high[..., axis, None] + STRIDE)
        for axis, along in enumerate((xs, ys))
    )
    cut = (inside_y[..., :, None] & inside_x[..., None, :]).flatten(2) & (batch.classes == IGNORED)[..., None]
    # Away from objects, data says nothing of a class that it never labels.
    background = spec.background_weight * (batch.labelled_classes[..., None] & ~cut.any(1)[:, None])
    weight = torch.where(owned[:, None], (_FULL_WEIGHT_CELLS / mass).clamp(max=1)[:, None], background)
    logits = logits.flatten(2)
    misses = logits.sigmoid() - target
    errors = F.binary_cross_entropy_with_logits(logits, target, reduction="none") * misses**2
    heat = (errors * weight * (misses.abs() > _NEGLIGIBLE_MISS)).sum()
    # The focal term fades once an object is found, and would leave what it is to be learnt last.
    kind = -(logits.log_softmax(1) * is_class * (bump / mass)[:, None]).sum()
    parts = torch.stack([heat, spec.box_weight * box, (spec.class_weight or 0) * kind])
    return parts * (_UNIT_PX / (count * rows * columns * STRIDE**2))


def _bump(cells: Tensor, centres: Tensor, sigmas: Tensor) -> Tensor:
    """Gaussians [N, objects, cells] along one axis, scaled to be 1 at the nearest cell."""
    exponents = -0.5 * ((cells - centres[..., None]) / sigmas[..., None]) ** 2
    # The floor keeps the far tails from becoming denormal numbers.
    return (exponents - exponents.amax(2, keepdim=True)).clamp(min=-20).exp()


def _iou(first_xy: Tensor, first_wh: Tensor, second_xy: Tensor, second_wh: Tensor) -> Tensor:
    reach = (first_wh + second_wh) / 2 - (first_xy - second_xy).abs()
    shared = reach.minimum(first_wh.minimum(second_wh)).clamp(min=0).prod(-1)
    return shared / (first_wh.prod(-1) + second_wh.prod(-1) - shared)
