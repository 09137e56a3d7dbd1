"""Whether a picture was enlarged, and from what size.

Softness cannot tell: a real 640x512 camera is as soft as a sharp 320x256 one at twice its size. But enlarging a row
of n pixels leaves a mirror image of its spectrum about n / 2 cycles, in step with the original. That coherence
survives compression, and a lens makes none.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pitviper.arrays import Array, Frame

#: The usual thermal sensors, smallest first. Whole factors are tried too, for the others and for digital zoom.
_SENSORS_WH = (
    (160, 120), (256, 192), (320, 240), (320, 256), (336, 256), (384, 288), (640, 480), (640, 512), (1024, 768),
    (1280, 1024),
)  # fmt: skip
_WHOLE_FACTORS = (2, 3, 4, 5, 6)
#: A smaller enlargement costs the detector nothing.
_LEAST_FACTOR = 1.3
#: Stretching 5:4 to 16:9 enlarges one axis 1.42 times as much as the other.
_MOST_STRETCH = 1.5

_ROWS = 48
_ROUND_OVERLAY = np.ones((3, 25), np.uint8)
#: The band that is compared with its mirror image, in cycles a sensor pixel.
_BAND = (0.3, 0.7)
#: Detail below this many grey levels is mostly the codec's.
_FAINT_LEVELS = 1.0
#: How many sizes on each side of the one in question show what chance gives.
_NEIGHBOURS = 20
#: An enlargement has this coherence, from 0 to 1. A codec's blocks give up to 0.3 at the sizes that fit their grid.
_LEAST_COHERENCE, _LEAST_COHERENCE_ON_BLOCKS = 0.28, 0.38
_CODEC_BLOCK_PX = 8
#: One axis may fall short by this if the other makes up for it, and may stand alone if it has this to spare.
_AXIS_ALLOWANCE = 0.12
#: It is also this many times as coherent as chance: on two axes together, or on one alone.
_JOINT_SIGNIFICANCE, _SINGLE_SIGNIFICANCE = 4.5, 5.0

#: Few thermal sensors are wider, so a wider picture that is very soft may be enlarged though nothing proves it.
_WIDEST_USUAL_SENSOR_PX, _USUAL_SMALL_SENSOR_PX = 800, 320
SOFTEST_LENS_PX = 2.4
#: A point of this many grey levels, sharper than enlarging leaves any, shows that shrinking would lose something.
_LEAST_POINT_LEVELS = 16


class Evidence(NamedTuple):
    """That one axis was enlarged from a certain length."""

    #: By how much its coherence passes the least that counts.
    margin: float
    significance: float

    @property
    def is_possible(self) -> bool:
        return self.margin > -_AXIS_ALLOWANCE and self.significance > 1


class SensorSize(NamedTuple):
    size_wh: tuple[int, int]
    #: The evidence is so strong that any sharper detail must have been drawn in afterwards.
    is_certain: bool


def sensor_size(frame: Frame) -> SensorSize | None:
    """The size from which uint8 [H, W] was enlarged, or None if nothing shows that it was."""
    sizes_wh = _possible_sizes(frame.shape[1], frame.shape[0])
    if not sizes_wh:
        return None
    # Repeated pixels are as sharp as a burned-in clock, so the first try leaves nothing out.
    return _best_size(frame, sizes_wh, skips_overlays=False) or _best_size(frame, sizes_wh, skips_overlays=True)


def _best_size(frame: Frame, sizes_wh: set[tuple[int, int]], skips_overlays: bool) -> SensorSize | None:
    height, width = frame.shape
    across = _evidence(_busiest_slopes(frame, skips_overlays), {columns for columns, _ in sizes_wh})
    sizes_wh = {size_wh for size_wh in sizes_wh if across[size_wh[0]].is_possible}
    if not sizes_wh:
        return None
    down = _evidence(_busiest_slopes(cv2.transpose(frame), skips_overlays), {rows for _, rows in sizes_wh})
    margins: dict[tuple[int, int], float] = {}
    for columns, rows in sorted(sizes_wh):
        x, y = across[columns], down[rows]
        if y.is_possible and x.margin + y.margin > 0 and x.significance + y.significance > _JOINT_SIGNIFICANCE:
            margins[columns, rows] = x.margin + y.margin
        elif x.margin > _AXIS_ALLOWANCE and x.significance > _SINGLE_SIGNIFICANCE:
            # A picture that was cut to 16:9 has no sensor's height.
            margins.setdefault((columns, round(height * columns / width)), _AXIS_ALLOWANCE / 4)
    if not margins:
        return None
    # A picture at four times its size is also one at twice its size, enlarged again.
    best = max(margins, key=margins.__getitem__)
    size_wh = min(size for size in margins if best[0] % size[0] == 0 and margins[size] >= margins[best] / 2)
    return SensorSize(size_wh, is_certain=across[size_wh[0]].significance > _SINGLE_SIGNIFICANCE)


def _possible_sizes(width: int, height: int) -> set[tuple[int, int]]:
    whole = [(width // factor, height // factor) for factor in _WHOLE_FACTORS if width % factor == 0]
    return {
        (columns, rows)
        for columns, rows in (*_SENSORS_WH, *whole)
        if min(columns, rows) >= _SENSORS_WH[0][1]
        and min(width / columns, height / rows) >= _LEAST_FACTOR
        and 1 / _MOST_STRETCH < (width / columns) / (height / rows) < _MOST_STRETCH
    }


def _evidence(slopes: Array, sides_px: set[int]) -> dict[int, Evidence]:
    """For each of these lengths, that the rows were enlarged from it."""
    spectra = np.fft.rfft(slopes)
    amplitudes = cv2.blur(np.abs(spectra).mean(axis=0, keepdims=True), (15, 1))[0] + 1e-6
    return {side_px: _mirror_evidence(spectra, amplitudes, slopes.shape[1], side_px) for side_px in sides_px}


def _busiest_slopes(frame: Frame, skips_overlays: bool) -> Array:
    """float32 [rows, W]: the steps from each pixel to the next, in the rows that have the most detail."""
    rows = np.ascontiguousarray(frame[:: max(1, len(frame) // (4 * _ROWS))])
    slopes = cv2.filter2D(rows, cv2.CV_32F, np.array([[0, -1, 1]], np.float32), borderType=cv2.BORDER_REPLICATE)
    if skips_overlays:
        # Text and reticles have edges of one pixel, and would drown the picture's own.
        bends = cv2.convertScaleAbs(cv2.Sobel(rows, cv2.CV_16S, 2, 0, ksize=1))
        contrasts = cv2.morphologyEx(rows, cv2.MORPH_GRADIENT, np.ones((1, 5), np.uint8))
        is_drawn = bends > cv2.convertScaleAbs(contrasts, alpha=0.5, beta=_LEAST_POINT_LEVELS)
        slopes[cv2.dilate(is_drawn.view(np.uint8), _ROUND_OVERLAY).view(bool)] = 0
    return slopes[np.argsort(-cv2.reduce(slopes, 1, cv2.REDUCE_SUM2)[:, 0])[:_ROWS]]


def _mirror_evidence(spectra: Array, amplitudes: Array, width: int, side_px: int) -> Evidence:
    last = min(int(_BAND[1] * side_px), spectra.shape[1] - 1)
    first = side_px - last
    # Whitened, since the mirror image is far weaker than the original.
    band = spectra[:, first : last + 1] * (amplitudes[first : last + 1].mean() / amplitudes[first : last + 1])
    length = cv2.getOptimalDFTSize(2 * band.shape[1])
    waves = np.fft.ifft(band, length) * np.float32(2 * length / width)
    # A wave's square has the sums of its frequencies, so each pair of mirror images adds to one line, at `side_px`.
    squares, levels, line = waves * waves, np.abs(waves), side_px - 2 * first
    # The phase that a scaler gives when it keeps the picture's edges.
    phase = np.exp(-2j * np.pi * side_px / width)
    # The strongest detail tells how coherent the picture is, since a codec's errors are faint.
    strong_line = np.fft.fft((squares * levels).sum(axis=0))[line]
    coherence = float((strong_line * phase).real) / max(float((levels * levels * levels).sum()), 1e-6)
    # But one point is coherent at any size, so all detail has a like say in whether that is chance.
    lines = np.fft.fft((squares * (1 / (levels + np.float32(_FAINT_LEVELS)))).sum(axis=0))
    others = np.concatenate([lines[max(line - _NEIGHBOURS, 0) : line - 2], lines[line + 3 : line + _NEIGHBOURS + 1]])
    chance = max(float(np.sqrt(np.mean(np.abs(others) ** 2))), 1e-6)
    least = _LEAST_COHERENCE_ON_BLOCKS if _CODEC_BLOCK_PX * side_px % width == 0 else _LEAST_COHERENCE
    return Evidence(coherence - least, float((lines[line] * phase).real) / chance)


def likely_sensor_size(frame: Frame) -> tuple[int, int] | None:
    """For a large frame that is softer than a lens makes it: a size at which it would look sharp. Else None."""
    height, width = frame.shape
    if width <= _WIDEST_USUAL_SENSOR_PX:
        return None
    slopes = _busiest_slopes(frame, skips_overlays=True)
    # A slope's correlation with the next falls with the square of the width of the blur.
    energy, shared = float((slopes * slopes).sum()), float((slopes[:, 1:] * slopes[:, :-1]).sum())
    factor = min(np.sqrt(1.2 * energy / max(energy - shared, 1e-6)), width / _USUAL_SMALL_SENSOR_PX)
    return (round(width / factor), max(round(height / factor), 1)) if factor > SOFTEST_LENS_PX else None


def has_sharp_points(frame: Frame, factor: float) -> bool:
    """Whether some warm point is sharper than enlarging by `factor` leaves any: a symbol drawn later, or a target."""
    middle = frame[1:-1, 1:-1]
    beside = cv2.max(cv2.max(frame[1:-1, :-2], frame[1:-1, 2:]), cv2.max(frame[:-2, 1:-1], frame[2:, 1:-1]))
    peaks = cv2.subtract(middle, beside)
    if peaks.max() <= _LEAST_POINT_LEVELS:
        return False
    contrasts = cv2.morphologyEx(frame, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))[1:-1, 1:-1]
    allowed = cv2.convertScaleAbs(contrasts, alpha=1 / factor, beta=_LEAST_POINT_LEVELS / 2)
    return bool(((peaks > allowed) & (peaks > _LEAST_POINT_LEVELS)).any())


def binned(image: Array, factor: int) -> Array:
    """The means of whole blocks, for which OpenCV is much faster. What is left over at an edge is dropped."""
    height, width = (max(1, side // factor) for side in image.shape)
    return cv2.resize(image[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)


def shrunk(frame: Frame, size_wh: tuple[int, int]) -> Frame:
    """Each new pixel is the mean of those that it covers."""
    # OpenCV halves several times faster than it shrinks by any other factor.
    while all(side % 2 == 0 and side >= 2 * wanted for side, wanted in zip(frame.shape[::-1], size_wh, strict=True)):
        frame = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(frame, size_wh, interpolation=cv2.INTER_AREA)
