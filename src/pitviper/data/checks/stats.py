"""What a dataset holds, and which of its labels deserve a second look."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.boxes import iou, sizes_wh
from pitviper.data.classes import box_counts
from pitviper.data.dataset import Dataset, Sample
from pitviper.data.media.colour import ColourError
from pitviper.progress import Progress, Silent
from pitviper.tonemap import tone_map

_TINY_PX = 2
_HUGE_SHARE = 0.5
_THIN_RATIO = 10
_DOUBLE_IOU = 0.9
#: A target stands out from the ring around its box by more than this many grey levels, and times the ring's spread.
_VISIBLE_LEVELS, _VISIBLE_SPREADS = 2, 2.0
_RING_PX = 4
_EXAMPLES = 10

SUSPECT_MEANINGS = {
    "tiny": f"a side under {_TINY_PX} px",
    "huge": "over half of the frame",
    "thin": f"over {_THIN_RATIO} times as long as wide",
    "double": "on top of another box",
    "blank": "nothing in it stands out",
}


def dataset_stats(dataset: Dataset, read_pixels: bool = True, progress: Progress | None = None) -> dict[str, Any]:
    """Facts of the frames and labels alone, as JSON values: the same in whichever layout they are kept."""
    samples, progress = dataset.samples, progress or Silent()
    sizes = defaultdict(list)
    suspects = defaultdict(list)
    for sample in samples:
        for label, size_wh in zip(sample.labels, sizes_wh(sample.boxes_xyxy).tolist(), strict=True):
            sizes[label].append(size_wh)
        for kind in _odd_shapes(sample):
            suspects[kind].append(sample.name)
    lengths = Counter(sample.sequence for sample in samples if sample.sequence is not None)
    pixels = {"pixel_types": _read_frames(dataset, suspects["blank"], progress)} if read_pixels else {}
    return {
        "images": len(samples),
        "empty_images": sum(not sample.labels for sample in samples),
        "boxes": box_counts(samples),
        "labelled": dataset.labelled,
        "frame_sizes": dict(Counter("{}x{}".format(*sample.size_wh) for sample in samples).most_common()),
        **pixels,
        "sequences": len(lengths),
        "frames_per_sequence": _spread(list(lengths.values())) if lengths else None,
        "box_sizes_px": {
            label: dict(zip(("width", "height"), map(_spread, np.transpose(sizes[label])), strict=True))
            for label in sorted(sizes)
        },
        "suspect_boxes": {
            kind: {"count": len(names), "first_in": list(dict.fromkeys(names))[:_EXAMPLES]}
            for kind in SUSPECT_MEANINGS
            if (names := suspects[kind])
        },
    }


def _spread(values: Any) -> dict[str, float]:
    # Rounding first keeps a size such as 12.25 from going either way with a layout's last digit.
    figures = np.quantile(np.round(values, 2), [0, 0.5, 1]).round(1).tolist()
    return dict(zip(("min", "median", "max"), figures, strict=True))


def _odd_shapes(sample: Sample) -> Iterator[str]:
    for width, height in sizes_wh(sample.boxes_xyxy).round(2).tolist():
        if min(width, height) < _TINY_PX:
            yield "tiny"
        elif width * height > _HUGE_SHARE * sample.size_wh[0] * sample.size_wh[1]:
            yield "huge"
        elif max(width, height) > _THIN_RATIO * min(width, height):
            yield "thin"
    if len(sample.labels) > 1:
        doubles = np.triu(iou(sample.boxes_xyxy, sample.boxes_xyxy) > _DOUBLE_IOU, k=1).any(axis=0)
        yield from ["double"] * int(doubles.sum())


def _read_frames(dataset: Dataset, blank: list[str], progress: Progress) -> dict[str, int]:
    """Decode every frame, which also finds a damaged one. Frames with a blank box are added to `blank`."""
    types: Counter[str] = Counter()
    with progress.bar("read frames", len(dataset)) as advance:
        for index, sample in enumerate(dataset.samples):
            advance(1)
            try:
                pixels = dataset.pixels(index)
            except ColourError as error:
                if not types["colour"]:
                    progress.say(f"other commands will refuse {error}")
                types["colour"] += 1
                continue
            types[f"{8 * pixels.itemsize}-bit"] += 1
            if sample.labels:
                frame = tone_map(pixels)
                blank += [sample.name for box in sample.boxes_xyxy if _is_blank(frame, box)]
    return dict(sorted(types.items()))


def _is_blank(frame: Frame, box_xyxy: Floats) -> bool:
    x0, y0 = np.floor(box_xyxy[:2].round(2)).astype(int).clip(0)
    x1, y1 = np.ceil(box_xyxy[2:].round(2)).astype(int)
    left, top = max(x0 - _RING_PX, 0), max(y0 - _RING_PX, 0)
    window = frame[top : y1 + _RING_PX, left : x1 + _RING_PX].astype(np.float32)
    inside = np.zeros(window.shape, bool)
    inside[y0 - top : y1 - top, x0 - left : x1 - left] = True
    if inside.all() or not inside.any():
        return False
    deviations = np.abs(window - np.median(window[~inside]))
    spread = np.quantile(deviations[~inside], 0.8)
    return bool(deviations[inside].max() <= max(_VISIBLE_LEVELS, _VISIBLE_SPREADS * spread))
