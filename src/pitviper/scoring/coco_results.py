"""Another tool's detections, from a COCO results file.

Tools disagree on what the ids of images and categories mean. pycocotools' users write those of the label file;
Ultralytics writes the image's name, and counts classes itself, from 0 or from 1. A wrong guess would give a plausible
and wrong score, so whatever the file leaves open is an error that names the option which settles it.

Export the file down to a score of 0.001. The threshold is 0.25, unless `--min-score` sets one. Images are found by the
ids of the dataset's COCO file or by name; where numeric names could be either, give `--image-ids`. The drone is found
by the dataset's category, by `category_name` or by the file's own `categories`. For Ultralytics, give its class number
plus 1 as `--drone-category`. If the file has one category and the dataset has only drones, it is read as `drone`.
Unknown images, scores outside 0 to 1, and boxes that look like fractions, corner pairs or another frame size are
refused.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pitviper.arrays import Floats
from pitviper.boxes import as_boxes, centres_xy, xywh_to_xyxy
from pitviper.data import DRONE, Dataset, Sample
from pitviper.data.classes import rename_classes
from pitviper.data.layouts.base import LARGEST_FRACTION, Reader, four_numbers, number
from pitviper.data.layouts.coco import by_id, optional_text, records, referred, text
from pitviper.data.notes import Notes, listed
from pitviper.data.tree import IMAGE_SUFFIXES, Tree, folded, suffix_of, without_suffix
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.specs.evaluate import ResultsOptions

#: A file whose weakest score is above this was cut at a threshold, which lowers its mAP.
_CUT_SCORE = 0.1
#: By chance, this many boxes would not all be wider than their x and taller than their y.
_ENOUGH_BOXES = 10


@dataclass(frozen=True, slots=True)
class _Row:
    place: str
    image_id: str | None
    file_name: str | None
    category_id: str | None
    category_name: str | None
    box_xywh: tuple[float, float, float, float]
    score: float


def read_results(path: Path, dataset: Dataset, options: ResultsOptions) -> tuple[list[Detections], list[str]]:
    """The drone detections for each of the dataset's frames, and what the user should know of them."""
    if not path.is_file():
        raise InputError(f"{path}: {'is a folder' if path.is_dir() else 'no such file'}; give a COCO results file")
    rows = list(_rows(Reader(Tree(path.parent, [path.name]), dataset.options).json(path.name), str(path)))
    frames, by_label_file = _frames(rows, dataset, options, path)
    notes: list[str] = []
    is_drone = _drones(rows, dataset, options, by_label_file, path, notes)
    boxes_xywh, scores = as_boxes([row.box_xywh for row in rows]), np.array([row.score for row in rows])
    _check_boxes(boxes_xywh, np.array([dataset.samples[frame].size_wh for frame in frames]), path)
    if len(rows) >= _ENOUGH_BOXES and scores.min() > _CUT_SCORE:
        notes.append(f"the file has no score under {scores.min():.2f}; mAP is comparable only with those down to 0.001")
    if silent := len(dataset) - len(set(frames)):
        notes.append(f"the file has no detection for {silent:,} of the {len(dataset):,} frames")
    kept: list[list[int]] = [[] for _ in dataset.samples]
    for index, frame in enumerate(frames):
        if is_drone[index]:
            kept[frame].append(index)
    boxes_xyxy = xywh_to_xyxy(boxes_xywh)
    return [Detections(boxes_xyxy[indices], scores[indices], (DRONE,) * len(indices)) for indices in kept], notes


def _rows(document: Any, where: str) -> Iterator[_Row]:
    """From a bare list, or from a whole COCO file, whose own lists then say what its ids mean."""
    if isinstance(document, list):
        document = {"results": document}
    elif not isinstance(document, dict) or not isinstance(document.get("annotations"), list):
        raise InputError(f"{where}: not COCO results, which are a list of image_id, category_id, bbox and score")
    images, categories = (by_id(document, key, where) if document.get(key) else {} for key in ("images", "categories"))
    for place, row in records(document, "annotations" if "annotations" in document else "results", where):
        if row.get("score", row.get("confidence")) is None:
            raise InputError(f"{place}: has no score, so it is a label and not a detection; give the detector's file")
        if not 0 <= (score := number(row.get("score", row.get("confidence")), place, "score")) <= 1:
            raise InputError(f"{place}: the score must be from 0 to 1 (got {score:g}); divide per cents by 100")
        box_xywh = four_numbers(row.get("bbox"), place, "bbox")
        if min(box_xywh[2:]) < 0:
            raise InputError(f"{place}: the box has a negative size; a bbox is [x, y, width, height]")
        file_name = optional_text(row, place, "file_name")
        if images and not file_name:
            file_name = optional_text(referred(images, row, "image_id", place)[1], place, "file_name")
        name = optional_text(row, place, "category_name")
        if categories and not name:
            name = text(referred(categories, row, "category_id", place)[1], "name", place)
        image_id = None if file_name else text(row, "image_id", place)
        category_id = optional_text(row, place, "category_id") if name else text(row, "category_id", place)
        if not name and category_id and not category_id.lstrip("-").isdecimal():
            name = category_id
        yield _Row(place, image_id, file_name, category_id, name, box_xywh, score)


def _frames(rows: list[_Row], dataset: Dataset, options: ResultsOptions, path: Path) -> tuple[list[int], bool]:
    """Each row's frame, and whether the file's writer has used the ids of the dataset's label file."""
    names = _Names(dataset)
    ids = dict.fromkeys(row.image_id for row in rows if row.image_id)
    numbered = {image_id: index for index, image_id in enumerate(dataset.image_ids) if image_id}
    readings = {
        "coco": {image_id: numbered.get(image_id) for image_id in ids},
        "names": {image_id: names.only(image_id) for image_id in ids},
    }
    whole = [
        key for key, frames in readings.items() if options.image_ids in (None, key) and None not in frames.values()
    ]
    if len(whole) == 2 and readings["coco"] != readings["names"]:
        raise InputError(
            f"{path}: its image ids could be those of the label file or the images' numeric names, which differ; "
            "add --image-ids coco, or --image-ids names for Ultralytics"
        )
    if not whole:
        best_fitting = min(readings.values(), key=lambda frames: list(frames.values()).count(None))
        nearest = readings.get(options.image_ids or "") or best_fitting
        unknown = [f"{image_id:.60}" for image_id, frame in nearest.items() if frame is None]
        raise InputError(
            f"{path}: {len(unknown):,} of its {len(ids):,} image ids fit no single frame of {dataset.location} "
            f"({listed(unknown, 3)}); give the COCO dataset or split that the tool ran on"
        )
    by_name = {name: names.only(name) for name in {row.file_name for row in rows if row.file_name}}
    frames = []
    for row in rows:
        if (frame := by_name[row.file_name] if row.file_name else readings[whole[0]][row.image_id or ""]) is None:
            raise InputError(
                f"{row.place}: {row.file_name!r:.200} fits no single frame of {dataset.location}; "
                "give the dataset or split that the tool ran on"
            )
        frames.append(frame)
    return frames, bool(ids) and "coco" in whole


class _Names:
    """Finds a frame by any end of its path, with or without its suffix."""

    def __init__(self, dataset: Dataset) -> None:
        self._by_stem: dict[str, list[tuple[int, list[str]]]] = defaultdict(list)
        for index, name in enumerate(dataset.files or [sample.name for sample in dataset.samples]):
            self._by_stem[_stem(name)].append((index, _parts(name)))

    def only(self, written: str) -> int | None:
        """The frame whose path ends most like this one, unless several do."""
        wanted = _parts(written)
        ranked = Counter(
            {
                index: len(posixpath.commonprefix([wanted, parts]))
                for index, parts in self._by_stem.get(_stem(written), ())
            }
        )
        best = ranked.most_common(2)
        return best[0][0] if len(best) == 1 or (best and best[0][1] > best[1][1]) else None


def _parts(path: str) -> list[str]:
    """From the file's stem outwards."""
    path = folded(path).replace("\\", "/")
    return (without_suffix(path) if suffix_of(path) in IMAGE_SUFFIXES else path).split("/")[::-1]


def _stem(path: str) -> str:
    """Ultralytics writes 000123.jpg as the number 123."""
    stem = _parts(path)[0]
    return stem.lstrip("0") if stem.isdecimal() else stem


def _drones(
    rows: list[_Row], dataset: Dataset, options: ResultsOptions, by_label_file: bool, path: Path, notes: list[str]
) -> list[bool]:
    counts = Counter(row.category_name or row.category_id or "" for row in rows)
    known = listed([f"{name:.40} ({count:,})" for name, count in counts.most_common()])
    if (chosen := options.drone_category) is not None:
        marks = [folded(chosen) in (folded(row.category_id or ""), folded(row.category_name or "")) for row in rows]
        if rows and not any(marks):
            raise InputError(f"--drone-category: {path} has no {chosen!r:.60}, only {known}")
        return marks
    ids = {row.category_id or "" for row in rows if not row.category_name}
    if by_label_file and ids <= dataset.categories.keys():
        names = dataset.categories
    elif len(ids) <= 1 and (not ids or {label for sample in dataset.samples for label in sample.labels} == {DRONE}):
        names = dict.fromkeys(ids, DRONE)
        notes += [f"the file's only category, {category}, is taken to be the drone" for category in ids]
    else:
        raise InputError(f"{path}: does not say which of its categories {known} is the drone; add --drone-category ID")
    written = [row.category_name or names[row.category_id or ""] for row in rows]
    distinct = sorted(set(written))
    blanks = [Sample("", (1, 1), as_boxes([0, 0, 1, 1]), (name,)) for name in distinct]
    renamed = rename_classes(blanks, dataset.options.class_map, Notes())
    drone_names = {name for name, sample in zip(distinct, renamed, strict=True) if sample.labels == (DRONE,)}
    if rows and not drone_names:
        raise InputError(f"{path}: has no drone, only {listed(distinct)}; if one of these is, add --drone-category")
    return [name in drone_names for name in written]


def _check_boxes(boxes_xywh: Floats, sizes_wh: Floats, path: Path) -> None:
    if not len(boxes_xywh):
        return
    if boxes_xywh.max() <= LARGEST_FRACTION:
        raise InputError(f"{path}: its boxes look like fractions of the frame; give them in pixels")
    boxes_xyxy = xywh_to_xyxy(boxes_xywh)
    overhang = (boxes_xyxy[:, 2:] > 1.1 * sizes_wh).any()
    if (boxes_xywh[:, 2:] > boxes_xywh[:, :2]).all() and (overhang or len(boxes_xywh) >= _ENOUGH_BOXES):
        raise InputError(f"{path}: its boxes look like two corners; a COCO bbox is [x, y, width, height]")
    if (centres_xy(boxes_xyxy) > 1.05 * sizes_wh).any(axis=1).mean() > 0.2:
        raise InputError(f"{path}: many boxes lie outside their frames; scale them back to the images' own size")
