"""YOLO: a text file for each image, with `class x y w h` as fractions of the frame, x and y at the centre."""

import posixpath
from collections.abc import Iterator
from functools import partial

from pitviper.data import limits
from pitviper.data.layouts.base import LARGEST_FRACTION, Entry, Part, Reader, fields, number, outline_xywh, whole_number
from pitviper.data.layouts.class_lists import ClassList, ClassLists, is_class_list
from pitviper.data.layouts.per_image import count_orphans, listed_images, pair_by_name, parts_of
from pitviper.data.names import is_split_name
from pitviper.data.tree import folded, without_suffix
from pitviper.errors import InputError


def find(reader: Reader) -> list[Part]:
    texts = [name for name in reader.tree.having(".txt") if not is_class_list(name)]
    if not (labels := pair_by_name(reader, texts)):
        return []
    used = set(labels.values())
    split_lists = [name for name in texts if name not in used and is_split_name(_stem(name))]
    label_folders = {posixpath.dirname(name) for name in used}
    rest = (name for name in texts if name not in split_lists and not _stem(name).startswith(("readme", "licen")))
    count_orphans(reader, (name for name in rest if posixpath.dirname(name) in label_folders), labels)

    classes = ClassLists(reader)
    configured = next((each for each in classes.by_folder.values() if each.settings), None)
    declared = _declared_splits(reader, configured) if configured else {}
    declared = declared or {_stem(name): listed_images(reader, name) for name in split_lists}
    return parts_of(reader, labels, declared, partial(_read, classes), configured.yaml_file if configured else "")


def _stem(name: str) -> str:
    return folded(without_suffix(posixpath.basename(name)))


def _declared_splits(reader: Reader, configured: ClassList) -> dict[str, list[str]]:
    splits = {}
    for key, value in (configured.settings or {}).items():
        if is_split_name(key):
            paths = [path for path in (value if isinstance(value, list) else [value]) if isinstance(path, str) and path]
            home = posixpath.dirname(configured.yaml_file)
            splits[key] = list(dict.fromkeys(image for path in paths for image in _images_at(reader, home, path)))
    return {key: images for key, images in splits.items() if images}


def _images_at(reader: Reader, home: str, path: str) -> list[str]:
    """The images in a folder or list. The path may be another machine's, so the longest end that fits is taken."""
    folders = [each for each in path.replace("\\", "/").split("/") if each not in ("", ".", "..")]
    for start in range(len(folders)):
        if (found := reader.tree.find(home, *folders[start:])) is not None:
            return listed_images(reader, found)
        prefix = folded(posixpath.join(home, *folders[start:], ""))
        if images := [image for image in reader.tree.images if folded(image).startswith(prefix)]:
            return images
    return []


def _read(classes: ClassLists, reader: Reader, pairs: list[tuple[str, str]]) -> Iterator[Entry]:
    for image, label_file in pairs:
        entry, class_list = reader.image(image), classes.nearest(label_file)
        has_keypoints = class_list is not None and "kpt_shape" in (class_list.settings or {})
        width, height = entry.size_wh
        for where, line in reader.lines(label_file, limits.MAX_FRAME_LABEL_BYTES):
            if not (words := fields(line)):
                continue
            if len(words) < 5:
                raise InputError(f"{where}: expected `class x y width height`, found {len(words)} values; correct it")
            if (
                not has_keypoints
                and len(words) > 5
                and len(words) % 5 == 0
                and all(word.isdigit() for word in words[::5])
            ):
                raise InputError(f"{where}: holds {len(words) // 5} boxes; put each on a line of its own")
            class_id = whole_number(words[0], where, "the class")
            values = [number(word, where, "each coordinate") for word in words[1 : 5 if has_keypoints else None]]
            x, y, w, h = _box(reader, values, where, ends_in_id=words[-1].isdigit() and values[-1] >= 1)
            if class_list is None:
                reader.notes.count("boxes whose class keeps its number, for want of data.yaml or classes.txt", where)
            label = class_list.name(class_id, where) if class_list else str(class_id)
            entry.add(where, label, x * width, y * height, w * width, h * height)
        yield entry


def _box(reader: Reader, values: list[float], where: str, ends_in_id: bool) -> tuple[float, float, float, float]:
    """Corner and size, from a box, an oriented box or a polygon. A confidence or a track id may follow."""
    is_box = len(values) < 6 or (len(values) == 6 and (ends_in_id or values[-1] > 1))
    coordinates = values[:4] if is_box else values[: len(values) // 2 * 2]
    reader.notes.count("confidence or track columns ignored", where, len(coordinates) < len(values))
    if (largest := max(coordinates, key=abs)) > LARGEST_FRACTION or largest < -LARGEST_FRACTION:
        raise InputError(f"{where}: {largest:g} is not a fraction of the frame; divide pixels by its width or height")
    if is_box:
        x, y, w, h = coordinates
        return x - w / 2, y - h / 2, w, h
    reader.notes.count("polygons and oriented boxes read as the box around them", where)
    return outline_xywh(coordinates)
