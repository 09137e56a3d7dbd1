"""What cameras, grabbers and recorders do to a picture, for the benchmark and the tests of the conditioning stage.

Each alteration takes a frame and a random generator. It returns the altered frame, and where the picture lies in it.
"""

from fractions import Fraction
from functools import partial

import av
import cv2
import numpy as np


def whole(pixels):
    return pixels, (0, 0, pixels.shape[1], pixels.shape[0])


def jpeg(frame, quality=85):
    return cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_GRAYSCALE)


def h264(frame, quantiser=26):
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = frame.shape
    encoder.pix_fmt, encoder.time_base = "gray", Fraction(1, 25)
    encoder.options = {"qp": str(quantiser), "preset": "veryfast", "threads": "1"}
    packets = [*encoder.encode(av.VideoFrame.from_ndarray(frame, format="gray")), *encoder.encode(None), None]
    return next(picture for packet in packets for picture in decoder.decode(packet)).to_ndarray(format="gray")


def raw_counts(frame, rng, counts_per_level=2):
    """An 8-bit frame as a 14-bit camera might have given it."""
    return np.rint(7000 + counts_per_level * frame.astype(float) + rng.normal(0, 2, frame.shape)).astype(np.uint16)


def enlarged(frame, rng, size_wh, interpolation=cv2.INTER_CUBIC, padded_wh=None, shade=0, codec=jpeg, clock=False):
    picture = cv2.resize(frame, size_wh, interpolation=interpolation)
    width, height = padded_wh or size_wh
    left, top = (width - size_wh[0]) // 2, (height - size_wh[1]) // 2
    padded = np.full((height, width), shade, frame.dtype)
    padded[top : top + size_wh[1], left : left + size_wh[0]] = picture
    if clock:
        cv2.putText(padded, "2031-05-17 21:04:33", (12, 32), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2)
    return codec(padded) if codec else padded, (left, top, left + size_wh[0], top + size_wh[1])


def telemetry(counts, rng, above=0, below=0):
    height, width = counts.shape
    rows = rng.integers(0, 2**16, (above + below, width), np.uint16) * (rng.random((above + below, width)) < 0.4)
    rows[1::2, width // 4 :] = 0
    return np.vstack([rows[:above], counts, rows[above:]]).astype(np.uint16), (0, above, width, above + height)


def dead_pixels(pixels, rng, share, values):
    altered, is_dead = pixels.copy(), rng.random(pixels.shape) < share
    altered[is_dead] = rng.choice(values, is_dead.sum())
    return whole(altered)


def drifting_pixels(counts, rng):
    offsets = rng.choice([-300, 300], counts.shape) * (rng.random(counts.shape) < 0.003)
    return whole((counts + offsets).astype(np.uint16))


def dead_lines_and_clusters(counts, rng):
    altered = counts.copy()
    altered[:, rng.integers(counts.shape[1], size=2)] = 0
    altered[rng.integers(len(counts))] = 0
    for y, x in rng.integers(min(counts.shape) - 4, size=(12, 2)):
        altered[y : y + 3, x : x + 3] = 0
    return whole(altered)


def dead_border(counts, rng, width_px):
    return whole(np.pad(counts[width_px:-width_px, width_px:-width_px], width_px))


def hot_area(counts, rng, radius_px, added_counts, glow_px=0):
    """A disc in the lower left corner, where Halmstad's drones are not."""
    rows, columns = np.indices(counts.shape)
    beyond_px = np.hypot(columns - radius_px - 4, rows - len(counts) + radius_px + 4) - radius_px
    heat = np.exp(-beyond_px.clip(0) / glow_px) if glow_px else beyond_px <= 0
    return whole(np.minimum(counts + added_counts * heat, 16383).astype(np.uint16))


def scaled(pixels, rng, factor):
    return whole(np.rint(pixels.astype(float) * factor).astype(np.uint16))


def byte_swapped(counts, rng):
    return whole(counts.byteswap())


def interlaced(frame, rng, shift_xy, codec=None):
    """The odd rows show the scene a field later, when it has moved."""
    matrix = np.array([[1.0, 0, shift_xy[0]], [0, 1, shift_xy[1]]])
    woven = frame.copy()
    woven[1::2] = cv2.warpAffine(frame, matrix, frame.shape[::-1], borderMode=cv2.BORDER_REPLICATE)[1::2]
    return whole(codec(woven) if codec else woven)


def _at(factor, *arguments, **options):
    return lambda frame, rng: enlarged(
        frame, rng, (round(factor * frame.shape[1]), round(factor * len(frame))), *arguments, **options
    )


_HD = (1920, 1080)

#: Of an 8-bit frame.
OF_GREY_LEVELS = {
    "enlarged 2 times, bilinear": _at(2, cv2.INTER_LINEAR, codec=None),
    "enlarged 2 times, Lanczos, H.264": _at(2, cv2.INTER_LANCZOS4, codec=h264),
    "enlarged 3 times, bicubic, JPEG": _at(3),
    "enlarged 4 times, nearest, JPEG": _at(4, cv2.INTER_NEAREST),
    "enlarged 5 times, bilinear, H.264": _at(5, cv2.INTER_LINEAR, codec=h264),
    "enlarged to PAL, H.264": partial(enlarged, size_wh=(720, 576), codec=h264),
    "stretched to 1920x1080, JPEG": partial(enlarged, size_wh=_HD),
    "padded to 1920x1080, JPEG": partial(enlarged, size_wh=(1350, 1080), padded_wh=_HD),
    "padded to 1280x720 in grey, with a clock, H.264": partial(
        enlarged, size_wh=(900, 720), padded_wh=(1280, 720), shade=16, codec=h264, clock=True
    ),
    "enlarged 4 times, with a clock, JPEG": _at(4, clock=True),
    "framed in white, not enlarged": _at(1, padded_wh=(640, 480), shade=255, codec=None),
    "0.3% of pixels black or white": partial(dead_pixels, share=0.003, values=[0, 255]),
    "8 bits times 256": partial(scaled, factor=256),
    "8 bits times 64": partial(scaled, factor=64),
    "interlaced, 4 px a field": partial(interlaced, shift_xy=(4, 0)),
    "interlaced, 12 px a field": partial(interlaced, shift_xy=(-12, 0)),
    "interlaced, 5.5 px across and 2 down, JPEG": partial(interlaced, shift_xy=(5.5, 2), codec=jpeg),
}

#: Of raw counts.
OF_COUNTS = {
    "2 rows of telemetry below": partial(telemetry, below=2),
    "3 rows of telemetry above": partial(telemetry, above=3),
    "0.3% of counts 0": partial(dead_pixels, share=0.003, values=[0]),
    "2% of counts 0 or 65535": partial(dead_pixels, share=0.02, values=[0, 65535]),
    "0.3% of counts off by 300": drifting_pixels,
    "dead lines and clusters": dead_lines_and_clusters,
    "a dead border of 1 px": partial(dead_border, width_px=1),
    "a dead border of 10 px": partial(dead_border, width_px=10),
    "the sun, 10 px": partial(hot_area, radius_px=10, added_counts=10_000),
    "the sun with its glow": partial(hot_area, radius_px=8, added_counts=10_000, glow_px=5),
    "a roof, 25 px and 3,000 counts": partial(hot_area, radius_px=25, added_counts=3000),
    "14 bits times 4": partial(scaled, factor=4),
    "14 bits stretched to 16": partial(scaled, factor=65535 / 16383),
    "bytes swapped": byte_swapped,
    "counts enlarged 2 times": _at(2, cv2.INTER_LINEAR, codec=None),
}
