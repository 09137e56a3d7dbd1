"""The square pictures that an embedder sees (Appendix C.2)."""

import cv2
import numpy as np

from pitviper.arrays import Floats, Frame

#: Context on each side of a crop, as a share of the box's longer edge.
CROP_PADDING = 0.1


def square_view(image: Frame, side_px: int) -> Frame:
    """The whole image, stretched. Padding would draw bars, by which cameras of two shapes could be told apart."""
    method = cv2.INTER_AREA if min(image.shape) > side_px else cv2.INTER_CUBIC
    return cv2.resize(image, (side_px, side_px), interpolation=method)


def crop_view(frame: Frame, box_xyxy: Floats, side_px: int) -> Frame:
    """The padded square around a box. At the frame's edge it moves inwards, so that no pixel is invented."""
    frame_wh = np.array(frame.shape[::-1])
    side = max(1, round((1 + 2 * CROP_PADDING) * max(box_xyxy[2:] - box_xyxy[:2])))
    corner = np.floor((box_xyxy[:2] + box_xyxy[2:] - side) / 2 + 0.5)
    x, y = np.clip(corner, 0, np.maximum(frame_wh - side, 0)).astype(int)
    return square_view(frame[y : y + side, x : x + side], side_px)
