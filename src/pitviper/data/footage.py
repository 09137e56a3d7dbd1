"""The recordings that can be tracked and of which it is known what they hold, and a bounded choice among them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, zip_longest

from pitviper.conditioning.clock import LONG_STEP_S
from pitviper.data.clip_labels import CLIP_LABEL, CLIP_LABELS, EMPTY, label_of_folders
from pitviper.data.dataset import DRONE, Dataset
from pitviper.data.notes import listed
from pitviper.data.recordings import Recording, numbered_recordings, recordings_of
from pitviper.errors import InputError
from pitviper.rng import rng_for

#: Half a minute of most cameras. A track's class is settled long before.
STRETCH_FRAMES = 900
_LEAST_KEPT_SHARE = 0.75


def footage_of(dataset: Dataset) -> list[Recording]:
    """Its recordings that have frames enough to follow a target through."""
    recordings = (*recordings_of(dataset), *numbered_recordings(dataset))
    return [recording for recording in recordings if len(recording.frames) > 1 and not _is_stills(recording)]


def known_footage(dataset: Dataset) -> tuple[list[Recording], list[str]]:
    """The footage of which it is known what it holds, and notes on it and on the rest."""
    if not (footage := footage_of(dataset)):
        raise InputError(
            f"{dataset.location}: holds stills, and tracking needs each frame of a recording; "
            "give the videos, or leave out --track"
        )
    known = [recording for recording in footage if dataset.labelled or clip_label(dataset, recording)]
    if not known:
        folders = ", ".join(f"{label}/" for label in CLIP_LABELS)
        raise InputError(
            f"{dataset.location}: nothing says what its footage holds; label it, sort it into folders ({folders}), "
            "or add --unlabelled empty if it shows no drone"
        )
    notes = []
    if left_out := sorted(set(range(len(dataset))).difference(*(recording.indices for recording in known))):
        first = dataset.samples[left_out[0]].name
        notes.append(f"frames left out, as they are stills or have no labels: {len(left_out):,} (first: {first})")
    if drone_clips := [recording.name for recording in known if clip_label(dataset, recording) == DRONE]:
        notes.append(
            f"a drone clip without boxes is one flight, which any drone track alarms: {listed(drone_clips, 3)}"
        )
    if thinned := [recording.name for recording in known if _kept_share(dataset, recording) < _LEAST_KEPT_SHARE]:
        notes.append(f"many frames are missing, so the whole video would be tracked differently: {listed(thinned, 3)}")
    return known, notes


def clip_label(dataset: Dataset, recording: Recording) -> str | None:
    """The word that a recording has in place of boxes.

    A copy that was stored without labels still has its folders in its frames' names.
    """
    sample = dataset.samples[recording.indices[0]]
    return sample.meta.get(CLIP_LABEL) if dataset.labelled else label_of_folders(sample.name.split("/")[:-1])


def word_of(dataset: Dataset, recording: Recording) -> str:
    """Its clip label, or the one that its boxes come to: a drone before all else, then the commonest class."""
    if label := clip_label(dataset, recording):
        return label
    labels = [label for index in recording.indices for label in dataset.samples[index].with_ignored()[0].labels]
    return DRONE if DRONE in labels else max(sorted(set(labels)), key=labels.count, default=EMPTY)


def within(recordings: Iterable[Recording], indices: Iterable[int]) -> list[Recording]:
    """Each recording that has some of these frames: whole if it has no others, or from their first to their last."""
    wanted, parts = set(indices), []
    for recording in recordings:
        places = [place for place, (_, index) in enumerate(recording.frames) if index in wanted]
        if len(places) == len(recording.indices):
            parts.append(recording)
        elif places:
            parts.append(_part(recording, places[0], places[-1] + 1))
    return parts


def bounded(dataset: Dataset, recordings: Sequence[Recording], most_frames: int) -> list[Recording]:
    """The recordings if they have no more frames than that, or else stretches of them, with a turn for each word.

    A drone clip without boxes is never cut, since the drone may be in any part of it. Each word keeps at least
    one stretch, even if that takes more frames.
    """
    if sum(len(recording.frames) for recording in recordings) <= most_frames:
        return list(recordings)
    stretches: list[Recording] = []
    for recording in recordings:
        is_drone_clip = clip_label(dataset, recording) == DRONE
        stretches += [recording] if is_drone_clip else _stretches(recording, min(STRETCH_FRAMES, most_frames))
    queues = defaultdict(list)
    for place in rng_for(0, "stretches to track").permutation(len(stretches)).tolist():
        queues[word_of(dataset, stretches[place]), clip_label(dataset, stretches[place])].append(place)
    # Drones have as many turns as all else together.
    drones = _in_turns(queue for (word, _), queue in queues.items() if word == DRONE)
    others = _in_turns(queue for (word, _), queue in queues.items() if word != DRONE)
    firsts, chosen, room = {queue[0] for queue in queues.values()}, [], most_frames
    for place in _in_turns([drones, others]):
        if place in firsts or len(stretches[place].frames) <= room:
            chosen.append(place)
            room -= len(stretches[place].frames)
    return [stretches[place] for place in sorted(chosen)]


def _in_turns(queues: Iterable[Sequence[int]]) -> list[int]:
    return [place for turn in zip_longest(*queues) for place in turn if place is not None]


def _stretches(recording: Recording, most_frames: int) -> list[Recording]:
    frames = len(recording.frames)
    count = math.ceil(frames / most_frames)
    if count == 1:
        return [recording]
    edges = [number * frames // count for number in range(count + 1)]
    parts = (_part(recording, start, stop) for start, stop in pairwise(edges))
    return [part for part in parts if part.indices]


def _part(recording: Recording, start: int, stop: int) -> Recording:
    return Recording(recording.name, recording.frames[start:stop])


def _kept_share(dataset: Dataset, recording: Recording) -> float:
    """Of the frames that the numbers of its first and last labelled ones say it had."""
    indices = recording.indices
    first, last = dataset.samples[indices[0]].frame, dataset.samples[indices[-1]].frame
    return 1 if first is None or last is None else len(recording.frames) / (abs(last - first) + 1)


def _is_stills(recording: Recording) -> bool:
    """Whether it has too few frames for its length to follow anything through, as after `data import --count`."""
    duration_s = recording.frames[-1][0].time_s - recording.frames[0][0].time_s
    return duration_s > LONG_STEP_S * (len(recording.frames) - 1)
