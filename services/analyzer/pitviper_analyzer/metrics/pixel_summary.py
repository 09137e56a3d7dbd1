"""A dataset's pixel level as analysis.json holds it. A missing number is None, with a `reason` beside it."""

from collections import Counter
from typing import Any

import numpy as np

from pitviper import pixel_stats
from pitviper.data import Dataset
from pitviper_analyzer.metrics.measuring import METRICS, Measured

Entry = dict[str, Any]

_UNDER_FLOOR = f"every drone crop is under the floor of {pixel_stats.CROP_FLOOR_PX} pixels"
_UNDEFINED = {
    "glcm_homogeneity": "the images are one pixel wide",
    "glcm_entropy": "the images are one pixel wide",
    "glcm_correlation": "the images are flat",
    "weber_contrast": "the boxes have black surroundings, or none",
    "sobel_variance": "the crops are flat, with no gradient above the noise floor",
}


def pixel_entries(measured: Measured, reference: Measured, level: str) -> dict[str, Entry]:
    entries = {metric: _distribution(measured, reference, level, metric) for metric in METRICS[level]}
    own, theirs = measured.mean_histogram(level), reference.mean_histogram(level)
    if own is None:
        emd: Entry = {"value": None, "reason": _why_no_values(measured, level, "mean_luminance")}
    elif theirs is None:
        emd = {"value": None, "reason": f"in the reference, {_why_no_values(reference, level, 'mean_luminance')}"}
    else:
        emd = {"value": pixel_stats.emd(own, theirs)}
    return {**entries, "emd": emd}


def description(measured: Measured, reference: Measured) -> Entry:
    """What was measured, what was left out, and what a reader should know before comparing."""
    dataset = measured.dataset
    crops = measured.values("crop", "mean_luminance")
    under_floor = int(np.isnan(crops).sum())
    flat = int((measured.values("frame", "glcm_entropy") == 0).sum())
    notes = list(dataset.notes)
    if under_floor:
        notes.append(
            f"{under_floor:,} of {len(crops):,} drone crops are under {pixel_stats.CROP_FLOOR_PX} pixels, "
            "and are left out of the crops' histogram and GLCM metrics."
        )
    if flat:
        notes.append(f"{flat:,} of {len(dataset):,} frames are flat: all their pixels have one value.")
    sizes = [_usual_size(side.dataset) for side in (measured, reference)]
    if None not in sizes and sizes[0] != sizes[1]:
        notes.append(
            f"Most frames are {sizes[0]} and the reference's are {sizes[1]}; texture and target size depend on that."
        )
    histograms = {level: measured.mean_histogram(level) for level in METRICS}
    return {
        "synthetic": any(sample.meta.get("synthetic") for sample in dataset.samples),
        "frames": len(dataset),
        "crops": len(crops),
        "crops_under_floor": under_floor,
        "notes": notes,
        "histograms": {
            level: None if shares is None else shares.round(7).tolist() for level, shares in histograms.items()
        },
    }


def why_empty(dataset: Dataset, level: str) -> str:
    """The reason why a level has no picture at all."""
    if level == "frame" or not len(dataset):
        return "there are no frames"
    if not dataset.labelled:
        return "the frames have no labels, so there are no boxes"
    others = sorted({label for sample in dataset.samples for label in sample.labels})
    return f"there are no drone boxes, only {', '.join(others[:5])}" if others else "there are no boxes"


def _distribution(measured: Measured, reference: Measured, level: str, metric: str) -> Entry:
    values, theirs = (
        column[~np.isnan(column)] for column in (measured.values(level, metric), reference.values(level, metric))
    )
    if not values.size:
        missing = dict.fromkeys(("median", "iqr", "mean", "cohens_d"))
        return {**missing, "n": 0, "reason": _why_no_values(measured, level, metric)}
    low, median, high = np.percentile(values, [25, 50, 75]).tolist()
    entry: Entry = {
        "median": median,
        "iqr": high - low if values.size > 1 else None,
        "mean": float(values.mean()),
        "cohens_d": pixel_stats.cohens_d(values, theirs),
        "n": values.size,
    }
    if values.size == 1:
        entry["reason"] = "one value is too few to have a spread"
    elif not theirs.size:
        entry["reason"] = f"in the reference, {_why_no_values(reference, level, metric)}"
    elif theirs.size == 1:
        entry["reason"] = "the reference has one value, too few to have a spread"
    elif entry["cohens_d"] is None:
        entry["reason"] = "the values vary in neither set, as with flat or repeated images"
    return entry


def _why_no_values(measured: Measured, level: str, metric: str) -> str:
    luminances = measured.values(level, "mean_luminance")
    if not luminances.size:
        return why_empty(measured.dataset, level)
    floored = metric in pixel_stats.FRAME_METRICS and np.isnan(luminances).all()
    return _UNDER_FLOOR if floored else _UNDEFINED[metric]


def _usual_size(dataset: Dataset) -> str | None:
    sizes = Counter(sample.size_wh for sample in dataset.samples)
    return "{}x{}".format(*sizes.most_common(1)[0][0]) if sizes else None
