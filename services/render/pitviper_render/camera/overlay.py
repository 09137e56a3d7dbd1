"""Text and symbols that a camera burns into its picture."""

import cv2
import numpy as np

from pitviper.arrays import Frame

_WORDS = ("REC", "IR", "WHOT", "AUTO", "AZ", "EL", "FOV", "NUC", "x2.0", "WHITE HOT", "NW", "+", "<", "*")
_FONTS = (cv2.FONT_HERSHEY_PLAIN, cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX)


def with_overlay(frame: Frame, rng: np.random.Generator, time_s: float) -> Frame:
    """Read-outs near the top and bottom edges, some of which count on with time, and most often a reticle."""
    frame = frame.copy()
    height, width = frame.shape
    grey = int(rng.choice([255, 255, 220, 0]))
    font, text_px = int(rng.choice(_FONTS)), int(rng.integers(6, 14))
    scale = cv2.getFontScaleFromHeight(font, text_px)
    for _ in range(rng.integers(1, 7)):
        text = _read_out(rng, time_s)
        inset_px = int(rng.integers(0, 3)) * (text_px + 5) + 4
        y = inset_px + text_px if rng.random() < 0.5 else height - inset_px
        x = int(rng.uniform(0.01, 0.8) * width)
        cv2.putText(frame, text, (x, y), font, scale, grey, 1, cv2.LINE_AA)
        _draw_symbol(frame, (x + cv2.getTextSize(text, font, scale, 1)[0][0] + 2, y - text_px), text_px, grey, rng)

    centre = np.array([width // 2, height // 2])
    gap_px, arm_px = int(rng.integers(0, 16)), int(rng.integers(4, 50))
    style = rng.integers(4)
    for direction in np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]) if style < 2 else ():
        start, end = centre + gap_px * direction, centre + (gap_px + arm_px) * direction
        cv2.line(frame, start.tolist(), end.tolist(), grey)
    for diagonal in np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) if style in (1, 2) else ():
        corner = centre + (gap_px + arm_px + 8) * diagonal
        bracket = np.array([corner - [6 * diagonal[0], 0], corner, corner - [0, 6 * diagonal[1]]], dtype=np.int32)
        cv2.polylines(frame, [bracket], isClosed=False, color=grey)
    return frame


def _read_out(rng: np.random.Generator, time_s: float) -> str:
    if rng.random() < 0.3:
        minutes, seconds = divmod(int(rng.uniform(0, 86_400) + time_s) % 86_400, 60)
        return f"{minutes // 60:02d}:{minutes % 60:02d}:{seconds:02d}"
    change_per_s = rng.normal(0, 2) * (rng.random() < 0.4)
    return f"{rng.choice(_WORDS)} {(rng.uniform(0, 360) + change_per_s * time_s) % 360:.1f}"


def _draw_symbol(frame: Frame, corner_xy: tuple[int, int], height_px: int, grey: int, rng: np.random.Generator) -> None:
    """A degree sign, a lamp, a battery, or nothing. These pass for targets more than letters do."""
    (x, y), kind = corner_xy, rng.integers(5)
    if kind < 2:
        radius_px = max(1, height_px // (5 if kind == 0 else 3))
        cv2.circle(frame, (x + radius_px, y + radius_px), radius_px, grey, 1 if kind == 0 else -1, cv2.LINE_AA)
    elif kind == 2:
        left, width_px = x + height_px, 2 * height_px
        cv2.rectangle(frame, (left, y, width_px, height_px), grey)
        cv2.rectangle(frame, (left + 2, y + 2, int(rng.integers(1, width_px - 3)), height_px - 4), grey, -1)
