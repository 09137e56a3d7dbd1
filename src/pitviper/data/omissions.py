"""What reading a folder leaves out: frames that have no labels yet, and files that no layout reads. All is counted.

A frame has no labels yet if it is an image without a label file, one that a COCO or CVAT file does not list, part of a
video without a table, or a frame that a CVAT task or a table of every Nth frame steps over. `--unlabelled` applies to
your own files; a stored dataset keeps what was chosen at its import. `select` and `detect` keep all frames by
themselves.
"""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from pitviper.data.clip_labels import CLIP_LABEL, label_of_folders
from pitviper.data.layouts.base import Entry, Part, Reader
from pitviper.data.names import same_split, split_of
from pitviper.data.unread import unread_files
from pitviper.specs.data import DatasetExportSpec

_NOT_THE_LABELS = "not labels in a known layout for these frames, or a second set of them"


def settle_unlabelled(entries: list[Entry], reader: Reader) -> list[Entry]:
    """The frames to read, of which all are labelled or none.

    A frame that no label mentions may be empty, or may not have been looked at yet. Taken for empty, a drone in it
    would teach a detector to ignore drones, so only the user can say that it is.
    """
    choice, notes = reader.options.unlabelled, reader.notes
    for entry in entries:
        notes.count("points and lines dropped, as they have no box", entry.title, entry.boxless_shapes)
    # A target that is marked by a point alone is there all the same.
    unboxed = [entry for entry in entries if entry.boxless_shapes and not entry.labels]
    if unboxed and choice != "keep":
        notes.count("frames left out, as their target has no box", unboxed[0].title, len(unboxed))
        entries = [entry for entry in entries if entry.labels or not entry.boxless_shapes]
    if choice == "footage":
        entries = _with_clip_labels(entries, reader)
    unlabelled = [entry for entry in entries if not entry.labelled]
    if choice == "empty" and unlabelled:
        notes.count("frames with no label entry, kept as frames without a target", unlabelled[0].title, len(unlabelled))
        return [replace(entry, labelled=True) for entry in entries]
    if choice == "keep" and (unlabelled or unboxed):
        for entry in entries:
            notes.count("frames read without their labels, as others have none yet", entry.title, bool(entry.labels))
        return [entry.without_labels() for entry in entries]
    if 0 < len(unlabelled) < len(entries):
        what = "frames left out, as they have no labels yet; add --unlabelled empty if they show no target"
        notes.count(what, unlabelled[0].title, len(unlabelled))
        return [entry for entry in entries if entry.labelled]
    return entries


def _with_clip_labels(entries: list[Entry], reader: Reader) -> list[Entry]:
    """A video, or a folder of images, that has no labels at all takes the word of the folder that it lies in."""

    def recording(entry: Entry) -> str:
        return posixpath.dirname(entry.file) if entry.video_frame is None else entry.file

    with_labels = {recording(entry) for entry in entries if entry.labelled}
    root = reader.tree.root.resolve().name
    settled = []
    for entry in entries:
        label = None if recording(entry) in with_labels else label_of_folders([root, *entry.file.split("/")[:-1]])
        settled.append(replace(entry, labelled=True, meta={**entry.meta, CLIP_LABEL: label}) if label else entry)
    return settled


def count_unread(reader: Reader, parts: Sequence[Part]) -> None:
    """Name every file that was neither read nor counted, unless it belongs to a split that was not chosen."""
    chosen = {part.split for part in parts}
    is_whole = chosen == reader.splits and not reader.chosen_file

    def is_chosen(name: str) -> bool:
        return is_whole or any(same_split(split_of(name) or "", split) for split in chosen if split)

    for kind, names in (("images", reader.tree.images), ("videos", reader.tree.videos)):
        for name in names:
            if name not in reader.known and is_chosen(name):
                reader.notes.name(f"{kind} left out, as the labels are of other files", name)
    for unread in unread_files(reader.tree):
        is_known = unread.name in reader.known or unread.name == DatasetExportSpec.manifest
        if not is_known and (split_of(unread.name) is None or is_chosen(unread.name)):
            cause = _NOT_THE_LABELS if unread.may_be_labels else unread.cause
            reader.notes.name(f"files not read ({cause})", unread.name)
