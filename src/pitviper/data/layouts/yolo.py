"""YOLO: a text file for each image, with `class x y w h` as fractions of the frame, x and y at the centre."""

import posixpath
from collections.abc import Iterator
from functools import partial
from itertools import chain

from pitviper.data import limits
from pitviper.data.layouts.base import Entry, Part, Reader, fields
from pitviper.data.layouts.class_lists import ClassList, ClassLists, is_class_list
from pitviper.data.layouts.per_image import count_orphans, listed_images, pair_by_name, parts_of
from pitviper.data.layouts.yolo_rows import Row, columns_by_length, target_of
from pitviper.data.names import is_split_name
from pitviper.data.review import LABELLED_BY, MODEL
from pitviper.data.tree import folded, without_suffix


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
    configured = next((class_list for class_list in classes.by_folder.values() if class_list.settings), None)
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
    folders = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    for start in range(len(folders)):
        if (found := reader.tree.find(home, *folders[start:])) is not None:
            return listed_images(reader, found)
        prefix = folded(posixpath.join(home, *folders[start:], ""))
        if images := [image for image in reader.tree.images if folded(image).startswith(prefix)]:
            return images
    return []


def _read(classes: ClassLists, reader: Reader, pairs: list[tuple[str, str]]) -> Iterator[Entry]:
    rows = {label_file: list(_rows(reader, label_file, classes.nearest(label_file))) for _, label_file in pairs}
    columns = columns_by_length(list(chain.from_iterable(rows.values())), reader.options.columns)
    for image, label_file in pairs:
        entry, class_list = reader.image(image), classes.nearest(label_file)
        if class_list and (class_list.settings or {}).get(LABELLED_BY) == MODEL:
            entry.mark_model_labelled()
        for row in rows[label_file]:
            target, where = target_of(row, columns[len(row.words)], entry.size_wh), row.where
            reader.notes.count("confidence or track columns ignored", where, target.has_other_columns)
            reader.notes.count("polygons and oriented boxes read as the box around them", where, target.is_outline)
            if target.has_score:
                entry.mark_model_labelled()
            if class_list is None:
                reader.notes.count("boxes whose class keeps its number, for want of data.yaml or classes.txt", where)
            label = class_list.name(target.class_id, where) if class_list else str(target.class_id)
            entry.add(where, label, *target.box_xywh)
        yield entry


def _rows(reader: Reader, label_file: str, class_list: ClassList | None) -> Iterator[Row]:
    for where, line in reader.lines(label_file, limits.MAX_FRAME_LABEL_BYTES):
        if words := fields(line):
            yield Row(where, label_file, words, class_list)
