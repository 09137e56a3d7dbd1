"""A user's own folder or archive as a dataset, read in place."""

import hashlib
import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from pitviper.arrays import Boxes, Pixels
from pitviper.boxes import as_boxes
from pitviper.data import limits
from pitviper.data.classes import rename_classes
from pitviper.data.dataset import Dataset, Sample, footage_times_s, stated_time_s
from pitviper.data.layouts.base import LARGEST_FRACTION, Entry, Part, Reader
from pitviper.data.media.images import decode_image
from pitviper.data.media.video import VideoCursor
from pitviper.data.names import SEQUENCE_INFERRED, sequence_and_frame, short_name, untagged
from pitviper.data.notes import Notes
from pitviper.data.omissions import count_unread, settle_unlabelled
from pitviper.data.stored import sample_identity
from pitviper.data.timeline import ASSUMED_RATE_HZ, Moment
from pitviper.data.tree import natural_key, without_suffix
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions
from pitviper.store.manifest import digest_of

#: Layouts that store fractions of the frame overshoot its edge by rounding. So little is neither a clipping nor a box.
_ROUNDING_PX = 0.02
_NO_BOXES = as_boxes([])


class _Place(NamedTuple):
    """Where a frame's pixels are. The fields are as in `Entry`."""

    file: str
    video_frame: int | None
    upright: bool = True


class FolderDataset(Dataset):
    def __init__(self, location: Path, options: ReadOptions, reader: Reader, layout: str, parts: list[Part]) -> None:
        self.location, self.options, self.layout = location, options, layout
        self.white_hot = options.black_hot
        self._tree, self._videos = reader.tree, reader.videos
        all_entries = [entry for part in parts for entry in part.read(reader)]
        entries = settle_unlabelled(all_entries, reader)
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
        self._places = [_Place(entry.file, entry.video_frame, entry.upright) for entry in entries]
        #: A recording's images that were left out for want of labels. They are still the past of later ones.
        self._left_out = [
            (_Place(entry.file, None, entry.upright), _sample(entry.without_labels(), entry.file, "", Notes()))
            for entry in all_entries
            if entry.video_frame is None and entry.sequence and entry.file not in names
        ]
        #: Those that a COCO file names as its images' past, each after its sequence and time.
        self._earlier = [
            (entry.sequence, time_s, _Place(file, None))
            for entry in entries
            for time_s, file in entry.past
            if entry.sequence
        ]
        self._file_digests: dict[str, str] = {}
        #: One open video for each process and thread that reads, as a decoder cannot be shared.
        self._cursors: dict[tuple[int, int], VideoCursor] = {}

    def pixels(self, index: int) -> Pixels:
        place, sample = self._places[index], self.samples[index]
        pixels = self._pixels_at(place, sample.boxes_xyxy)
        if pixels.shape[::-1] != sample.size_wh:
            where = self._tree.where(place.file)
            raise InputError(f"{where}: its size changes at {sample.name}; give frames of one size a file")
        return pixels

    def pixel_digest(self, index: int) -> str:
        return self._digest_at(self._places[index])

    def timeline(self, index: int) -> Sequence[Moment]:
        place = self._places[index]
        return super().timeline(index) if place.video_frame is None else self._video_timelines[place.file]

    @cached_property
    def times_s(self) -> Sequence[float | None]:
        return [
            time_s if place.video_frame is None else self._video_timelines[place.file][place.video_frame].time_s
            for place, time_s in zip(self._places, self._image_times_s, strict=False)
        ]

    @cached_property
    def _image_times_s(self) -> list[float | None]:
        """Of the samples, and then of the images that were left out."""
        return footage_times_s([*self.samples, *(sample for _, sample in self._left_out)])

    @cached_property
    def _video_timelines(self) -> dict[str, list[Moment]]:
        timelines = {}
        for file, video in self._videos.items():
            times_s = video.times_s or [number / ASSUMED_RATE_HZ for number in range(video.frames)]
            timelines[file] = [self._moment(_Place(file, number), time_s) for number, time_s in enumerate(times_s)]
        return timelines

    def _moments(self) -> Iterator[tuple[str, Moment]]:
        frames = [*zip(self._places, self.samples, strict=True), *self._left_out]
        for (place, sample), time_s in zip(frames, self._image_times_s, strict=True):
            if place.video_frame is None and sample.sequence is not None and time_s is not None:
                yield sample.sequence, self._moment(place, time_s)
        for sequence, time_s, place in self._earlier:
            yield sequence, self._moment(place, time_s)

    def _moment(self, place: _Place, time_s: float) -> Moment:
        targets_xyxy = self._targets.get(place, _NO_BOXES)
        return Moment(time_s, partial(self._pixels_at, place, targets_xyxy), partial(self._digest_at, place))

    @cached_property
    def _targets(self) -> dict[_Place, Boxes]:
        return {place: sample.boxes_xyxy for place, sample in zip(self._places, self.samples, strict=True)}

    def _pixels_at(self, place: _Place, targets_xyxy: Boxes) -> Pixels:
        file, video_frame, upright = place
        if video_frame is None:
            encoded = self._tree.read(file, limits.MAX_IMAGE_BYTES)
            return decode_image(encoded, self.options, self._tree.where(file), upright, targets_xyxy)
        owner = os.getpid(), threading.get_ident()
        if owner not in self._cursors or self._cursors[owner].name != file:
            self._cursors[owner] = VideoCursor(self._tree, file, self._videos[file])
        return self._cursors[owner].pixels(video_frame, self.options, targets_xyxy)

    def _digest_at(self, place: _Place) -> str:
        file, video_frame, upright = place
        if file not in self._file_digests:
            with self._tree.open(file) as stream:
                digest = hashlib.file_digest(stream, "sha256")  # type: ignore[call-overload]
            self._file_digests[file] = digest.hexdigest()
        return f"{self._file_digests[file]} {video_frame} {upright} {self.options.black_hot} {self.options.palette}"

    def paths(self) -> list[Path]:
        return [self._tree.root / file for file in dict.fromkeys(place.file for place in self._places)]

    def content_digest(self) -> str:
        own = subset_digest(self, range(len(self)))
        # A video's unlabelled frames are in its file's digest. Images that are only a past have files of their own.
        left_out = zip(self._image_times_s[len(self) :], self._left_out, strict=True)
        past = [(time_s, place) for time_s, (place, _) in left_out if time_s is not None]
        past += [(time_s, place) for _, time_s, place in self._earlier]
        return digest_of([own, [[time_s, self._digest_at(place)] for time_s, place in past]]) if past else own


def subset_digest(dataset: Dataset, indices: Iterable[int]) -> str:
    """Identifies these frames and their labels, whatever else the dataset holds."""
    digest = hashlib.sha256(bytes([dataset.labelled]))
    for index in indices:
        digest.update(digest_of([sample_identity(dataset.samples[index]), dataset.pixel_digest(index)]).encode())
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
    boxes, labels, tracks, is_ignored = [], [], [], []
    for number, (box, label, track) in enumerate(zip(entry.boxes_xyxy, entry.labels, entry.track_ids, strict=True)):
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
        is_ignored.append(number in entry.ignored_boxes)
    track_ids = tuple(track for track in tracks if track is not None)
    if 0 < len(track_ids) < len(tracks):
        notes.count("track ids dropped, as other boxes of their frame have none", name, len(track_ids))
    sample = Sample(
        name=name,
        size_wh=entry.size_wh,
        boxes_xyxy=as_boxes(boxes),
        labels=tuple(labels),
        track_ids=track_ids if tracks and len(track_ids) == len(tracks) else None,
        sequence=sequence,
        frame=frame,
        site=entry.site,
        meta=meta,
        time_s=stated_time_s(meta) if entry.video_frame is None and sequence else entry.time_s,
    )
    return sample.ignoring(is_ignored) if any(is_ignored) else sample
