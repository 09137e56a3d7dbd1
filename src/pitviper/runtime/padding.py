"""The padding of a model's boxes. It learns that from its labels, as so many pixels round a target of any size."""

from dataclasses import replace

import numpy as np

from pitviper.arrays import Boxes, Floats
from pitviper.boxes import around, centres_xy, sizes_wh
from pitviper.detections import Detections, Network

#: A warm dot on an even sky, the side of that picture, and the side of a box that fits the dot tightly.
_DOT_SIGMA_PX, _DOT_PICTURE_PX, _TIGHT_DOT_PX = 1.2, 32, 4
#: Whatever a box holds is at least this large.
_LEAST_SIDE_PX = 1


def box_padding_wh(network: Network) -> Floats:
    """By how many pixels the network's boxes are wider and higher than what they hold, as its box for a dot shows."""
    along = np.exp(-np.square((np.arange(_DOT_PICTURE_PX) - _DOT_PICTURE_PX // 2) / _DOT_SIGMA_PX) / 2)
    found = network((80 + 150 * np.outer(along, along)).astype(np.uint8)[None])
    is_on_dot = (np.abs(centres_xy(found.boxes_xyxy) - _DOT_PICTURE_PX / 2) <= _TIGHT_DOT_PX).all(axis=1)
    if not is_on_dot.any():
        return np.zeros(2)
    padding_wh: Floats = np.maximum(sizes_wh(found.boxes_xyxy[is_on_dot])[0] - _TIGHT_DOT_PX, 0)
    return padding_wh


def padded_boxes(boxes_xyxy: Boxes, padding_wh: Floats) -> Boxes:
    """Each that much wider and higher. Negative padding takes a box down to one pixel at most."""
    return around(centres_xy(boxes_xyxy), np.maximum(sizes_wh(boxes_xyxy) + padding_wh, _LEAST_SIDE_PX))


def padded(found: Detections, padding_wh: Floats) -> Detections:
    return replace(found, boxes_xyxy=padded_boxes(found.boxes_xyxy, padding_wh)) if padding_wh.any() else found
