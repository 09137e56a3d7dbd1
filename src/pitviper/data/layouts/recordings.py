"""Layouts with one label file for a whole recording, which is a video or a folder of numbered images."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from pitviper.data.layouts import anti_uav, matlab, mot
from pitviper.data.layouts.base import Entry, Part, Reader
from pitviper.data.layouts.class_lists import ClassLists
from pitviper.data.names import sequence_and_frame, short_name, split_of
from pitviper.data.tree import VIDEO_SUFFIXES, folded, suffix_of, without_suffix
from pitviper.errors import InputError

#: The label files that a video may have, in order of preference. MATLAB's come first, as they name their classes.
VIDEO_LABEL_ENDINGS = ("_labels.mat", ".mat", "_label.json", ".json", ".csv", "_labels.csv", ".txt")
_SEQUENCE_LABEL_FILES = ("IR_label.json", "infrared.json", "gt/gt.txt", "gt/gt.csv", "gt.txt", "gt.csv")
_FRAME_FOLDERS = ("", "img1", "IR", "infrared", "images")
#: Anti-UAV's names for a sequence's thermal video, and for the visible-light one beside it.
_THERMAL_VIDEOS, _VISIBLE_VIDEOS = ("ir", "infrared"), ("rgb", "visible")
#: After any byte-order mark and comments: a row, a header, or nothing, as for a recording without a target.
_MOT_START = re.compile(rb'(?:[\xef\xbb\xbf\xff\xfe\s]|#.*\n)*+(?:[0-9]|"?frame\w*\W+(?:id|track|x|left)|$)', re.I)


def find(reader: Reader) -> list[Part]:
    if not (recordings := list(_recordings(reader))):
        return []
    used = {file for _, files, _ in recordings for file in files}
    for name in reader.tree.videos + reader.tree.images:
        reader.notes.count("videos and images left out, as they have no thermal labels", name, name not in used)
    mot_files = [name for name, _, _ in recordings if suffix_of(name) in (".csv", ".txt")]
    tables = mot.Tables(reader, mot_files, ClassLists(reader))
    return [
        Part(split_of(label_file), partial(_read, label_file, files, sequence, tables), label_file)
        for label_file, files, sequence in recordings
    ]


def _recordings(reader: Reader) -> Iterator[tuple[str, list[str], str]]:
    """Each recording's label file, its video or images, and its name."""
    tree, taken = reader.tree, set()
    unlabelled_videos, images = defaultdict(list), defaultdict(list)
    for video in tree.videos:
        folder, stem = posixpath.split(without_suffix(video))
        if folded(stem) in _VISIBLE_VIDEOS:
            continue
        candidates = (tree.find(folder, stem + ending) for ending in VIDEO_LABEL_ENDINGS)
        if label_file := next((name for name in candidates if name and _holds_labels(reader, name)), None):
            taken.add(label_file)
            in_own_folder = folded(stem) in _THERMAL_VIDEOS
            yield (
                label_file,
                [video],
                _folder_name(reader, folder) if in_own_folder else without_suffix(short_name(video)),
            )
        else:
            unlabelled_videos[folder].append(video)

    for image in tree.images:
        images[folded(posixpath.dirname(image))].append(image)
    for name in tree.having(".json", ".txt", ".csv"):
        ending = next((each for each in _SEQUENCE_LABEL_FILES if folded(f"/{name}").endswith(folded(f"/{each}"))), None)
        if ending is None or name in taken:
            continue
        folder = name[: -len(ending)].rstrip("/")
        frames = (images.get(folded(posixpath.join(folder, each).rstrip("/"))) for each in _FRAME_FOLDERS)
        videos = unlabelled_videos[folder] if len(unlabelled_videos[folder]) == 1 else []
        if not (files := next(filter(None, frames), videos)):
            raise InputError(f"{tree.where(name)}: has no video or numbered images beside it; add them, or remove it")
        yield name, files, _folder_name(reader, folder)


def _holds_labels(reader: Reader, name: str) -> bool:
    """Cameras put JSON and text files of their own beside a video."""
    if suffix_of(name) == ".json":
        return folded(posixpath.basename(name)) in ("ir_label.json", "infrared.json") or any(
            key in reader.start_of(name) for key in (b'"gt_rect"', b'"exist"')
        )
    return suffix_of(name) != ".txt" or _MOT_START.match(reader.start_of(name)) is not None


def _folder_name(reader: Reader, folder: str) -> str:
    return short_name(folder) if folder else reader.tree.root.resolve().name


def _read(label_file: str, files: list[str], sequence: str, tables: mot.Tables, reader: Reader) -> list[Entry]:
    entries = reader.video(files[0]) if suffix_of(files[0]) in VIDEO_SUFFIXES else _numbered(reader, files)
    for number, entry in enumerate(entries):
        entry.sequence, entry.frame = sequence, number
    if suffix_of(label_file) == ".mat":
        return matlab.label(reader, label_file, entries)
    if suffix_of(label_file) == ".json":
        return anti_uav.label(reader, label_file, entries)
    return mot.label(reader, label_file, entries, tables)


def _numbered(reader: Reader, images: list[str]) -> list[Entry]:
    """Labels go to images by position, so a gap in the numbers would shift them."""
    numbered = []
    for image in images:
        if (number := sequence_and_frame(posixpath.basename(image))[1]) is None:
            reader.notes.count("images left out, as they have no frame number", image)
        else:
            numbered.append((number, image))
    numbered.sort()
    if not numbered:
        raise InputError(f"{reader.tree.where(images[0])}: has no frame number; name the frames 000001.jpg and so on")
    for expected, (number, image) in enumerate(numbered, min(numbered[0][0], 1)):
        if number != expected:
            raise InputError(
                f"{reader.tree.where(image)}: expected frame {expected} here; restore or remove that frame"
            )
    return [reader.image(image) for _, image in numbered]
