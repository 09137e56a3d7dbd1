"""LabelMe and AnyLabeling: a JSON file for each image, with its `shapes` in pixels from 0."""

import math
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from pitviper.data.layouts.base import Entry, Part, Reader, number
from pitviper.data.layouts.coco import optional_text, records, text
from pitviper.data.layouts.per_image import count_orphans, pair_by_name, parts_of
from pitviper.data.layouts.shapes import ellipse_xywh, outline_xywh
from pitviper.data.review import is_score
from pitviper.errors import InputError

#: An embedded image can push `shapes` far down the file.
_START = re.compile(rb'"shapes"\s*:|"imageData"\s*:')
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def find(reader: Reader) -> list[Part]:
    files = [name for name in reader.tree.having(".json") if _START.search(reader.start_of(name))]
    labels = pair_by_name(reader, files)
    used = set(labels.values())
    # A file that is not named after its image says which it means.
    for name in files:
        written = "" if name in used else _image_path(reader, name)
        if reader.tree.images_called(written):
            image = reader.locate(written, [posixpath.dirname(name)], reader.tree.where(name), quietly=True)
            labels.setdefault(image, name)
    count_orphans(reader, files, labels)
    return parts_of(reader, labels, {}, _read) if labels else []


def _image_path(reader: Reader, name: str) -> str:
    document = reader.json(name)
    return str(document.get("imagePath") or "") if isinstance(document, dict) else ""


def _read(reader: Reader, pairs: list[tuple[str, str]]) -> Iterator[Entry]:
    for image, name in pairs:
        where, document = reader.tree.where(name), reader.json(name)
        if not isinstance(document, dict) or not isinstance(document.get("shapes"), list):
            raise InputError(f"{where}: has no `shapes` list, so it is not LabelMe's; correct it or move it away")
        width, height = (number(document.get(key) or 0, where, key) for key in ("imageWidth", "imageHeight"))
        entry = reader.image(image, (width, height), where)
        #: Each target's place, class and points. Polygons of one group are parts of one target.
        targets: dict[object, tuple[str, str, list[float]]] = {}
        for place, shape in records(document, "shapes", where):
            label, kind = text(shape, "label", place), shape.get("shape_type") or "polygon"
            if is_score(shape.get("score")):
                entry.mark_model_labelled()
            if kind in _WITHOUT_AREA:
                entry.boxless_shapes += 1
                continue
            group = optional_text(shape, place, "group_id") if kind == "polygon" else None
            key = place if group is None else (label, group)
            targets.setdefault(key, (place, label, []))[2].extend(_outline(shape, kind, place))
            reader.notes.count("polygons and other shapes read as the box around them", place, kind != "rectangle")
        for place, label, outline in targets.values():
            entry.add(place, label, *outline_xywh(outline))
        yield entry


def _outline(shape: dict[str, Any], kind: str, place: str) -> list[float]:
    """A rectangle is two opposite corners or, turned or not, all four; a circle is its centre and a point on it."""
    points = shape.get("points")
    is_list = isinstance(points, list) and all(isinstance(point, list) and len(point) == 2 for point in points)
    if not is_list or not points or len(points) < 2:
        raise InputError(f"{place}: `points` must be two or more [x, y] pairs (got {points!r:.60}); correct it")
    outline = [number(value, place, "each value of `points`") for point in points for value in point]
    if kind != "circle":
        return outline
    radius_px = math.dist(outline[:2], outline[2:4])
    x, y, w, h = ellipse_xywh(outline[0], outline[1], radius_px, radius_px)
    return [x, y, x + w, y + h]
