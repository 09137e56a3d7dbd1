"""Dividing real data into what is learnt from, what a model is chosen on, and what only reports."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pitviper.data import DRONE, Dataset
from pitviper.data.checks.splitting import evenly_spaced, split_by_sequence
from pitviper.data.clip_labels import CLIP_LABEL, EMPTY
from pitviper.data.footage import clip_label, footage_of, within, word_of
from pitviper.data.recordings import Recording
from pitviper.data.selection import Selection
from pitviper.errors import InputError
from pitviper.progress import Progress
from pitviper.rng import rng_for
from pitviper.scoring.flights import SHORTEST_FLIGHT_S
from pitviper.specs.tracks import FrameRange

#: Footage of up to this many frames is compared frame by frame. Of more, a recording is known by a few of its frames.
_MOST_COMPARED_FRAMES = 3000
_FRAMES_PER_COMPARED, _LEAST_COMPARED = 40, 8
#: Fewer recordings of one word cannot spare one for the choice.
_LEAST_DEALT = 3
#: A recording without a drone can be cut in two if it is this long.
_LEAST_CUT_S = 20.0


@dataclass(frozen=True)
class Part:
    """Some frames of a dataset."""

    dataset: Dataset
    #: In rising order.
    indices: Sequence[int]
    #: Those of them that can be tracked.
    footage: Sequence[Recording]

    @classmethod
    def whole(cls, dataset: Dataset) -> Self:
        footage = [recording for recording in footage_of(dataset) if _is_known_footage(dataset, recording)]
        return cls(dataset, range(len(dataset)), footage)

    def divided(self, taken: Iterable[int]) -> tuple["Part", "Part"]:
        """The rest, and these frames."""
        chosen = set(taken)
        sides = [index for index in self.indices if index not in chosen], sorted(chosen)
        rest, other = (Part(self.dataset, side, within(self.footage, side)) for side in sides)
        return rest, other

    @cached_property
    def words(self) -> list[str]:
        """What each recording holds."""
        return [word_of(self.dataset, recording) for recording in self.footage]

    @cached_property
    def clip_labels(self) -> list[str]:
        """Of the recordings that have no boxes."""
        return [label for recording in self.footage if (label := clip_label(self.dataset, recording))]

    @cached_property
    def boxed(self) -> list[int]:
        """The frames in which every target has a box, but for empty clips."""
        samples, labelled = self.dataset.samples, self.dataset.labelled
        return [
            index
            for index in (self.indices if labelled else ())
            if (label := samples[index].meta.get(CLIP_LABEL)) is None or (label == EMPTY and index not in self._filmed)
        ]

    @cached_property
    def with_drones(self) -> list[int]:
        return [index for index in self.boxed if DRONE in self.dataset.samples[index].labels]

    @cached_property
    def without_drones(self) -> list[int]:
        return [index for index in self.boxed if DRONE not in self.dataset.samples[index].labels]

    @cached_property
    def _filmed(self) -> set[int]:
        return {index for recording in self.footage for index in recording.indices}

    @property
    def ranges(self) -> tuple[FrameRange, ...]:
        """Its footage, for a job that is given the whole dataset."""
        indices = np.array(sorted(self._filmed))
        runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
        return tuple(FrameRange(first=int(run[0]), last=int(run[-1])) for run in runs)

    def thinned(self, indices: Sequence[int], most_filmed: int) -> list[int]:
        """Of these frames, all stills and no more than so many of footage, where neighbours are nearly alike."""
        filmed = [index for index in indices if index in self._filmed]
        kept = {filmed[place] for place in evenly_spaced(len(filmed), most_filmed)}
        return [index for index in indices if index in kept or index not in self._filmed]

    def compared_indices(self) -> list[int]:
        """The frames by which leaks are looked for. A recording's ends are among them, to find one that was cut."""
        if len(self._filmed) <= _MOST_COMPARED_FRAMES:
            return list(self.indices)
        kept: set[int] = set()
        for recording in self.footage:
            indices = recording.indices
            count = max(_LEAST_COMPARED, min(len(indices), _MOST_COMPARED_FRAMES) // _FRAMES_PER_COMPARED)
            kept.update(indices[place] for place in np.linspace(0, len(indices) - 1, count).round().astype(int))
        return [index for index in self.indices if index in kept or index not in self._filmed]

    def compared(self) -> Dataset:
        indices = self.compared_indices()
        return self.dataset if len(indices) == len(self.dataset) else Selection(self.dataset, indices)


def hold_out_val(real: Part, share: float, seed: int, progress: Progress, *, may_cut: bool) -> tuple[Part, Part]:
    """What is left, and about this share of the boxed frames and of each word's clips, with no leak between the two."""
    groups: dict[str | None, set[int]] = defaultdict(set, {None: set(real.boxed)})
    for recording in real.footage:
        groups[clip_label(real.dataset, recording)].update(recording.indices)
    compared, taken = real.compared_indices(), set[int]()
    for label, group in groups.items():
        if not (indices := [index for index in compared if index in group]):
            continue
        is_whole = len(indices) == len(real.dataset)
        recordings = [recording for recording in real.footage if recording.indices[0] in group]
        try:
            frames = real.dataset if is_whole else Selection(real.dataset, indices)
            held_out = {indices[place] for place in split_by_sequence(frames, share, seed, progress)[1]}
        except InputError:
            # Boxes are drawn for a score. Clips may be all that there is of their kind, and are then learnt from.
            if label is None and real.with_drones:
                raise
            held_out = set()
            if may_cut and label != DRONE:
                taken.update(_last_parts(recordings, share))
        taken |= held_out
        taken.update(index for part in recordings if part.indices[0] in held_out for index in part.indices)
    return real.divided(taken)


def hold_out_choice(usable: Part, share: float, seed: int, *, may_cut: bool) -> tuple[Part, Part]:
    """What is left, and about this share of each word's recordings."""
    by_word = defaultdict(list)
    for place in rng_for(seed, "recordings to choose on").permutation(len(usable.footage)).tolist():
        by_word[usable.words[place]].append(usable.footage[place])
    taken: list[int] = []
    for word, recordings in by_word.items() if share else ():
        if len(recordings) >= _LEAST_DEALT:
            count = min(max(1, round(share * len(recordings))), len(recordings) - 1)
            taken += (index for recording in recordings[:count] for index in recording.indices)
        elif may_cut and word != DRONE:
            taken += _last_parts(recordings, share)
    return usable.divided(taken)


def _last_parts(recordings: Iterable[Recording], share: float) -> list[int]:
    """The end of each long recording. Nothing flies in it that could be learnt by heart from its beginning."""
    long_ones = (recording.indices for recording in recordings if _duration_s(recording) >= _LEAST_CUT_S)
    return [index for indices in long_ones for index in indices[max(1, round((1 - share) * len(indices))) :]]


def _is_known_footage(dataset: Dataset, recording: Recording) -> bool:
    """Unrelated stills are numbered too, so numbers make footage only in a folder that is named as a clip's is."""
    has_times = dataset.times_s[recording.indices[0]] is not None
    is_known = clip_label(dataset, recording) is not None or (dataset.labelled and has_times)
    return is_known and _duration_s(recording) >= SHORTEST_FLIGHT_S


def _duration_s(recording: Recording) -> float:
    return recording.frames[-1][0].time_s - recording.frames[0][0].time_s
