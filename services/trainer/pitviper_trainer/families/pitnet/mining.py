"""Looking through whole training frames for what the model mistakes for an object."""

import numpy as np
import torch

from pitviper_trainer.families.pitnet.export import local_peaks, pad_frames
from pitviper_trainer.families.pitnet.frame_cache import FrameCache, within
from pitviper_trainer.families.pitnet.network import STRIDE, PitNet, decode_boxes
from pitviper_trainer.families.pitnet.precision import quick_forward

_NEGATIVES_PER_FRAME = 4
#: Lower peaks are no danger at any useful threshold.
_MIN_SCORE = 0.1
_STILL_SHARE = 0.5


@torch.no_grad()
def mine_hard_negatives(
    network: PitNet, cache: FrameCache, budget_px: float, rng: np.random.Generator, device: torch.device
) -> None:
    """Search random frames of the cache, `budget_px` pixels or all of them, and add to its hard negatives."""
    for number in rng.permutation(cache.numbers).tolist():
        if budget_px <= 0:
            return
        cached = cache.loaded[number]
        budget_px -= cached.pixels[0].size
        # The past hides some false alarms and brings others.
        pixels = cached.pixels[:1] if rng.random() < _STILL_SHARE else cached.pixels
        frames = pad_frames(torch.tensor(pixels, device=device).float()[None])
        logits, codes = quick_forward(network, frames)
        labelled = torch.from_numpy(cached.labelled_classes).to(device)
        scores = local_peaks(logits[:, labelled].amax(1, keepdim=True).sigmoid())[0, 0].cpu().numpy()
        rows, columns = np.nonzero(scores > _MIN_SCORE)
        points_xy = (np.stack([columns, rows], axis=1) + 0.5) * STRIDE
        false = ~within(points_xy, cached.boxes_xyxy + np.array([-1, -1, 1, 1]) * STRIDE)
        worst = np.argsort(-scores[rows, columns][false], kind="stable")[:_NEGATIVES_PER_FRAME]
        sizes_wh = decode_boxes(codes[0].permute(1, 2, 0).cpu()[rows, columns], torch.from_numpy(points_xy))[1]
        hard_negatives = np.column_stack([points_xy, sizes_wh.amax(1).numpy()])
        cache.hard_negatives.extend((number, x, y, side_px) for x, y, side_px in hard_negatives[false][worst].tolist())
