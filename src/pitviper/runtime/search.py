"""Which passes of the network one frame gets, and how their detections become one answer."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from pitviper.arrays import Array, Boxes
from pitviper.boxes import centres_xy, iou
from pitviper.conditioning import Conditioned
from pitviper.conditioning.borders import Region
from pitviper.conditioning.schedule import NearSchedule
from pitviper.detections import BatchNetwork, Detections, Network
from pitviper.model import ModelCard
from pitviper.runtime.near import shrunk_stack, with_near_targets
from pitviper.runtime.windows import search_windows, window_round
from pitviper.specs.families import FULLY_CONVOLUTIONAL_FAMILIES

#: A network's memory grows with its frame, by about 40 bytes a pixel. Larger frames are searched in tiles.
_LARGEST_TILE_PX = 1408
#: Tiles overlap by twice this, which holds any target that the pass at full size finds.
_TILE_MARGIN_PX = 96
#: Boxes of two passes that overlap by more than this stand for one object.
_SAME_OBJECT_IOU = 0.2


def search(network: Network, card: ModelCard, view: Conditioned, stack: Array | None = None) -> Detections:
    """All that a model reports in a conditioned frame, best first, with boxes in the pixels of the user's frame.

    A fully convolutional network sees each pixel as it is, so it gets tiles and a near pass. The others resize
    every frame to their own input, and know large objects. `stack` is `view.frame` with its past, if it has one.
    """
    if stack is None or card.input.history == 1:
        stack = view.frame[None]
    if card.family in FULLY_CONVOLUTIONAL_FAMILIES:
        network = partial(_tiled, network)
        found = with_near_targets(network(stack), network, stack, view.near, card.threshold)
    else:
        found = network(stack)
    if view.other_size_wh:
        found = _merged(found, _at_size(network, stack, view.other_size_wh))
    return _in_file(found, view)


def takes_windows(card: ModelCard) -> bool:
    """A network that resizes its input would take a window for a frame, and a dot in it for a near target."""
    return card.family in FULLY_CONVOLUTIONAL_FAMILIES and not card.input.frame_sizes


def search_round(
    network: BatchNetwork,
    view: Conditioned,
    stack: Array | None,
    windows: Sequence[Region],
    boxes_xyxy: Boxes,
    min_score: float,
    near_threshold: float | None = None,
) -> Detections:
    """As `search`, but only in windows of the conditioned frame, each of which lies round one of the boxes.

    With `near_threshold`, which is the model's own, the whole stack also gets the near pass.
    """
    stack = view.frame[None] if stack is None else stack
    found = search_windows(network, stack, windows, min_score)
    if near_threshold is not None:
        # A new schedule is due at once.
        found = with_near_targets(found, lambda sheet: network([sheet])[0], stack, NearSchedule(), near_threshold)
    if size_wh := view.other_size_wh:
        scales = np.tile(np.divide(view.frame.shape[::-1], size_wh), 2)
        small_windows = [window_round(box_xyxy, size_wh) for box_xyxy in (boxes_xyxy / scales).tolist()]
        small = search_windows(network, shrunk_stack(stack, size_wh), small_windows, min_score)
        found = _merged(found, Detections(small.boxes_xyxy * scales, small.scores, small.labels))
    return _in_file(found, view)


def _in_file(found: Detections, view: Conditioned) -> Detections:
    if view.frame.shape[::-1] == view.size_wh:
        return found
    return Detections(view.to_file(found.boxes_xyxy), found.scores, found.labels)


def _at_size(network: Network, stack: Array, size_wh: tuple[int, int]) -> Detections:
    """What a pass over the shrunk stack finds, in the pixels of `stack`."""
    found = network(shrunk_stack(stack, size_wh))
    scale_xy = np.divide(stack[0].shape[::-1], size_wh)
    return Detections(found.boxes_xyxy * np.tile(scale_xy, 2), found.scores, found.labels)


def _tiled(network: Network, stack: Array) -> Detections:
    if stack[0].size <= _LARGEST_TILE_PX**2:
        return network(stack)
    parts = []
    for top, bottom in _spans(stack.shape[1]):
        for left, right in _spans(stack.shape[2]):
            x, y = max(left - _TILE_MARGIN_PX, 0), max(top - _TILE_MARGIN_PX, 0)
            found = network(stack[:, y : bottom + _TILE_MARGIN_PX, x : right + _TILE_MARGIN_PX]).moved((x, y))
            # A little beyond its own part, since two tiles may each put a centre just across their common edge.
            centres = centres_xy(found.boxes_xyxy)
            parts.append(found.where(((centres >= (left - 8, top - 8)) & (centres < (right + 8, bottom + 8))).all(1)))
    found = parts[0]
    for part in parts[1:]:
        found = _merged(found, part)
    return found


def _spans(length_px: int) -> list[tuple[int, int]]:
    """Equal parts of one side. Each begins on the network's coarsest grid, so that it sees what a whole pass would."""
    count = int(np.ceil(length_px / (_LARGEST_TILE_PX - 2 * _TILE_MARGIN_PX)))
    starts = [32 * round(index * length_px / count / 32) for index in range(count)]
    return list(pairwise([*starts, length_px]))


def _merged(first: Detections, second: Detections) -> Detections:
    """Both, best first. Where both have one object in one class, the surer box stays."""
    if not len(second):
        return first
    is_same = iou(first.boxes_xyxy, second.boxes_xyxy) > _SAME_OBJECT_IOU
    is_same &= np.array(first.labels, str)[:, None] == np.array(second.labels, str)
    first_wins = first.scores[:, None] >= second.scores
    return Detections.joined(
        first.where(~(is_same & ~first_wins).any(axis=1)), second.where(~(is_same & first_wins).any(axis=0))
    )
