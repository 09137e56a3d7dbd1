"""A dataset's frames by recording and in order of time, and which unlabelled ones its labelled frames need."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from pitviper.data.dataset import Dataset
from pitviper.data.timeline import ASSUMED_RATE_HZ, SAME_TIME_S, Moment, are_successive, nearest_earlier
from pitviper.motion import PAST_AGES_S

#: In a thinned copy, a frame that is kept anyway serves as a past if it is within this share of the wanted age.
_AGE_SLACK = 0.25


@dataclass(frozen=True)
class Recording:
    name: str
    #: By time: each frame's moment, and its index in the dataset or None if it is no sample.
    frames: list[tuple[Moment, int | None]]

    @property
    def indices(self) -> list[int]:
        return [index for _, index in self.frames if index is not None]

    def thinned(self, *, loosely: bool = False) -> "Recording":
        """With only the samples and their pasts. `loosely` lets neighbours share more of these."""
        timeline = [moment for moment, _ in self.frames]
        samples = [moment for moment, index in self.frames if index is not None]
        kept, kept_times_s = set(samples), [moment.time_s for moment in samples]
        for sample in samples:
            # Each past is a median, so no frame may stand for two ages.
            used_s: set[float] = set()
            for age_s in PAST_AGES_S:
                wanted_s = sample.time_s - age_s
                at_hand_s = _within(kept_times_s, wanted_s, _AGE_SLACK * age_s) - used_s if loosely else set()
                if at_hand_s:
                    used_s.add(min(sorted(at_hand_s), key=lambda time_s: abs(time_s - wanted_s)))
                    continue
                for earlier in set(nearest_earlier(timeline, sample.time_s, [age_s])) - kept:
                    kept.add(earlier)
                    used_s.add(earlier.time_s)
                    insort(kept_times_s, earlier.time_s)
        return Recording(self.name, [(moment, index) for moment, index in self.frames if moment in kept])


def recordings_of(dataset: Dataset, indices: Iterable[int] | None = None) -> Iterator[Recording]:
    """The recordings of these frames, by default of all, each up to the last of them. Stills are in none."""
    by_timeline: dict[int, list[tuple[float, int]]] = defaultdict(list)
    for index in range(len(dataset)) if indices is None else indices:
        if (time_s := dataset.times_s[index]) is not None:
            # Two videos may have one name, but never one timeline.
            by_timeline[id(dataset.timeline(index))].append((time_s, index))
    for samples in by_timeline.values():
        samples.sort()
        timeline, frames, place = dataset.timeline(samples[0][1]), list[tuple[Moment, int | None]](), 0
        for time_s, index in samples:
            while place < len(timeline) and timeline[place].time_s <= time_s + SAME_TIME_S:
                if timeline[place].time_s < time_s - SAME_TIME_S:
                    frames.append((timeline[place], None))
                place += 1
            frames.append((_moment(dataset, index, time_s), index))
        yield Recording(str(dataset.samples[samples[0][1]].sequence), frames)


def numbered_recordings(dataset: Dataset) -> Iterator[Recording]:
    """The stills that their numbers would make footage of, for a user who says that they are."""
    by_sequence: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, sample in enumerate(dataset.samples):
        if dataset.times_s[index] is None and sample.frame is not None:
            by_sequence[sample.sequence or dataset.name].append((sample.frame, index))
    for name, numbered in by_sequence.items():
        if are_successive([number for number, _ in numbered]):
            numbered.sort()
            times_s = ((number - numbered[0][0]) / ASSUMED_RATE_HZ for number, _ in numbered)
            indices = (index for _, index in numbered)
            pairs = zip(indices, times_s, strict=True)
            yield Recording(name, [(_moment(dataset, index, time_s), index) for index, time_s in pairs])


def past_to_keep(dataset: Dataset, indices: Sequence[int] | None = None) -> dict[int, list[Moment]]:
    """The unlabelled frames that a copy of these frames needs, each once, by the first of `indices` after it.

    A copy of the whole dataset gives the very pasts that it does, and with `unlabelled="footage"` the very tracks.
    """
    is_whole = indices is None or len(set(indices)) == len(dataset)
    keeps_all = is_whole and dataset.options.unlabelled == "footage"
    past: dict[int, list[Moment]] = {}
    for recording in recordings_of(dataset, indices):
        waiting: list[Moment] = []
        for moment, index in (recording if keeps_all else recording.thinned(loosely=not is_whole)).frames:
            if index is None:
                waiting.append(moment)
            elif waiting:
                past[index], waiting = waiting, []
    return past


def _moment(dataset: Dataset, index: int, time_s: float) -> Moment:
    return Moment(time_s, partial(dataset.pixels, index), partial(dataset.pixel_digest, index))


def _within(sorted_times_s: list[float], time_s: float, slack_s: float) -> set[float]:
    start, stop = bisect_left(sorted_times_s, time_s - slack_s), bisect_left(sorted_times_s, time_s + slack_s)
    return set(sorted_times_s[start:stop])
