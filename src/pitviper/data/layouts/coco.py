"""COCO JSON: annotations.json, annotations/instances_SPLIT.json, Roboflow's _annotations.coco.json and the like."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from pitviper.data.layouts.base import Entry, Part, Reader, four_numbers, number, whole_number
from pitviper.data.layouts.shapes import BoxXywh, outline_xywh, rotated_xywh
from pitviper.data.names import is_split_name, label_home, split_of
from pitviper.data.review import is_score
from pitviper.data.tree import folded, without_suffix
from pitviper.errors import InputError

_USUAL_NAME = re.compile(r"_?annotations(\.coco)?|instances([_-].+)?|coco")
#: Pitviper's own keys: an image's unlabelled earlier frames, and the mark of a target too faint or hidden to count.
EARLIER_FRAMES, IGNORED = "earlier_frames", "ignored"
_OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_", "image_info_")
_READ_KEYS = frozenset(
    {
        "id",
        "file_name",
        "width",
        "height",
        "sequence",
        "video_id",
        "frame",
        "frame_id",
        "session",
        "site",
        EARLIER_FRAMES,
    }
)
_BOOKKEEPING_KEYS = frozenset({"license", "coco_url", "flickr_url", "date_captured"})


def find(reader: Reader) -> list[Part]:
    files = [name for name in reader.tree.having(".json") if _is_coco(reader, name)]
    return [Part(_split(name), partial(_read, name, files), name) for name in files]


def _stem(name: str) -> str:
    return folded(without_suffix(posixpath.basename(name)))


def _is_coco(reader: Reader, name: str) -> bool:
    if _USUAL_NAME.fullmatch(_stem(name)):
        return True
    if _stem(name).startswith(_OTHER_TASKS):
        return False
    start = reader.start_of(name)
    return (b'"images"' in start and b'"file_name"' in start) or (b'"annotations"' in start and b'"image_id"' in start)


def _split(name: str) -> str | None:
    if match := re.fullmatch(r"instances[_-](.+)", _stem(name)):
        return split_of(name) or match[1]
    return split_of(name) or next((word for word in re.split(r"[_.\s-]", _stem(name)) if is_split_name(word)), None)


def _read(name: str, all_files: list[str], reader: Reader) -> Iterator[Entry]:
    where = reader.tree.where(name)
    document = reader.json(name)
    home, split = label_home(name), _split(name) or ""
    folders = [
        posixpath.join(home, folder) for folder in (f"images/{split}", split, f"{split}/images", "images", "data", "")
    ]
    classes = by_id(document, "categories", where)
    reader.categories |= {key: str(category.get("name")) for key, (_, category) in classes.items()}
    videos = by_id(document, "videos", where) if "videos" in document else {}
    entries = {
        key: _image(reader, image, videos, folders, split if is_split_name(split) else "", place)
        for key, (place, image) in by_id(document, "images", where).items()
    }
    has_scores = False
    for place, annotation in records(document, "annotations", where):
        has_scores |= is_score(annotation.get("score"))
        entry = referred(entries, annotation, "image_id", place)
        class_place, category = referred(classes, annotation, "category_id", place)
        _add_box(reader, entry, text(category, "name", class_place), annotation, place)
    # Pitviper's export of frames without labels says so, until someone adds a box.
    info = document.get("info")
    is_unlabelled = isinstance(info, dict) and info.get("labelled") is False and not document["annotations"]
    for entry in entries.values():
        entry.labelled = not is_unlabelled
        if has_scores:
            entry.mark_model_labelled()
        yield entry

    # An image beside the listed ones has no labels yet, unless it may belong to another file's split.
    listed = {entry.file for entry in entries.values()}
    listed_folders = {posixpath.dirname(file) for file in listed}
    is_alone = sum(label_home(other) == home for other in all_files) == 1
    earlier = {file for entry in entries.values() for _, file in entry.past}
    for image in reader.tree.images:
        if image in listed or image in earlier:
            continue
        beside = posixpath.dirname(image) in listed_folders
        if beside and (split_of(image) or (is_alone and not is_split_name(split))):
            yield from reader.unlisted([image])
        elif beside or len(all_files) == 1:
            reader.leave_out(f"images left out, as {name} does not list them", image)


def records(document: Any, key: str, where: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(document, dict) or not isinstance(document.get(key), list):
        raise InputError(f"{where}: has no {key!r} list, so it is not a COCO label file; export the labels as COCO")
    for index, record in enumerate(document[key]):
        if not isinstance(record, dict):
            raise InputError(f"{where}, {key}[{index}]: must be an object (got {record!r:.60}); correct it")
        yield f"{where}, {key}[{index}]", record


def by_id(document: Any, key: str, where: str) -> dict[str, tuple[str, dict[str, Any]]]:
    found: dict[str, tuple[str, dict[str, Any]]] = {}
    for place, record in records(document, key, where):
        if found.setdefault(text(record, "id", place), (place, record))[1] != record:
            raise InputError(f"{place}: the id {record['id']!r:.60} is used twice; give each of the {key} its own")
    return found


def text(record: dict[str, Any], key: str, place: str) -> str:
    """An id or a name. 3, 3.0 and "3" are the same."""
    value = record.get(key)
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise InputError(f"{place}: {key!r} is missing, empty or not plain text; correct it")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def optional_text(record: dict[str, Any], place: str, *keys: str) -> str | None:
    return next((text(record, key, place) for key in keys if record.get(key) not in (None, "")), None)


def referred(records: dict[str, Any], annotation: dict[str, Any], key: str, place: str) -> Any:
    if (wanted := text(annotation, key, place)) not in records:
        raise InputError(f"{place}: {key} {wanted:.60} is not listed in the file; add it, or remove the annotation")
    return records[wanted]


def _image(
    reader: Reader, image: dict[str, Any], videos: dict[str, Any], folders: list[str], split: str, place: str
) -> Entry:
    width, height = (number(image.get(key) or 0, place, key) for key in ("width", "height"))
    file = reader.locate(text(image, "file_name", place), folders, place, split=split)
    entry = reader.image(file, (width, height), place)
    entry.image_id = text(image, "id", place)
    entry.site = optional_text(image, place, "session", "site")
    entry.sequence = optional_text(image, place, "sequence")
    if entry.sequence is None and (video_id := optional_text(image, place, "video_id")):
        video = videos.get(video_id, (place, {}))[1]
        entry.sequence = optional_text(video, place, "name", "file_name") or f"video {video_id}"
    if frame := optional_text(image, place, "frame", "frame_id"):
        entry.frame = whole_number(frame, place, "frame")
    for earlier_place, earlier in records(image, EARLIER_FRAMES, place) if EARLIER_FRAMES in image else ():
        # Those who pass a dataset on often take only its images/.
        if earlier_file := reader.tree.find(folders[-1], text(earlier, "file_name", earlier_place)):
            entry.past += ((number(earlier.get("time_s"), earlier_place, "time_s"), earlier_file),)
            reader.known.add(earlier_file)
        else:
            reader.notes.count("earlier frames left out, as their files are missing", file)
    meta = {key: value for key, value in image.items() if key not in _READ_KEYS and key not in _BOOKKEEPING_KEYS}
    # Python's own tools write NaN, which is not JSON and could not be stored.
    entry.meta = json.loads(json.dumps(meta), parse_constant=lambda _: None) if meta else {}
    return entry


def _add_box(reader: Reader, entry: Entry, label: str, annotation: dict[str, Any], place: str) -> None:
    if annotation.get(IGNORED) is True:
        entry.ignored_boxes += (len(entry.labels),)
    elif any(annotation.get(key) in (1, "1", "true") for key in ("iscrowd", "ignore")):
        reader.notes.count("crowd or ignore regions dropped, as they are not single targets", entry.file)
        return
    # CVAT keeps the track and the angle among the attributes.
    attributes = annotation.get("attributes")
    known = {**attributes, **annotation} if isinstance(attributes, dict) else annotation
    track = known.get("track_id")
    track_id = None if track is None else whole_number(track, place, "track_id")
    entry.add(place, label, *_box(reader, known, entry.file, place), track_id)


def _box(reader: Reader, annotation: dict[str, Any], file: str, place: str) -> BoxXywh:
    bbox, outlines = annotation.get("bbox"), annotation.get("segmentation")
    has_angle = isinstance(bbox, list) and len(bbox) == 5
    if (has_angle or not bbox) and outlines and isinstance(outlines, list) and isinstance(outlines[0], list):
        polygons = [outline for outline in outlines if isinstance(outline, list)]
        points = [number(value, place, "segmentation") for polygon in polygons for value in polygon]
        if len(points) < 6 or len(points) % 2:
            raise InputError(f"{place}: has no bbox, and its segmentation is not a polygon; correct it")
        reader.notes.count("polygons read as the box around them", file)
        return outline_xywh(points)
    if has_angle:
        # Detectron2 means the centre and degrees, and NVIDIA's toolkit the corner and radians.
        raise InputError(
            f"{place}: its bbox is a rotated box of five values, which tools mean in different ways; "
            "export it with its corners as `segmentation`, or with four values and `rotation` in degrees"
        )
    angle_deg = number(annotation.get("rotation") or 0, place, "rotation")
    reader.notes.count("rotated boxes read as the box around them", file, angle_deg % 180 != 0)
    return rotated_xywh(four_numbers(bbox, place, "bbox"), angle_deg)
