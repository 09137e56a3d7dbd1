"""How far the camera has turned between two frames, from the background."""

import cv2
import numpy as np

from pitviper.arrays import Boxes, Floats, Frame

#: Frames are shrunk to about this width. That is quick, and averages away the detector's fixed pattern.
_WIDTH_PX = 160
_CORNERS = 30
#: In grey levels squared. Sensor noise stays below it, and a soft cloud's edge above.
_LEAST_TEXTURE = 1e-4
_WINDOW_PX = 11
#: A few corners could be a flock, so this many must agree, and at least half of all.
_LEAST_AGREEING = 6
_AGREEMENT_PX = 0.7


def shrunk(frame: Frame) -> Frame:
    """Always a copy, since callers reuse their buffers."""
    factor = max(1, round(max(frame.shape) / _WIDTH_PX))
    height, width = (max(1, side // factor) for side in frame.shape)
    frame = frame[: height * factor, : width * factor]
    # OpenCV halves several times faster than it shrinks by any other factor.
    while factor % 4 == 0 and min(frame.shape) > 1:
        frame, factor = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), factor // 2
    return cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)


def background_shift(before: Frame, after: Frame, size_wh: tuple[int, int], targets_xyxy: Boxes) -> Floats | None:
    """The shift [x, y] in the frame's pixels between two `shrunk` frames, or None if they do not tell, as bare sky.

    `targets_xyxy` are left out of `before`: in an empty sky, their own motion would pass for the camera's.
    """
    factor = size_wh[0] / before.shape[1]
    mask = np.full_like(before, 255)
    margin = _WINDOW_PX // 2
    for x0, y0, x1, y1 in (targets_xyxy / factor + [-margin, -margin, margin, margin]).astype(int).tolist():
        cv2.rectangle(mask, (x0, y0), (x1, y1), (0,), cv2.FILLED)
    corners = cv2.goodFeaturesToTrack(before, _CORNERS, 0.01, _WINDOW_PX, mask=mask)
    if corners is None:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, corners.copy(), winSize=(_WINDOW_PX, _WINDOW_PX), minEigThreshold=_LEAST_TEXTURE
    )
    shifts = (moved - corners)[found.ravel() == 1, 0].astype(float)
    if len(shifts) < _LEAST_AGREEING:
        return None
    agreeing = shifts[np.linalg.norm(shifts - _median(shifts), axis=1) < _AGREEMENT_PX]
    return factor * _median(agreeing) if len(agreeing) >= max(_LEAST_AGREEING, len(shifts) / 2) else None


def _median(rows: Floats) -> Floats:
    # On a few rows, np.median's checks cost a tenth of all tracking.
    ordered = np.sort(rows, axis=0)
    return (ordered[len(rows) // 2] + ordered[(len(rows) - 1) // 2]) / 2
