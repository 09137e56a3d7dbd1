"""Taking targets out of a frame."""

import cv2
import numpy as np

from pitviper.arrays import Boxes, Frame
from pitviper.boxes import around, centres_xy, sizes_wh

#: Boxes are tight, and a target's glow reaches beyond its box.
_GLOW_SCALE, _GLOW_MARGIN_PX = 1.3, 4


def painted_over(frame: Frame, boxes_xyxy: Boxes) -> Frame:
    """The frame, with each box and its glow filled in from its surroundings."""
    mask = np.zeros_like(frame)
    for left, top, right, bottom in with_glow(boxes_xyxy).round().astype(int).tolist():
        cv2.rectangle(mask, (left, top), (right, bottom), 255, cv2.FILLED)
    return cv2.inpaint(frame, mask, 3, cv2.INPAINT_TELEA) if len(boxes_xyxy) else frame


def with_glow(boxes_xyxy: Boxes) -> Boxes:
    return around(centres_xy(boxes_xyxy), _GLOW_SCALE * sizes_wh(boxes_xyxy) + 2 * _GLOW_MARGIN_PX)
