"""Clipping whole pictures."""

import cv2

from pitviper.arrays import Floats


def clipped(values: Floats, highest: float) -> Floats:
    """From 0 to `highest`, in a quarter of NumPy's time. May overwrite `values`."""
    row = values.reshape(1, -1)
    cv2.threshold(row, highest, 0, cv2.THRESH_TRUNC, dst=row)
    cv2.threshold(row, 0, 0, cv2.THRESH_TOZERO, dst=row)
    return row.reshape(values.shape)
