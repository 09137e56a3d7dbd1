"""Layouts with one label file for a whole recording, which is a video or a folder of numbered images."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from pitviper.data.layouts import anti_uav, bare, matlab, mot
from pitviper.data.layouts.base import Entry, Part, Reader
from pitviper.data.layouts.class_lists import ClassLists
from pitviper.data.layouts.tables import looks_like_table, read_table
from pitviper.data.names import cvat_frame, sequence_and_frame, short_name, split_of
from pitviper.data.tree import folded, suffix_of, without_suffix
from pitviper.errors import InputError

#: The label files that a video may have, in order of preference. MATLAB's come first, as they name their classes.
VIDEO_LABEL_ENDINGS = ("_labels.mat", ".mat", "_label.json", ".json", ".csv", "_labels.csv", ".txt")
_SEQUENCE_LABEL_FILES = ("IR_label.json", "infrared.json", "gt/gt.txt", "gt/gt.csv", "gt.txt", "gt.csv")
_FRAME_FOLDERS = ("", "img1", "IR", "infrared", "images")
#: Anti-UAV's names for a sequence's thermal video, and for the visible-light one beside it.
_THERMAL_VIDEOS, _VISIBLE_VIDEOS = ("ir", "infrared"), ("rgb", "visible")


def find(reader: Reader) -> list[Part]:
    table = cache(partial(read_table, reader))
    results: list[str] = []

    def is_ground_truth(name: str) -> bool:
        if is_result := _is_table(name) and not reader.options.reviewed and table(name).is_result:
            results.append(name)
        return not is_result

    recordings = list(_recordings(reader, is_ground_truth))
    # Running a detector on one video changes nothing about its folder. Its output is read only if it covers all.
    if results and not recordings:
        with_results = list(_recordings(reader, lambda name: True))
        if not _without_labels(reader, with_results):
            recordings, results = with_results, []
    for name in results:
        reader.leave_out("a model's results not read as labels; add --reviewed once they are corrected", name)
    if not recordings:
        return []
    tables = mot.Tables({name: table(name) for name, _, _ in recordings if _is_table(name)}, ClassLists(reader))
    parts = [
        Part(split_of(label_file), partial(_read, label_file, files, sequence, tables), label_file)
        for label_file, files, sequence in recordings
    ]
    for name in filter(_is_visible, reader.tree.videos):
        reader.leave_out("visible-light videos left out", name)
    if reader.options.unlabelled != "skip":
        return parts + bare.parts_of_files(_without_labels(reader, recordings))
    for name in _without_labels(reader, recordings):
        reader.leave_out("videos and images left out, as they have no thermal labels; --unlabelled reads them", name)
    return parts


def _is_table(name: str) -> bool:
    return suffix_of(name) in (".csv", ".txt")


def _is_visible(video: str) -> bool:
    return folded(without_suffix(posixpath.basename(video))) in _VISIBLE_VIDEOS


def _without_labels(reader: Reader, recordings: list[tuple[str, list[str], str]]) -> list[str]:
    used = {file for _, files, _ in recordings for file in files}
    thermal_videos = [video for video in reader.tree.videos if not _is_visible(video)]
    return [name for name in thermal_videos + reader.tree.images if name not in used]


def _recordings(reader: Reader, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, list[str], str]]:
    """Each recording's label file, its video or images, and its name."""
    tree, taken = reader.tree, set()
    unlabelled_videos, images = defaultdict(list), defaultdict(list)
    for video in tree.videos:
        folder, stem = posixpath.split(without_suffix(video))
        if _is_visible(video):
            continue
        candidates = (tree.find(folder, stem + ending) for ending in VIDEO_LABEL_ENDINGS)
        label_files = (name for name in candidates if name and _holds_labels(reader, name))
        if label_file := next(filter(is_wanted, label_files), None):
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
        ending = next(
            (
                label_file
                for label_file in _SEQUENCE_LABEL_FILES
                if folded(f"/{name}").endswith(folded(f"/{label_file}"))
            ),
            None,
        )
        if ending is None or name in taken:
            continue
        folder = name[: -len(ending)].rstrip("/")
        frames = (images.get(folded(posixpath.join(folder, subfolder).rstrip("/"))) for subfolder in _FRAME_FOLDERS)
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
    return suffix_of(name) != ".txt" or looks_like_table(reader, name)


def _folder_name(reader: Reader, folder: str) -> str:
    return short_name(folder) if folder else reader.tree.root.resolve().name


def _read(label_file: str, files: list[str], sequence: str, tables: mot.Tables, reader: Reader) -> list[Entry]:
    if reader.tree.is_video(files[0]):
        entries = reader.video(files[0])
    else:
        entries = _numbered(reader, files, may_skip=_is_table(label_file))
    for entry in entries:
        entry.sequence = sequence
    if suffix_of(label_file) == ".mat":
        return matlab.label(reader, label_file, entries)
    if suffix_of(label_file) == ".json":
        return anti_uav.label(reader, label_file, entries)
    return mot.label(reader, label_file, entries, tables)


def _numbered(reader: Reader, images: list[str], may_skip: bool) -> list[Entry]:
    """The images in order, each with its 0-based frame. Labels that go by position allow no gap in the numbers."""
    numbered = []
    for image in images:
        if (number := sequence_and_frame(posixpath.basename(image))[1]) is None:
            reader.leave_out("images left out, as they have no frame number", image)
        else:
            numbered.append((number, image))
    numbered.sort()
    if not numbered:
        raise InputError(f"{reader.tree.where(images[0])}: has no frame number; name the frames 000001.jpg and so on")
    # CVAT's names count from 0 wherever a task starts, but other tools too write frame_000001, for the first frame.
    lowest, first_image = numbered[0]
    runs_from_1 = lowest == 1 and numbered[-1][0] == len(numbered)
    first = 0 if lowest == 0 or (cvat_frame(first_image) is not None and not runs_from_1) else 1
    expected = first
    for number, image in numbered:
        if number < expected or (number > expected and not may_skip):
            raise InputError(
                f"{reader.tree.where(image)}: expected frame {expected} here; restore or remove that frame"
            )
        expected = number + 1
    return [replace(reader.image(image), frame=number - first) for number, image in numbered]
