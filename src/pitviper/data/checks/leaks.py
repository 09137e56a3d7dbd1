"""Refusing validation frames that training has, in effect, already seen.

The same view proves nothing, since a fixed camera shows it in every recording, and neither does the same name, since
every camera has a `clip_01`. A leak takes one of these:

- the same frame: the same detail everywhere, the targets included;
- a recording of the same name, if the name is distinctive or the frames bear it out;
- a renamed recording: in frame after frame the targets lie on the other's flight path, and the grain is shared;
- a recording cut in two: one part begins where the other ends, with the target in place and the grain shared;
- the very same frame among the unlabelled ones that make up a labelled frame's past.

Augmentation and cameras mounted upside down flip a picture, so all but the name are also looked for in flipped frames.

The thresholds lie between what re-encoding does to a frame and how neighbouring clips differ, in Halmstad `train`.

Very heavy compression can hide a renamed recording. Anti-UAV410's own `train` and `val` hold cuts of the same videos,
so expect them to be refused. Put its sequences into one folder, and use `data split --by site`: a sequence's site is
its name without the last `_N` or `_N-M`.
"""

import copy
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise

import numpy as np

from pitviper.arrays import Boxes, Floats
from pitviper.boxes import sizes_wh
from pitviper.data.checks.past_frames import past_frames
from pitviper.data.checks.similarity import (
    THUMBNAIL_LENGTH,
    Likeness,
    compare,
    flipped_boxes,
    flipped_thumbnails,
    nearest,
    overlap,
    thumbnail,
    unit_boxes,
)
from pitviper.data.dataset import Dataset
from pitviper.data.names import SEQUENCE_INFERRED, is_distinctive
from pitviper.data.notes import listed
from pitviper.errors import InputError
from pitviper.progress import Progress, Silent
from pitviper.tonemap import tone_map

#: Thumbnails of one view correlate at least this much, and those of a frame and its copy the second.
SAME_VIEW, _COPY_VIEW = 0.8, 0.98
_CANDIDATES = 8
#: Bounds on a copy's `Likeness`, which JPEG down to quality 50 and rescaling keep to.
_COPY_GRAIN, _COPY_PEAK, _COPY_TARGET = 0.3, 0.35, 0.13
#: Re-encoding can wash out a faint target. Boxes that agree this well then stand in for it.
_COPY_IOU = 0.8
#: Two distances between frames are alike if the smaller is this share of the larger.
_ALIKE_RATIO = 0.85
#: Frames of one recording share this much grain; those of two recordings of one view mostly do not.
_RECORDING_GRAIN = 0.8
_SAME_PLACE_IOU = 0.3
_PATH_STEPS = 9
#: A renamed recording must match in this many frames, and in this share of the shorter side's.
_LEAST_FRAMES, _LEAST_SHARE = 3, 0.5
#: Less detail than this is only the steps of a smooth gradient, which says nothing of where a frame is from.
_BLANK_LEVELS = 0.15
#: A target moves less than this many times its size between neighbouring frames.
_REACH = 3.0
_NEIGHBOURING_FRAMES = 5
#: A frame's axes: left to right, top to bottom, and both, which is a half turn.
_FLIPS = ((1,), (0,), (0, 1))


@dataclass(frozen=True)
class Leak:
    """A frame of each side, by index, and what they share."""

    real: int
    val: int
    same_frame: bool


class Fingerprints:
    """What one pass over a dataset's pixels keeps of each frame: 3 kB, whatever its size."""

    def __init__(self, dataset: Dataset, progress: Progress | None = None) -> None:
        self.dataset, self.samples = dataset, dataset.samples
        self.thumbnails: Floats = np.empty((len(dataset), THUMBNAIL_LENGTH), np.float32)
        self.digests: list[bytes] = []
        with (progress or Silent()).bar(f"compare frames of {dataset.name}", len(dataset)) as advance:
            for index in range(len(dataset)):
                # Counts are compared as they are, which finds any linear stretch of them; the digest finds our own.
                pixels = dataset.pixels(index)
                self.thumbnails[index] = thumbnail(pixels)
                self.digests.append(hashlib.sha256(tone_map(pixels).tobytes()).digest())
                advance(1)
        self.boxes = [unit_boxes(sample) for sample in self.samples]
        self._paths: dict[int, Boxes] = {}
        self.pixels = lru_cache(maxsize=4)(dataset.pixels)
        #: The recording of each frame: its sequence, or else the first frame of its run of frames of one view.
        self.recordings: list[str | int] = []
        start = 0
        for index, sample in enumerate(self.samples):
            if index and (self.samples[index - 1].sequence or not self.follows(index)):
                start = index
            self.recordings.append(sample.sequence or start)

    def flipped(self, axes: tuple[int, ...]) -> "Fingerprints":
        """Those of the same frames flipped, without another pass over the pixels, and so without digests."""
        flipped = copy.copy(self)
        flipped.thumbnails = flipped_thumbnails(self.thumbnails, axes)
        flipped.boxes = [flipped_boxes(boxes, axes) for boxes in self.boxes]
        flipped.digests, flipped._paths = [b""] * len(self.digests), {}
        flipped.pixels = lru_cache(maxsize=1)(lambda index: np.flip(self.pixels(index), axes))
        return flipped

    def follows(self, index: int) -> bool:
        """Whether a frame has the view of the one before it, or a target near one of its targets."""
        return self.thumbnails[index] @ self.thumbnails[index - 1] >= SAME_VIEW or self.target_follows(index)

    def path_around(self, index: int) -> Boxes:
        """Where the frame's targets are, and where they pass on their way from the frame before and to the next."""
        if index not in self._paths:
            here, path = self.boxes[index], [self.boxes[index]]
            for other in (index - 1, index + 1):
                in_recording = 0 <= other < len(self.boxes) and self.recordings[other] == self.recordings[index]
                if in_recording and len(here) and len(there := self.boxes[other]):
                    closest = there[np.abs(here[:, None] - there).sum(axis=2).argmin(axis=1)]
                    path.append(np.linspace(here, closest, _PATH_STEPS).reshape(-1, 4))
            self._paths[index] = np.concatenate(path).astype(np.float32)
        return self._paths[index]

    def target_follows(self, index: int) -> bool:
        return overlap(self.boxes[index], self.boxes[index - 1], _REACH) > 0


class LeakFinder:
    """Finds leaks between frames of two datasets, or between two parts of one."""

    def __init__(self, real: Fingerprints, val: Fingerprints) -> None:
        self._real, self._val = real, val
        self._likeness = lru_cache(maxsize=None)(self._compare)

    def between(self, real: Sequence[int], val: Sequence[int]) -> list[Leak]:
        copies: dict[int, Leak] = {}
        recordings = list(self._shared_names(real, val))
        for axes in ((), *_FLIPS):
            finder = LeakFinder(self._real, self._val.flipped(axes)) if axes else self
            for leak in finder._by_pixels(real, val):
                if leak.same_frame:
                    copies.setdefault(leak.val, leak)
                else:
                    recordings.append(leak)
        # One pair is enough to name a recording, and none is needed where it has a frame in common.
        leaks = list(copies.values())
        named = {(self._real.recordings[leak.real], self._val.recordings[leak.val]) for leak in leaks}
        for leak in recordings:
            if (pair := (self._real.recordings[leak.real], self._val.recordings[leak.val])) not in named:
                named.add(pair)
                leaks.append(leak)
        return leaks

    def _by_pixels(self, real: Sequence[int], val: Sequence[int]) -> list[Leak]:
        identical = {self._real.digests[index]: index for index in real}
        ranks, scores = nearest(self._val.thumbnails[val], self._real.thumbnails[real], _CANDIDATES)
        leaks = []
        alike: dict[int, list[int]] = {}
        for index, row, row_scores in zip(val, ranks, scores, strict=True):
            alike[index] = [real[rank] for rank, score in zip(row, row_scores, strict=True) if score >= SAME_VIEW]
            twin = identical.get(self._val.digests[index])
            if twin is not None and (len(self._val.boxes[index]) or self._has_detail(twin, index)):
                leaks.append(Leak(twin, index, same_frame=True))
            elif row_scores[0] >= _COPY_VIEW and (original := self._copy_among(alike[index], index)) is not None:
                leaks.append(Leak(original, index, same_frame=True))
        return [*leaks, *self._renamed_recordings(real, val, alike), *self._cut_recordings(real, val, alike)]

    def _compare(self, real: int, val: int) -> Likeness:
        boxes = np.concatenate([self._real.boxes[real], self._val.boxes[val]])
        return compare(self._val.pixels(val), self._real.pixels(real), boxes)

    def _has_detail(self, real: int, val: int) -> bool:
        return self._likeness(real, val).detail_levels > _BLANK_LEVELS

    def _overlap(self, real: int, val: int, grown: float = 1) -> float:
        return overlap(self._real.boxes[real], self._val.boxes[val], grown)

    def _on_path(self, real: int, boxes_unit: Boxes) -> bool:
        return overlap(self._real.path_around(real), boxes_unit) >= _SAME_PLACE_IOU

    def _copy_among(self, alike: list[int], val: int) -> int | None:
        # The labels may differ or be missing, so the most alike is tried whatever its boxes.
        in_place = [real for real in alike[1:] if self._overlap(real, val) >= _SAME_PLACE_IOU]
        for real in [alike[0], *in_place[:1]]:
            likeness = self._likeness(real, val)
            same_targets = likeness.target_difference <= _COPY_TARGET or self._overlap(real, val) >= _COPY_IOU
            if likeness.grain < _COPY_GRAIN or not same_targets:
                continue
            ours = self._real.digests[real]
            rival = next((other for other in alike if self._real.digests[other] != ours), None)
            if len(self._real.boxes[real]) or len(self._val.boxes[val]):
                if likeness.peak_difference <= _COPY_PEAK and not self._has_own_noise(real, rival, val):
                    return real
            elif likeness.grain >= _RECORDING_GRAIN and self._has_detail(real, val):
                # With no target to go by, a copy must be far closer than the view's next frame is.
                bound = 1 if rival is None else self._likeness(rival, val).background_difference
                if likeness.background_difference <= bound / 2:
                    return real
        return None

    def _has_own_noise(self, real: int, rival: int | None, val: int) -> bool:
        """Whether `val` is just another exposure of the view: all three are as far from one another.

        In enough frames from a fixed camera, two have a drone in the same place by chance.
        """
        if rival is None:
            return False
        apart = self._likeness(real, val).background_difference
        if apart <= _ALIKE_RATIO * self._likeness(rival, val).background_difference:
            return False
        boxes = np.concatenate([self._real.boxes[real], self._real.boxes[rival]])
        return (
            compare(self._real.pixels(real), self._real.pixels(rival), boxes).background_difference
            > _ALIKE_RATIO * apart
        )

    def _shared_names(self, real: Sequence[int], val: Sequence[int]) -> Iterator[Leak]:
        real_frames, val_frames = _by_recording(self._real, real), _by_recording(self._val, val)
        for name, ours in val_frames.items():
            if isinstance(name, int) or not (theirs := real_frames.get(name)):
                continue
            gap, real_index, val_index = self._closest_in_time(theirs, ours)
            samples = self._real.samples[real_index], self._val.samples[val_index]
            is_stated = not any(sample.meta.get(SEQUENCE_INFERRED) for sample in samples)
            same_view = abs(self._real.thumbnails[real_index] @ self._val.thumbnails[val_index]) >= SAME_VIEW
            if is_distinctive(name, is_stated):
                # Frames with one number and different views are of two recordings, whatever these are called.
                shared = gap != 0 or same_view or is_stated
            elif gap == 0:
                # Were these one recording, they would be the same frame, and found as such.
                shared = False
            else:
                same_grain = same_view and self._likeness(real_index, val_index).grain >= _RECORDING_GRAIN
                continues = (
                    gap is not None and gap <= _NEIGHBOURING_FRAMES and self._overlap(real_index, val_index, _REACH) > 0
                )
                shared = (same_grain or continues) if is_stated else (same_grain and continues)
            if shared:
                yield Leak(real_index, val_index, same_frame=False)

    def _closest_in_time(self, real: list[int], val: list[int]) -> tuple[int | None, int, int]:
        """How many frames lie between the closest two of the two sides, and which they are."""
        timeline = sorted(
            (frame, side, index)
            for side, (prints, indices) in enumerate([(self._real, real), (self._val, val)])
            for index in indices
            if (frame := prints.samples[index].frame) is not None
        )
        pairs = [
            (later[0] - earlier[0], *((earlier[2], later[2]) if later[1] else (later[2], earlier[2])))
            for earlier, later in pairwise(timeline)
            if earlier[1] != later[1]
        ]
        return min(pairs) if pairs else (None, real[-1], val[0])

    def _renamed_recordings(
        self, real: Sequence[int], val: Sequence[int], alike: dict[int, list[int]]
    ) -> Iterator[Leak]:
        real_frames = _by_recording(self._real, real)
        for ours in _by_recording(self._val, val).values():
            # For each recording of the other side, the frames here that have a target where one of its frames does.
            matches: dict[str | int, dict[int, int]] = defaultdict(dict)
            for index in ours:
                for other in alike[index]:
                    if self._on_path(other, self._val.boxes[index]):
                        matches[self._real.recordings[other]].setdefault(index, other)
            for recording, pairs in matches.items():
                needed = max(_LEAST_FRAMES, _LEAST_SHARE * min(len(ours), len(real_frames[recording])))
                if len(pairs) < needed or 3 * self._chance_matches(ours, alike) > len(pairs):
                    continue
                # Aircraft follow one approach day after day. The grain changes at a video's key frames, so two will do.
                shared = (pair for pair in pairs.items() if self._likeness(*pair[::-1]).grain >= _RECORDING_GRAIN)
                if len(examples := list(islice(shared, 2))) == 2:
                    yield Leak(*examples[0][::-1], same_frame=False)

    def _cut_recordings(self, real: Sequence[int], val: Sequence[int], alike: dict[int, list[int]]) -> Iterator[Leak]:
        theirs, ours = (
            [frames for frames in _by_recording(*side).values() if len(frames) >= _LEAST_FRAMES]
            for side in ((self._real, real), (self._val, val))
        )
        for their_end, our_end in ((-1, 0), (0, -1)):
            ends = {frames[their_end] for frames in theirs}
            for index in (frames[our_end] for frames in ours):
                for other in alike[index]:
                    in_place = other in ends and self._overlap(other, index) >= _SAME_PLACE_IOU
                    if in_place and self._likeness(other, index).grain >= _RECORDING_GRAIN:
                        yield Leak(other, index, same_frame=False)

    def _chance_matches(self, val: list[int], alike: dict[int, list[int]]) -> int:
        """How many frames would match with their targets moved aside: in a busy sky, many."""
        counts = []
        for direction in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            moved = {i: self._val.boxes[i] + np.tile(2 * sizes_wh(self._val.boxes[i]) * direction, 2) for i in val}
            counts.append(sum(any(self._on_path(other, moved[i]) for other in alike[i]) for i in val))
        # Two opposite directions may follow the flight path, so the higher two are not chance.
        return sorted(counts)[1]


def refuse_leaks(real: Dataset, val: Dataset, progress: Progress | None = None) -> None:
    """Raise an InputError that names the pairs, if the two share a frame or a recording."""
    prints = Fingerprints(real, progress), Fingerprints(val, progress)
    if not (leaks := LeakFinder(*prints).between(range(len(real)), range(len(val))) or _shared_pasts(*prints)):
        return
    frames, recordings = [], []
    for leak in leaks:
        ours, theirs = real.samples[leak.real], val.samples[leak.val]
        if leak.same_frame:
            frames.append(f"{ours.name} = {theirs.name}")
        else:
            names = " / ".join(dict.fromkeys(sample.sequence for sample in (ours, theirs) if sample.sequence))
            recordings.append(f"{ours.name} and {theirs.name}" + (f" of {names}" if names else ""))
    shared = [
        f"{len(pairs):,} {noun}{'s' * (len(pairs) > 1)} ({listed(pairs, 10)})"
        for noun, pairs in (("frame", frames), ("recording", recordings))
        if pairs
    ]
    raise InputError(
        f"{real.location} and {val.location} share {' and '.join(shared)}, and this leak would inflate the scores; "
        "keep each recording on one side, as `pitviper data split` does, or leave out --val"
    )


def _shared_pasts(real: Fingerprints, val: Fingerprints) -> list[Leak]:
    """A pair for each two recordings in which an unlabelled past frame is the very same as a frame of the other."""
    real_past, val_past = _past_digests(real.dataset), _past_digests(val.dataset)
    theirs = {digest: index for index, digest in enumerate(real.digests)} | real_past
    pairs = [(theirs[digest], index) for digest, index in val_past.items() if digest in theirs]
    pairs += [(real_past[digest], index) for index, digest in enumerate(val.digests) if digest in real_past]
    by_recordings = {(real.recordings[ours], val.recordings[other]): (ours, other) for ours, other in pairs}
    return [Leak(*pair, same_frame=False) for pair in by_recordings.values()]


def _past_digests(dataset: Dataset) -> dict[bytes, int]:
    """Without blank frames, such as a shutter's, which any two recordings may share."""
    return {
        hashlib.sha256(frame.tobytes()).digest(): index
        for index, frame in past_frames(dataset)
        if compare(frame, frame, np.zeros((0, 4))).detail_levels > _BLANK_LEVELS
    }


def _by_recording(prints: Fingerprints, indices: Sequence[int]) -> dict[str | int, list[int]]:
    frames = defaultdict(list)
    for index in indices:
        frames[prints.recordings[index]].append(index)
    return frames
