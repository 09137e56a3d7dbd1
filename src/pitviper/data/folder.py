"""A user's own folder or archive as a dataset, read in place."""

import hashlib
import os
import threading
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pitviper.arrays import Pixels
from pitviper.boxes import as_boxes
from pitviper.data import limits
from pitviper.data.classes import rename_classes
from pitviper.data.dataset import Dataset, Sample
from pitviper.data.layouts.base import LARGEST_FRACTION, Entry, Part, Reader
from pitviper.data.media.images import decode_image
from pitviper.data.media.video import VideoCursor
from pitviper.data.names import SEQUENCE_INFERRED, sequence_and_frame, short_name, untagged
from pitviper.data.notes import Notes
from pitviper.data.omissions import count_unread, settle_unlabelled
from pitviper.data.stored import sample_to_json
from pitviper.data.tree import natural_key, without_suffix
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions
from pitviper.store.manifest import digest_of

#: Layouts that store fractions of the frame overshoot its edge by rounding. So little is neither a clipping nor a box.
_ROUNDING_PX = 0.02


class FolderDataset(Dataset):
    def __init__(self, location: Path, options: ReadOptions, reader: Reader, layout: str, parts: list[Part]) -> None:
        self.location, self.options, self.layout = location, options, layout
        self.white_hot = options.black_hot
        self._tree, self._videos = reader.tree, reader.videos
        entries = settle_unlabelled([entry for part in parts for entry in part.read(reader)], reader)
        if not entries:
            raise InputError(f"{location}: its labels list no frames; check the path")
        self.labelled = entries[0].labelled
        count_unread(reader, parts)
        reach = [max(box) for entry in entries for box in entry.boxes_xyxy if box[2] > box[0]]
        if reach and max(reach) <= LARGEST_FRACTION:
            raise InputError(f"{location}: its boxes look like fractions of the frame; give them in pixels")
        names = _names(entries, reader)
        originals = untagged(names.values())
        ranked = sorted(names, key=lambda file: natural_key(originals[names[file]]))
        order = {file: rank for rank, file in enumerate(ranked)}
        entries.sort(key=lambda entry: order[entry.file])
        samples = (_sample(entry, name := names[entry.file], originals[name], reader.notes) for entry in entries)
        self.samples = rename_classes(samples, options.class_map, reader.notes)
        self.notes = reader.notes.lines()
        self.files = [entry.file for entry in entries] if not self._videos else ()
        # Several label files each count for themselves.
        if len(parts) == 1:
            self.image_ids, self.categories = [entry.image_id for entry in entries], reader.categories
        self._places = [(entry.file, entry.video_frame, entry.upright) for entry in entries]
        self._file_digests: dict[str, str] = {}
        #: One open video for each process and thread that reads, as a decoder cannot be shared.
        self._cursors: dict[tuple[int, int], VideoCursor] = {}

    def pixels(self, index: int) -> Pixels:
        file, video_frame, upright = self._places[index]
        where, targets = self._tree.where(file), self.samples[index].boxes_xyxy
        if video_frame is None:
            pixels = decode_image(self._tree.read(file, limits.MAX_IMAGE_BYTES), self.options, where, upright, targets)
        else:
            owner = os.getpid(), threading.get_ident()
            if owner not in self._cursors or self._cursors[owner].name != file:
                self._cursors[owner] = VideoCursor(self._tree, file, self._videos[file])
            pixels = self._cursors[owner].pixels(video_frame, self.options, targets)
        if pixels.shape[::-1] != self.samples[index].size_wh:
            raise InputError(f"{where}: its size changes at {self.samples[index].name}; give frames of one size a file")
        return pixels

    def pixel_digest(self, index: int) -> str:
        file, video_frame, upright = self._places[index]
        if file not in self._file_digests:
            with self._tree.open(file) as stream:
                digest = hashlib.file_digest(stream, "sha256")  # type: ignore[call-overload]
            self._file_digests[file] = digest.hexdigest()
        return f"{self._file_digests[file]} {video_frame} {upright} {self.options.black_hot} {self.options.palette}"

    def paths(self) -> list[Path]:
        return [self._tree.root / file for file in dict.fromkeys(place[0] for place in self._places)]

    def content_digest(self) -> str:
        return subset_digest(self, range(len(self)))


def subset_digest(dataset: Dataset, indices: Iterable[int]) -> str:
    """Identifies these frames and their labels, whatever else the dataset holds."""
    digest = hashlib.sha256(bytes([dataset.labelled]))
    for index in indices:
        digest.update(digest_of([sample_to_json(dataset.samples[index]), dataset.pixel_digest(index)]).encode())
    return digest.hexdigest()


def _names(entries: list[Entry], reader: Reader) -> dict[str, str]:
    """What each file is called in the dataset."""
    for (file, _), count in Counter((entry.file, entry.video_frame) for entry in entries).items():
        if count > 1:
            raise InputError(
                f"{reader.tree.where(file)}: is listed {count} times in the labels; "
                "remove the repeats or, if there are several label files, give the path of one"
            )
    short = {file: short_name(file) for file in dict.fromkeys(entry.file for entry in entries)}
    uses = Counter(short.values())
    return {file: name if uses[name] == 1 else file for file, name in short.items()}


def _sample(entry: Entry, name: str, original_name: str, notes: Notes) -> Sample:
    sequence, frame, meta = entry.sequence, entry.frame, entry.meta
    if entry.video_frame is not None:
        sequence, name = sequence or without_suffix(name), f"{name}#{entry.video_frame}"
    elif sequence is None:
        sequence, named_frame = sequence_and_frame(original_name)
        frame = named_frame if frame is None else frame
        meta = {**meta, SEQUENCE_INFERRED: True} if sequence else meta

    width, height = entry.size_wh
    boxes, labels, tracks = [], [], []
    for box, label, track in zip(entry.boxes_xyxy, entry.labels, entry.track_ids, strict=True):
        x0, y0, x1, y1 = clipped = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
        if min(x1 - x0, y1 - y0) < _ROUNDING_PX:
            flat = min(box[2] - box[0], box[3] - box[1]) < _ROUNDING_PX
            notes.count(f"boxes dropped, as they {'have no area' if flat else 'lie outside the frame'}", name)
            continue
        if any(abs(new - old) > _ROUNDING_PX for new, old in zip(clipped, box, strict=True)):
            notes.count("boxes clipped to the frame", name)
        boxes.append(clipped)
        labels.append(label)
        tracks.append(track)
    track_ids = tuple(track for track in tracks if track is not None)
    if 0 < len(track_ids) < len(tracks):
        notes.count("track ids dropped, as other boxes of their frame have none", name, len(track_ids))
    return Sample(
        name=name,
        size_wh=entry.size_wh,
        boxes_xyxy=as_boxes(boxes),
        labels=tuple(labels),
        track_ids=track_ids if tracks and len(track_ids) == len(tracks) else None,
        sequence=sequence,
        frame=frame,
        site=entry.site,
        meta=meta,
    )
