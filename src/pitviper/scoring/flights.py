"""One recording as its operator saw it: which flights raised an alarm, and which alarms were for nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

import numpy as np

from pitviper.arrays import Array, Boxes
from pitviper.boxes import centres_xy
from pitviper.data.dataset import DRONE, Sample
from pitviper.data.timeline import ASSUMED_RATE_HZ
from pitviper.detections import Detections
from pitviper.scoring.linking import target_ids

SHORTEST_FLIGHT_S = 2.0
#: A label's box is widened by this much on each side.
MARGIN_PX = 3.0
#: Containers round their times to milliseconds.
_ROUNDING_S = 2e-3
_SENSITIVITY_STEPS = 20
#: The points of the sensitivity curve.
SENSITIVITIES = tuple(step / _SENSITIVITY_STEPS for step in range(_SENSITIVITY_STEPS + 1))


class TrackedFrame(NamedTuple):
    """What the tracker reported in one frame, beside the frame's labels."""

    time_s: float
    reported: Detections
    track_ids: Sequence[int]
    #: None where nobody labelled the frame, so that nothing reported in it is right or wrong.
    sample: Sample | None
    #: As `Tracked` has them.
    least_sensitivities: Sequence[float] = ()

    @property
    def drone_from(self) -> Sequence[float]:
        """For each track, the least sensitivity that makes it a drone. Without a classifier, none changes a label."""
        return self.least_sensitivities or [0.0 if label == DRONE else math.inf for label in self.reported.labels]


class Onset(TypedDict):
    """From this sensitivity on, a flight alarms no later than this."""

    sensitivity: float
    delay_s: float | None


class Flight(TypedDict):
    """A labelled drone track of `SHORTEST_FLIGHT_S` or more."""

    started_s: float
    #: The labelled frames in which the drone is visible, and those in which it is marked as ignored.
    frames: int
    ignored_frames: int
    alarmed: bool
    #: From its first visible frame to the alarm; None without an alarm, or without boxes.
    delay_s: float | None
    #: Of `frames`: with a reported drone on it, and with a track of any label. None without boxes.
    frame_share: float | None
    tracked_share: float | None
    #: Whether a track of any label lay on it or, without boxes, was in its clip; and the one that did so most.
    tracked: bool
    track_id: int | None
    #: Earliest first, and so by falling sensitivity.
    onsets: list[Onset]


class FalseTrack(TypedDict):
    """A track that was reported as a drone, and never lay on one."""

    started_s: float
    #: The labelled class that it lay on; None for a stray track.
    on: str | None
    track_id: int


class RecordingScore(TypedDict):
    name: str
    #: The time in which a false alarm would have been known for one.
    judged_s: float
    has_drone: bool
    flights: list[Flight]
    false_tracks: list[FalseTrack]
    #: For each track that never lay on a drone, the sensitivity from which it is a false alarm, if there is one.
    false_from: list[float]


@dataclass
class _Sightings:
    """Of one labelled drone, with an entry for each frame that labels it."""

    times_s: list[float] = field(default_factory=list)
    is_visible: list[bool] = field(default_factory=list)
    is_alarmed: list[bool] = field(default_factory=list)
    is_tracked: list[bool] = field(default_factory=list)
    least_sensitivities: list[float] = field(default_factory=list)
    track_frames: Counter[int] = field(default_factory=Counter)


def lies_on(boxes_xyxy: Boxes, labels_xyxy: Boxes, margin_px: float = MARGIN_PX) -> Array:
    """bool [boxes, labels]: whether the box has its centre within the label's, widened by the margin."""
    centres = centres_xy(boxes_xyxy)[:, None]
    return ((centres >= labels_xyxy[:, :2] - margin_px) & (centres <= labels_xyxy[:, 2:] + margin_px)).all(axis=2)


def score_recording(name: str, frames: Sequence[TrackedFrame]) -> RecordingScore:
    """Score the frames of one recording, which come in order of time. A labelled frame without boxes is empty.

    Example:
        >>> frames = []
        >>> for index, sample in enumerate(video.samples):
        ...     tracked = pipeline.process(video.pixels(index), sample.time_s).tracked
        ...     frames.append(TrackedFrame(sample.time_s, tracked.detections, tracked.track_ids, sample))
        >>> summarise_alarms([score_recording("pier", frames)])["flights_alarmed"]
    """
    step_s = _usual_step_s([frame.time_s for frame in frames])
    labelled = [(frame, *frame.sample.with_ignored()) for frame in frames if frame.sample is not None]
    times_s = [frame.time_s for frame, _, _ in labelled]
    all_ids = target_ids([sample for _, sample, _ in labelled], times_s)
    drones: dict[int, _Sightings] = defaultdict(_Sightings)
    #: For each track that was ever a drone: when it first was, and the classes that it lay on under any label.
    started_s: dict[int, float] = {}
    lain_on: dict[int, set[str]] = defaultdict(set)
    drone_from: dict[int, float] = defaultdict(lambda: math.inf)
    for (frame, sample, is_ignored), ids in zip(labelled, all_ids, strict=True):
        is_on = lies_on(frame.reported.boxes_xyxy, sample.boxes_xyxy)
        is_drone = np.array([label == DRONE for label in frame.reported.labels], bool)
        for row, track_id in enumerate(frame.track_ids):
            lain_on[track_id].update(sample.labels[box] for box in np.flatnonzero(is_on[row]))
            drone_from[track_id] = min(drone_from[track_id], frame.drone_from[row])
            if is_drone[row]:
                started_s.setdefault(track_id, frame.time_s)
        for box, label in enumerate(sample.labels):
            if label == DRONE:
                sightings = drones[ids[box]]
                sightings.times_s.append(frame.time_s)
                sightings.is_visible.append(not is_ignored[box])
                sightings.is_alarmed.append(bool(is_on[is_drone, box].any()))
                sightings.is_tracked.append(bool(is_on[:, box].any()))
                rows = np.flatnonzero(is_on[:, box]).tolist()
                sightings.least_sensitivities.append(min((frame.drone_from[row] for row in rows), default=math.inf))
                sightings.track_frames.update(frame.track_ids[row] for row in rows)
    return {
        "name": name,
        "judged_s": len(labelled) * step_s,
        "has_drone": bool(drones),
        "flights": [_flight(sightings) for sightings in drones.values() if _is_flight(sightings, step_s)],
        "false_tracks": [
            {"started_s": time_s, "on": min(lain_on[track_id], default=None), "track_id": track_id}
            for track_id, time_s in started_s.items()
            if DRONE not in lain_on[track_id]
        ],
        "false_from": sorted(
            _next_point(least)
            for track_id, least in drone_from.items()
            if least <= 1 and DRONE not in lain_on[track_id]
        ),
    }


def score_drone_clip(name: str, frames: Sequence[TrackedFrame]) -> RecordingScore:
    """Score a recording that is known to hold a drone, but not where. It is one flight, which any drone alarms."""
    track_frames = Counter(track_id for frame in frames for track_id in frame.track_ids)
    least = min((least for frame in frames for least in frame.drone_from), default=math.inf)
    flight: Flight = {
        "started_s": frames[0].time_s,
        "frames": len(frames),
        "ignored_frames": 0,
        "alarmed": any(DRONE in frame.reported.labels for frame in frames),
        "delay_s": None,
        "frame_share": None,
        "tracked_share": None,
        "tracked": bool(track_frames),
        "track_id": _commonest(track_frames),
        "onsets": [{"sensitivity": _next_point(least), "delay_s": None}] if least <= 1 else [],
    }
    return {"name": name, "judged_s": 0.0, "has_drone": True, "flights": [flight], "false_tracks": [], "false_from": []}


def _next_point(sensitivity: float) -> float:
    """The first point of the curve at which something has happened that takes this sensitivity."""
    return next(point for point in SENSITIVITIES if point >= sensitivity)


def _commonest(track_frames: Counter[int]) -> int | None:
    return max(track_frames, key=track_frames.__getitem__, default=None)


def _usual_step_s(times_s: Sequence[float]) -> float:
    """The mean time between frames, without the pauses of a recorder that stopped and went on."""
    steps_s = np.diff(times_s)
    if not (steps_s > 0).any():
        return 1 / ASSUMED_RATE_HZ
    return float(steps_s[steps_s <= 10 * np.median(steps_s[steps_s > 0])].mean())


def _is_flight(sightings: _Sightings, step_s: float) -> bool:
    duration_s = sightings.times_s[-1] - sightings.times_s[0] + step_s
    return any(sightings.is_visible) and duration_s >= SHORTEST_FLIGHT_S - _ROUNDING_S


def _flight(sightings: _Sightings) -> Flight:
    times_s, is_visible, is_alarmed = map(np.array, (sightings.times_s, sightings.is_visible, sightings.is_alarmed))
    started_s = float(times_s[is_visible][0])
    return {
        "started_s": started_s,
        "frames": int(is_visible.sum()),
        "ignored_frames": int((~is_visible).sum()),
        "alarmed": bool(is_alarmed.any()),
        "delay_s": max(float(times_s[is_alarmed][0]) - started_s, 0.0) if is_alarmed.any() else None,
        "frame_share": float(is_alarmed[is_visible].mean()),
        "tracked_share": float(np.array(sightings.is_tracked)[is_visible].mean()),
        "tracked": any(sightings.is_tracked),
        "track_id": _commonest(sightings.track_frames),
        "onsets": _onsets(sightings, started_s),
    }


def _onsets(sightings: _Sightings, started_s: float) -> list[Onset]:
    onsets: list[Onset] = []
    for time_s, least in zip(sightings.times_s, sightings.least_sensitivities, strict=True):
        if least <= 1 and (not onsets or _next_point(least) < onsets[-1]["sensitivity"]):
            onsets.append({"sensitivity": _next_point(least), "delay_s": max(time_s - started_s, 0.0)})
    return onsets
