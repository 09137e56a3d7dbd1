"""Where something small has moved. It costs a hundredth of a search, and tells the network where to look."""

import cv2
import numpy as np

from pitviper.arrays import Floats, Frame

#: The frame is judged at half size, which halves its noise and keeps a dot, in cells of this many of those pixels.
_CELL_PX = 8
#: A change is compared with the mean change over this many cells a side.
_SURROUND_CELLS = 3
#: The strongest noise in a cell is about this many times the mean. Compression hides these grey levels more.
_NOISE_PEAK, _ROUNDING_LEVELS = 3.0, 2.0
#: A cell counts if its strongest change passes what is usual there by this factor.
_LEAST_RATIO = 2.1
#: Digits, waves and leaves change all the time. A cell gets used to that over about this long.
_HABIT_S = 1.0


class ChangeWatch:
    """Of one camera."""

    def __init__(self) -> None:
        self._usual_peaks: Floats | None = None

    def strongest_xy(self, half_frame: Frame, half_past: Frame, step_s: float, count: int) -> Floats:
        """float [up to `count`, 2] at full size: where the frame differs most unusually from its past, strongest first.

        Both are given at half size.
        """
        changes = cv2.absdiff(half_frame, half_past)
        rows, columns = (-(-side // _CELL_PX) for side in changes.shape)
        below, right = rows * _CELL_PX - changes.shape[0], columns * _CELL_PX - changes.shape[1]
        changes = cv2.copyMakeBorder(changes, 0, below, 0, right, cv2.BORDER_REFLECT)
        cell = np.ones((_CELL_PX, _CELL_PX), np.uint8)
        peaks = cv2.dilate(changes, cell, anchor=(0, 0))[::_CELL_PX, ::_CELL_PX].astype(np.float32)
        means = cv2.resize(changes.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        noise_peaks = _NOISE_PEAK * cv2.blur(means, (_SURROUND_CELLS, _SURROUND_CELLS))

        if self._usual_peaks is None or self._usual_peaks.shape != peaks.shape:
            self._usual_peaks = np.zeros_like(peaks)
        ratios = peaks / (np.maximum(noise_peaks, self._usual_peaks) + _ROUNDING_LEVELS)
        self._usual_peaks += min(step_s / _HABIT_S, 1) * (peaks - self._usual_peaks)

        places_xy = []
        for _ in range(count):
            _, ratio, _, (column, row) = cv2.minMaxLoc(ratios)
            if ratio < _LEAST_RATIO:
                break
            ratios[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 0
            left, top = column * _CELL_PX, row * _CELL_PX
            x, y = cv2.minMaxLoc(changes[top : top + _CELL_PX, left : left + _CELL_PX])[3]
            places_xy.append((2 * (left + x) + 1, 2 * (top + y) + 1))
        return np.reshape(places_xy, (-1, 2)).astype(float)
