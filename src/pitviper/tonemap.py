"""The one way from a deep frame to the 8 bits that detectors and metrics see."""

import cv2
import numpy as np

from pitviper.arrays import Frame, Pixels


def tone_map(pixels: Pixels) -> Frame:
    """uint8 frames pass unchanged; uint16 frames are mapped on their own, with no state between frames."""
    if pixels.dtype == np.uint8:
        return pixels
    return cv2.normalize(pixels, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
