"""The grey levels of colourless video, straight from its luma plane."""

from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from pitviper.arrays import Frame

if TYPE_CHECKING:
    import av
    from av.video.plane import VideoPlane

_PLANAR_FORMATS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p")
_NEUTRAL = 128


def grey_from_luma(frame: "av.VideoFrame") -> Frame | None:
    """Exactly what the way through RGB gives, at a third of its cost. None unless the frame has no colour at all."""
    # FFmpeg converts frames of an odd size by another method, which rounds otherwise.
    if frame.format.name not in _PLANAR_FORMATS or frame.width % 2 or frame.height % 2:
        return None
    luma, *chromas = frame.planes
    if luma.line_size < 0 or any(cv2.minMaxLoc(_pixels(chroma))[:2] != (_NEUTRAL, _NEUTRAL) for chroma in chromas):
        return None
    return cv2.LUT(_pixels(luma), _grey_levels(frame.format.name, frame.color_range, frame.colorspace))


def _pixels(plane: "VideoPlane") -> Frame:
    """The plane's own memory, without the padding of its rows."""
    rows = np.asarray(plane)[: plane.height * plane.line_size].reshape(plane.height, plane.line_size)
    return rows[:, : plane.width]


@lru_cache(maxsize=16)
def _grey_levels(pixel_format: str, color_range: int, colorspace: int) -> Frame:
    """uint8 [256]: FFmpeg's own conversion of each luma, which widens a limited range."""
    import av

    ramp = av.VideoFrame(256, 2, pixel_format)
    ramp.color_range, ramp.colorspace = color_range, colorspace
    for plane, levels in zip(ramp.planes, (np.arange(256), _NEUTRAL, _NEUTRAL), strict=True):
        _pixels(plane)[:] = levels
    return cv2.cvtColor(ramp.to_ndarray(format="rgb24"), cv2.COLOR_RGB2GRAY)[0]
