"""Plain frame differencing, which a network that sees motion should beat."""

from collections import deque

import cv2
import numpy as np

#: In frames.
_AGES = (4, 8, 12)


class Differencing:
    """The frame less the median of three aligned earlier ones, over the local residual."""

    def __init__(self) -> None:
        self._earlier: deque[np.ndarray] = deque(maxlen=max(_AGES))

    def strongest_xy(self, frame: np.ndarray) -> np.ndarray | None:
        """The place of the strongest change in the next frame, uint8 [H, W]; None until there is a past."""
        present = frame.astype(np.float32)
        past = [self._earlier[-age] for age in _AGES if age <= len(self._earlier)]
        self._earlier.append(present)
        if len(past) < len(_AGES):
            return None
        first, second, third = (_aligned(earlier, present) for earlier in past)
        median = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
        difference = cv2.GaussianBlur(present - median, (0, 0), 1)
        strength = difference / (cv2.blur(np.abs(difference), (31, 31)) + 1)
        return np.add(cv2.minMaxLoc(strength)[3], 0.5)


def _aligned(earlier: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Ground that has only just come into view is taken from the present frame."""
    size_wh = present.shape[::-1]
    # The window is applied in place.
    shift_xy, _ = cv2.phaseCorrelate(earlier.copy(), present.copy(), cv2.createHanningWindow(size_wh, cv2.CV_32F))
    move = np.column_stack([np.eye(2), shift_xy])
    return cv2.warpAffine(earlier, move, size_wh, present.copy(), borderMode=cv2.BORDER_TRANSPARENT)
