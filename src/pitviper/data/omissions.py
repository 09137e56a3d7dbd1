"""What reading a folder leaves out: frames that have no labels yet, and files that no layout reads. All is counted."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from pitviper.data.layouts.base import Entry, Part, Reader
from pitviper.data.names import same_split, split_of
from pitviper.data.tree import IMAGE_SUFFIXES, VIDEO_SUFFIXES, suffix_of
from pitviper.specs.data import ExportSpec

_OTHER_PICTURES = (".avif", ".csq", ".dng", ".exr", ".fff", ".flv", ".gif", ".heic", ".jp2", ".npy", ".raw", ".seq")
IF_EMPTY = "add --unlabelled empty if they show no target"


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
    unlabelled = [entry for entry in entries if not entry.labelled]
    if choice == "empty" and unlabelled:
        notes.count("frames with no label entry, kept as frames without a target", unlabelled[0].title, len(unlabelled))
        return [replace(entry, labelled=True) for entry in entries]
    if choice == "keep" and (unlabelled or unboxed):
        boxed = [entry for entry in entries if entry.labels]
        for entry in boxed:
            notes.count("frames read without their labels, as others have none yet", entry.title)
        return [entry.without_labels() for entry in entries]
    if 0 < len(unlabelled) < len(entries):
        notes.count(f"frames left out, as they have no labels yet; {IF_EMPTY}", unlabelled[0].title, len(unlabelled))
        return [entry for entry in entries if entry.labelled]
    return entries


def count_unread(reader: Reader, parts: Sequence[Part]) -> None:
    """Name every file that was neither read nor counted, unless it belongs to a split that was not chosen."""
    chosen = {part.split for part in parts}
    is_whole = chosen == reader.splits and not reader.chosen_file
    for name in reader.tree.names:
        if name in reader.known or posixpath.basename(name) == ExportSpec.manifest:
            continue
        split = split_of(name)
        in_chosen_split = split is not None and any(same_split(split, other or "") for other in chosen)
        if suffix_of(name) not in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
            if is_whole or split is None or in_chosen_split:
                reader.notes.name(f"files not read, as {_cause(name)}", name)
        elif is_whole or in_chosen_split:
            kind = "images" if suffix_of(name) in IMAGE_SUFFIXES else "videos"
            reader.notes.name(f"{kind} left out, as the labels are of other files", name)


def _cause(name: str) -> str:
    if suffix_of(name) in _OTHER_PICTURES:
        return "Pitviper does not read their format"
    return "they are not frames, and not labels in a known layout for these frames"
