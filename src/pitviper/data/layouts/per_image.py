"""What YOLO, Pascal VOC and LabelMe share: a label file for each image, and splits given by folders or lists."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from pitviper.data.layouts.base import Entry, Part, Reader
from pitviper.data.names import IMAGE_FOLDERS, LABEL_FOLDERS, split_of
from pitviper.data.notes import listed
from pitviper.data.tree import folded, without_suffix
from pitviper.errors import InputError

#: Reads pairs of an image and its label file.
ReadPairs = Callable[[Reader, list[tuple[str, str]]], Iterable[Entry]]


def pair_by_name(reader: Reader, label_files: Iterable[str]) -> dict[str, str]:
    """Each labelled image's label file. `labels/a/x.txt` and `images/a/x.txt` both go with `images/a/x.png`."""
    by_place = defaultdict(list)
    for image in reader.tree.images:
        by_place[_place(without_suffix(image))].append(image)
    labels: dict[str, str] = {}
    for label in label_files:
        stem = without_suffix(label)
        images = by_place.get(_place(stem)) or by_place.get(_place(without_suffix(stem)))
        if not images:
            # Folders with names of the user's own. In another split, the same name is another image.
            images = reader.tree.images_called(f"{stem}.png")
            images = images if len(images) == 1 and split_of(label) in (None, split_of(images[0])) else []
        if len(images) > 1:
            raise InputError(f"{reader.tree.where(label)}: could belong to {listed(images, 3)}; keep only one of them")
        for image in images:
            if labels.setdefault(image, label) != label:
                raise InputError(
                    f"{reader.tree.where(image)}: has two label files, {labels[image]} and {label}; keep one"
                )
    return labels


def count_orphans(reader: Reader, label_files: Iterable[str], labels: dict[str, str]) -> None:
    used = set(labels.values())
    for name in label_files:
        if name not in used:
            reader.leave_out("label files left out, as they have no image", name)


def listed_images(reader: Reader, list_file: str) -> list[str]:
    """The images that a split's list names, by path or by stem."""
    images = []
    for where, line in reader.lines(list_file):
        if reader.tree.images_called(line):
            images.append(reader.locate(line, [posixpath.dirname(list_file), ""], where, quietly=True))
        else:
            reader.notes.count("lines of split lists left out, as the dataset has no such image", where)
    return list(dict.fromkeys(images))


def parts_of(
    reader: Reader, labels: dict[str, str], declared: dict[str, list[str]], read: ReadPairs, source: str = ""
) -> list[Part]:
    """A part for each split. Images that no `declared` split holds go by their folders' names."""
    splits: dict[str | None, list[str]] = defaultdict(list)
    in_a_split = {image for images in declared.values() for image in images}
    # Tools that need a `val` are often given the training images again.
    if len({frozenset(images) for images in declared.values()}) > 1:
        splits.update({name: list(images) for name, images in declared.items()})
    labelled_folders = {posixpath.dirname(image) for image in labels}
    is_placed = in_a_split if splits else set()
    for image in reader.tree.images:
        if image in is_placed:
            continue
        folder = posixpath.dirname(image)
        if (
            image in in_a_split
            or folder in labelled_folders
            or split_of(image)
            or "images" in folded(folder).split("/")
        ):
            splits[split_of(image)].append(image)
        else:
            reader.leave_out("images left out, as they lie apart from the labelled ones", image)
    reader.known.update(labels.values())
    return [Part(name, partial(_read_split, images, labels, read), source) for name, images in splits.items()]


def _read_split(images: list[str], labels: dict[str, str], read: ReadPairs, reader: Reader) -> Iterator[Entry]:
    if pairs := [(image, labels[image]) for image in images if image in labels]:
        yield from read(reader, pairs)
        yield from reader.unlisted(image for image in images if image not in labels)
    else:
        yield from (replace(reader.image(image), labelled=False) for image in images)


def _place(path: str) -> tuple[str, ...]:
    *folders, stem = folded(path).split("/")
    return *(folder for folder in folders if folder not in IMAGE_FOLDERS and folder not in LABEL_FOLDERS), stem
