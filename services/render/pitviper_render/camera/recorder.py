"""What happens to the picture on its way to a file: burned-in symbols and compression."""

import io

import cv2
import numpy as np
from PIL import Image

from pitviper.arrays import Frame
from pitviper.rng import rng_for
from pitviper_render.camera.settings import Camera

_WORDS = ("REC", "IR", "WHOT", "AUTO", "AZ", "EL", "FOV", "NUC", "x2.0", "CAM", "GAIN", "+", "<", "*")
_FONTS = (cv2.FONT_HERSHEY_PLAIN, cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX)


def record(frame: Frame, camera: Camera) -> Frame:
    if camera.overlay:
        frame = with_overlay(frame, rng_for(camera.serial, "overlay"))
    return compressed(frame, camera.compression, camera.quality)


def compressed(frame: Frame, method: str, quality: float) -> Frame:
    if method == "jpeg":
        data = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, round(quality)])[1]
        return cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)
    if method == "video":
        # Lossy WebP is a VP8 key frame. Like H.264 it predicts blocks, smooths their edges and keeps 220 greys.
        buffer = io.BytesIO()
        Image.fromarray(frame).save(buffer, "WEBP", quality=float(quality), method=0)
        return cv2.imdecode(np.frombuffer(buffer.getbuffer(), np.uint8), cv2.IMREAD_GRAYSCALE)
    return frame


def with_overlay(frame: Frame, rng: np.random.Generator) -> Frame:
    """Read-outs near the top and bottom edges, and most often a reticle."""
    frame = frame.copy()
    height, width = frame.shape
    grey = int(rng.choice([255, 255, 220, 0]))
    font, text_px = int(rng.choice(_FONTS)), int(rng.integers(6, 14))
    scale = cv2.getFontScaleFromHeight(font, text_px)
    for _ in range(rng.integers(1, 7)):
        text = f"{rng.choice(_WORDS)} {rng.uniform(0, 360):.1f}"
        if rng.random() < 0.3:
            text = "{:02d}:{:02d}:{:02d}".format(*rng.integers(0, [24, 60, 60]))
        inset_px = int(rng.integers(0, 3)) * (text_px + 5) + 4
        y = inset_px + text_px if rng.random() < 0.5 else height - inset_px
        cv2.putText(frame, text, (int(rng.uniform(0.01, 0.8) * width), y), font, scale, grey, 1, cv2.LINE_AA)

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
