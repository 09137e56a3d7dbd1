"""What each track of a recording may be: by the boxes that it lies on, or else by the one word for the recording.

A track that lies on boxes of one class in half of its labelled frames has that class, and one that lies near no drone's
box is no drone. In a sorted clip, the likeliest target and the other pieces of its flight take the clip's word. Any
other track in a clip without a drone is no drone. The rest are unknown, and teach nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from pitviper.data.dataset import DRONE
from pitviper.scoring.flights import TrackedFrame, lies_on
from pitviper.tracklets import NO_DRONE, TRACK_CLASSES

Labels = tuple[str, ...]

#: A track is of the class that it lies on in this share of its frames with boxes.
_LEAST_SHARE_ON = 0.5
#: A track this near to a drone's box may be a part of that drone.
_NEAR_PX = 12.0
#: A longer track is no likelier to be the target, or a lamp would always win.
_CONVINCING_S = 4.0
#: What a track that the model takes for a drone at no sensitivity still weighs, where a sure drone weighs one more.
_UNLIKELY_WEIGHT = 0.25
#: Before or after the likeliest track, one with this share of its weight is the same target, lost and found again.
_FRAGMENT_SHARE = 0.5


@dataclass
class Sighting:
    """All that one recording shows of one track."""

    times_s: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    least_sensitivity: float = 1.0
    #: Whether someone has said what any of its frames holds.
    is_vouched_for: bool = False
    #: Its frames whose boxes may be used, and in how many of them it lay on each class, and near a drone.
    boxed_frames: int = 0
    lain_on: Counter[str] = field(default_factory=Counter)
    frames_near_drone: int = 0

    def overlaps(self, other: "Sighting") -> bool:
        return self.times_s[0] <= other.times_s[-1] and other.times_s[0] <= self.times_s[-1]


def label_tracks(frames: Sequence[TrackedFrame], are_boxed: Sequence[bool], word: str) -> dict[int, Labels]:
    """The classes that each track may be, by its id. Where nothing is known, that is all of them.

    Args:
        frames: Of one recording, in order of time.
        are_boxed: For each, whether its sample has a box on every target, and may be used.
        word: What the recording holds. `drone` means at least one drone, and maybe birds too. Any other means none.
    """
    sightings = _sightings(frames, are_boxed)
    labels = {track_id: _by_boxes(sighting) for track_id, sighting in sightings.items() if sighting.boxed_frames}
    rest = {
        track_id: sighting
        for track_id, sighting in sightings.items()
        if track_id not in labels and sighting.is_vouched_for
    }
    labels |= dict.fromkeys(rest, TRACK_CLASSES if word == DRONE else NO_DRONE)
    if word in TRACK_CLASSES:
        known = [track_id for track_id, classes in labels.items() if classes == (word,)]
        labels |= dict.fromkeys(_targets(sightings, rest.keys(), known, word), (word,))
    return {track_id: labels.get(track_id, TRACK_CLASSES) for track_id in sightings}


def _sightings(frames: Sequence[TrackedFrame], are_boxed: Sequence[bool]) -> dict[int, Sighting]:
    sightings: dict[int, Sighting] = defaultdict(Sighting)
    for frame, is_boxed in zip(frames, are_boxed, strict=True):
        for row, (track_id, least) in enumerate(zip(frame.track_ids, frame.drone_from, strict=True)):
            sighting = sightings[track_id]
            sighting.times_s.append(frame.time_s)
            sighting.scores.append(float(frame.reported.scores[row]))
            sighting.least_sensitivity = min(sighting.least_sensitivity, least)
            sighting.is_vouched_for |= frame.sample is not None
            if is_boxed and frame.sample is not None:
                sample, box = frame.sample.with_ignored()[0], frame.reported.boxes_xyxy[row : row + 1]
                is_on = lies_on(box, sample.boxes_xyxy)[0]
                sighting.boxed_frames += 1
                sighting.lain_on.update({label for label, on in zip(sample.labels, is_on, strict=True) if on})
                sighting.frames_near_drone += bool(lies_on(box, sample.boxes_of(DRONE), _NEAR_PX).any())
    return sightings


def _by_boxes(sighting: Sighting) -> Labels:
    least_frames = _LEAST_SHARE_ON * sighting.boxed_frames
    if sighting.lain_on[DRONE] >= least_frames:
        return (DRONE,)
    if sighting.lain_on[DRONE] or sighting.frames_near_drone >= least_frames:
        return TRACK_CLASSES
    # Few people box every bird, so a track on no box need not be clutter.
    return next(((name,) for name in NO_DRONE if sighting.lain_on[name] >= least_frames), NO_DRONE)


def _targets(
    sightings: Mapping[int, Sighting], open_ids: Collection[int], known_ids: Sequence[int], word: str
) -> list[int]:
    """Those of the open tracks that are what the word names: the likeliest, and its other fragments."""
    weights = {track_id: _weight(sightings[track_id], word) for track_id in (*open_ids, *known_ids)}
    taken = list(known_ids)
    for track_id in sorted(open_ids, key=lambda track_id: -weights[track_id]):
        is_strong = weights[track_id] >= _FRAGMENT_SHARE * max((weights[other] for other in taken), default=0)
        if is_strong and not any(sightings[track_id].overlaps(sightings[other]) for other in taken):
            taken.append(track_id)
    return taken[len(known_ids) :]


def _weight(sighting: Sighting, word: str) -> float:
    """How likely it is the target that was filmed: a steady, strong track and, for a drone, one that looks like it."""
    duration_s = min(sighting.times_s[-1] - sighting.times_s[0], _CONVINCING_S)
    likeness = _UNLIKELY_WEIGHT + 1 - sighting.least_sensitivity if word == DRONE else 1
    return duration_s * fmean(sighting.scores) * likeness
