"""What happens to the picture on its way to a file: burned-in symbols and compression."""

from fractions import Fraction

import av
import cv2
import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.rng import rng_for
from pitviper_render.camera.gain import to_frame
from pitviper_render.camera.settings import Camera

_WORDS = ("REC", "IR", "WHOT", "AUTO", "AZ", "EL", "FOV", "NUC", "x2.0", "WHITE HOT", "NW", "+", "<", "*")
_FONTS = (cv2.FONT_HERSHEY_PLAIN, cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX)
#: Video keeps 220 levels, from 16 to 235. FFmpeg rounds down as it stretches them back, which decides the unused greys.
_TO_VIDEO_LEVELS = np.ceil(16 + np.arange(256) * 219 / 255).astype(np.uint8)
_FROM_VIDEO_LEVELS = ((np.arange(256) - 16) * 255 // 219).clip(0, 255).astype(np.uint8)


def record(greys: Floats, camera: Camera) -> Frame:
    """From the gain control's unrounded greys to the stored frame."""
    if camera.compression == "video":
        # Straight to the 220 levels. By way of 256 greys, every sixth level would get twice its share of pixels.
        levels = to_frame((greys + np.float32(0.5)) * np.float32(219 / 255) + np.float32(16))
        frame = cv2.LUT(levels, _FROM_VIDEO_LEVELS)
    else:
        frame = to_frame(greys)
    if camera.overlay:
        frame = with_overlay(frame, rng_for(camera.serial, "overlay"))
    return compressed(frame, camera.compression, camera.quality)


def recordable(greys: Floats, camera: Camera) -> Frame:
    """The nearest greys that this camera's recordings can hold."""
    if camera.compression != "video":
        return to_frame(greys)
    usable = _FROM_VIDEO_LEVELS[16:236]
    halves = np.arange(512) / 2 + 0.25
    nearest = usable[np.abs(halves[:, None] - usable).argmin(axis=1)]
    return nearest.take((2 * greys).clip(0, 511).astype(np.uint16))


def compressed(frame: Frame, method: str, quality: float) -> Frame:
    if method == "jpeg":
        data = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, round(quality)])[1]
        return cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)
    if method == "video":
        return cv2.LUT(_as_key_frame(cv2.LUT(frame, _TO_VIDEO_LEVELS), quality), _FROM_VIDEO_LEVELS)
    return frame


def _as_key_frame(levels: Frame, quality: float) -> Frame:
    """Through H.264 and back. Quality 100 is a quantiser of 14, at which little is lost, and 45 is one of 30."""
    height, width = levels.shape
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = width, height, "gray", Fraction(1, 30)
    encoder.thread_count = decoder.thread_count = 1
    encoder.options = {
        "qp": str(round(44 - 0.3 * quality)),
        "preset": "superfast",
        "tune": "zerolatency",
        # Without the first, the picture would depend on the processor. The second changes only the lossless coding.
        "x264-params": "cpu-independent=1:cabac=0",
    }
    packets = [*encoder.encode(av.VideoFrame.from_ndarray(levels, "gray")), *encoder.encode(None)]
    (decoded,) = (frame for packet in (*packets, None) for frame in decoder.decode(packet))
    # The plane as it is: a conversion would stretch the levels in a way of its own.
    plane = decoded.planes[0]
    return np.frombuffer(bytes(plane), np.uint8).reshape(height, plane.line_size)[:, :width]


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
