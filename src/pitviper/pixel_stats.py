"""Pixel statistics of frames and target crops, after Appendix C.1 of the paper.

Images are uint8 [H, W]. A statistic that an image does not define is None, never NaN or a stand-in number.
docs/reference/outputs.md defines each.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pitviper.arrays import Floats, Frame

LEVELS = 256
#: Fewer pixels than this cannot fill a histogram's bins, which inflates HTV and distorts the GLCM.
CROP_FLOOR_PX = 400
#: What the unscaled Sobel kernel gives at a step of one grey level; weaker gradients are noise.
SOBEL_FLOOR = 4.0
#: Against a darker ring Weber's ratio grows without bound.
WEBER_FLOOR = 1.0

FRAME_METRICS = (
    "mean_luminance",
    "dynamic_range",
    "htv",
    "empty_bins",
    "glcm_homogeneity",
    "glcm_correlation",
    "glcm_entropy",
)
CROP_METRICS = (*FRAME_METRICS, "weber_contrast", "sobel_variance")

_GREYS = np.arange(LEVELS, dtype=np.float64)


class Texture(NamedTuple):
    """Properties of the grey-level co-occurrence matrix (GLCM)."""

    homogeneity: float | None
    correlation: float | None
    entropy: float | None


def frame_metrics(frame: Frame) -> dict[str, float | None]:
    """The paper's pixel statistics of one whole frame.

    Args:
        frame: uint8 [H, W].

    Returns:
        A value for each name in FRAME_METRICS. Luminance and dynamic range are in grey levels. A statistic that this
        frame does not define is None.

    Example:
        >>> sorted(frame_metrics(np.full((32, 32), 90, np.uint8))) == sorted(FRAME_METRICS)
        True
    """
    counts = histogram(frame)
    values = (mean_luminance(counts), dynamic_range(counts), htv(counts), empty_bins(counts), *glcm_texture(frame))
    return dict(zip(FRAME_METRICS, values, strict=True))


def crop_metrics(frame: Frame, box_xyxy: ArrayLike) -> dict[str, float | None]:
    """The pixel statistics of one target, and its contrast with what lies round it.

    Args:
        frame: uint8 [H, W].
        box_xyxy: The target's x0, y0, x1, y1, in pixels.

    Returns:
        A value for each name in CROP_METRICS. For a box of under 400 pixels, all are None but the contrast and the
        Sobel variance.
    """
    pixels = crop(frame, box_xyxy)
    return {
        **(frame_metrics(pixels) if pixels.size >= CROP_FLOOR_PX else dict.fromkeys(FRAME_METRICS)),
        "weber_contrast": weber_contrast(frame, box_xyxy),
        "sobel_variance": sobel_variance(frame, box_xyxy),
    }


def crop(frame: Frame, box_xyxy: ArrayLike) -> Frame:
    """A view of the pixels whose centres lie in the box; one pixel at least."""
    x0, y0, x1, y1 = _pixel_box(frame, box_xyxy)
    return frame[y0:y1, x0:x1]


def histogram(image: Frame) -> Floats:
    """The number of pixels at each grey level, [256]."""
    return cv2.calcHist([image], [0], None, [LEVELS], [0, LEVELS]).ravel().astype(np.float64)


def mean_luminance(counts: Floats) -> float:
    return float(counts @ _GREYS / counts.sum())


def dynamic_range(counts: Floats) -> float:
    """The 99th minus the 1st percentile, each interpolated between ranks as `numpy.percentile` does."""
    up_to = np.cumsum(counts)
    ranks = np.array([0.01, 0.99]) * (up_to[-1] - 1)
    below, above = np.searchsorted(up_to, [np.floor(ranks), np.ceil(ranks)], side="right")
    low, high = below + (above - below) * (ranks % 1)
    return float(high - low)


def htv(counts: Floats) -> float:
    """Histogram Total Variation: the sum of the steps between neighbouring bins, from 0 (even) to 2 (a comb)."""
    return float(np.abs(np.diff(counts)).sum() / counts.sum())


def empty_bins(counts: Floats) -> float:
    """The share of grey levels that no pixel has."""
    return 1 - int(np.count_nonzero(counts)) / LEVELS


def emd(first_counts: Floats, second_counts: Floats) -> float:
    """Earth Mover's Distance between two histograms, in grey levels: the L1 distance of their CDFs."""
    return float(np.abs(np.cumsum(first_counts / first_counts.sum() - second_counts / second_counts.sum())).sum())


def glcm_texture(image: Frame) -> Texture:
    """The symmetric 256-level GLCM at distance 1; each property is the mean of four angles. Entropy is in bits."""
    if min(image.shape) < 2:
        return Texture(None, None, None)
    angles = (
        _pair_texture(image[:, :-1], image[:, 1:]),
        _pair_texture(image[:-1, :-1], image[1:, 1:]),
        _pair_texture(image[:-1], image[1:]),
        _pair_texture(image[:-1, 1:], image[1:, :-1]),
    )
    return Texture(
        *(None if None in measures else float(np.mean(np.array(measures))) for measures in zip(*angles, strict=True))
    )


def weber_contrast(frame: Frame, box_xyxy: ArrayLike) -> float | None:
    """(target - ring) / ring, of mean grey levels; positive for a target that is warmer than its surroundings.

    The ring has exactly the box's area, so its outermost pixels count in part. What lies outside the frame is left out.
    """
    x0, y0, x1, y1 = _pixel_box(frame, box_xyxy)
    width, height = x1 - x0, y1 - y0
    # The root of (width + 2 pad) (height + 2 pad) = 2 width height.
    pad = (math.sqrt((width + height) ** 2 + 4 * width * height) - width - height) / 4
    rows, row_shares = _covered(y0 - pad, y1 + pad, frame.shape[0])
    columns, column_shares = _covered(x0 - pad, x1 + pad, frame.shape[1])
    ring_area = row_shares.sum() * column_shares.sum() - width * height
    if ring_area <= 0:
        return None
    target_sum = float(frame[y0:y1, x0:x1].sum())
    ring = float((row_shares @ frame[rows, columns] @ column_shares - target_sum) / ring_area)
    return (target_sum / (width * height) - ring) / ring if ring >= WEBER_FLOOR else None


def sobel_magnitude(frame: Frame, box_xyxy: ArrayLike) -> Floats:
    """Gradient magnitudes within the box, by the unscaled 3x3 kernel. Its edge pixels see their real neighbours."""
    x0, y0, x1, y1 = _pixel_box(frame, box_xyxy)
    left, top = max(x0 - 1, 0), max(y0 - 1, 0)
    window = frame[top : y1 + 1, left : x1 + 1]
    dx, dy = (cv2.Sobel(window, cv2.CV_64F, *order, borderType=cv2.BORDER_REFLECT) for order in ((1, 0), (0, 1)))
    return np.sqrt(dx * dx + dy * dy)[y0 - top : y1 - top, x0 - left : x1 - left]


def sobel_variance(frame: Frame, box_xyxy: ArrayLike) -> float | None:
    """The variance of the gradient magnitudes that reach the noise floor."""
    magnitudes = sobel_magnitude(frame, box_xyxy)
    edges = magnitudes[magnitudes >= SOBEL_FLOOR]
    return float(edges.var()) if edges.size > 1 else None


def cohens_d(values: ArrayLike, reference: ArrayLike) -> float | None:
    """The difference of the means, positive where `values` is higher, in standard deviations.

    The two variances count equally, so that rendering more frames does not move d. None and NaN among the values are
    left out. Without two values on each side, or without any spread, there is no d.

    Args:
        values: [N], one metric of each frame or crop of a dataset.
        reference: [M], the same of the dataset that it is compared with.

    Example:
        >>> cohens_d([3, 5], [1, 3])
        1.414213562373095
    """
    first, second = (numbers[np.isfinite(numbers)] for numbers in (np.array(values, float), np.array(reference, float)))
    if min(first.size, second.size) < 2:
        return None
    spread = math.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
    # Equal values still leave a variance of rounding errors.
    if spread <= 1e-12 * max(1, abs(first.mean()), abs(second.mean())):
        return None
    return float((first.mean() - second.mean()) / spread)


def _pair_texture(first: Frame, second: Frame) -> Texture:
    counts = cv2.calcHist([first, second], [0, 1], None, [LEVELS, LEVELS], [0, LEVELS, 0, LEVELS])
    symmetric = cv2.add(counts, cv2.transpose(counts)).ravel()
    # Neighbours are alike, so most of the 65,536 cells are empty; the sums below visit only the others.
    cells = np.flatnonzero(symmetric > 0)
    shares = symmetric[cells].astype(np.float64) / (2 * first.size)
    rows = cells // LEVELS
    squared_steps = np.square((cells - rows * (LEVELS + 1)).astype(np.float64))
    variance = shares @ np.square(rows - shares @ rows)
    return Texture(
        homogeneity=float(shares @ (1 / (1 + squared_steps))),
        # Both marginals of a symmetric matrix are the same, so E(i - j)^2 = 2 variance (1 - correlation).
        correlation=float(1 - shares @ squared_steps / (2 * variance)) if cells.size > 1 else None,
        entropy=abs(float(shares @ np.log2(shares))),
    )


def _pixel_box(frame: Frame, box_xyxy: ArrayLike) -> tuple[int, int, int, int]:
    height, width = frame.shape
    x0, y0, x1, y1 = (math.floor(edge + 0.5) for edge in np.asarray(box_xyxy).tolist())
    x0, y0 = min(max(x0, 0), width - 1), min(max(y0, 0), height - 1)
    return x0, y0, min(max(x1, x0 + 1), width), min(max(y1, y0 + 1), height)


def _covered(low: float, high: float, length: int) -> tuple[slice, Floats]:
    """The pixels of one axis that an interval touches, and how much of each it covers."""
    start, stop = max(math.floor(low), 0), min(math.ceil(high), length)
    edges = np.arange(start, stop, dtype=np.float64)
    return slice(start, stop), np.minimum(edges + 1, high) - np.maximum(edges, low)
