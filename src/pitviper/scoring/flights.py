"""One recording as its operator saw it: which flights raised an alarm, and which alarms were for nothing."""

from collections import defaultdict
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


class TrackedFrame(NamedTuple):
    """What the tracker reported in one frame, beside the frame's labels."""

    time_s: float
    reported: Detections
    track_ids: Sequence[int]
    #: None where nobody labelled the frame, so that nothing reported in it is right or wrong.
    sample: Sample | None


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


class FalseTrack(TypedDict):
    """A track that was reported as a drone, and never lay on one."""

    started_s: float
    #: The labelled class that it lay on; None for a stray track.
    on: str | None


class RecordingScore(TypedDict):
    name: str
    #: The time in which a false alarm would have been known for one.
    judged_s: float
    has_drone: bool
    flights: list[Flight]
    false_tracks: list[FalseTrack]


@dataclass
class _Sightings:
    """Of one labelled drone, with an entry for each frame that labels it."""

    times_s: list[float] = field(default_factory=list)
    is_visible: list[bool] = field(default_factory=list)
    is_alarmed: list[bool] = field(default_factory=list)
    is_tracked: list[bool] = field(default_factory=list)


def lies_on(boxes_xyxy: Boxes, labels_xyxy: Boxes) -> Array:
    """bool [boxes, labels]: whether the box has its centre within the label's, widened by `MARGIN_PX`."""
    centres = centres_xy(boxes_xyxy)[:, None]
    return ((centres >= labels_xyxy[:, :2] - MARGIN_PX) & (centres <= labels_xyxy[:, 2:] + MARGIN_PX)).all(axis=2)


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
    for (frame, sample, is_ignored), ids in zip(labelled, all_ids, strict=True):
        is_on = lies_on(frame.reported.boxes_xyxy, sample.boxes_xyxy)
        is_drone = np.array([label == DRONE for label in frame.reported.labels], bool)
        for row, track_id in enumerate(frame.track_ids):
            lain_on[track_id].update(sample.labels[box] for box in np.flatnonzero(is_on[row]))
            if is_drone[row]:
                started_s.setdefault(track_id, frame.time_s)
        for box, label in enumerate(sample.labels):
            if label == DRONE:
                sightings = drones[ids[box]]
                sightings.times_s.append(frame.time_s)
                sightings.is_visible.append(not is_ignored[box])
                sightings.is_alarmed.append(bool(is_on[is_drone, box].any()))
                sightings.is_tracked.append(bool(is_on[:, box].any()))
    return {
        "name": name,
        "judged_s": len(labelled) * step_s,
        "has_drone": bool(drones),
        "flights": [_flight(sightings) for sightings in drones.values() if _is_flight(sightings, step_s)],
        "false_tracks": [
            {"started_s": time_s, "on": min(lain_on[track_id], default=None)}
            for track_id, time_s in started_s.items()
            if DRONE not in lain_on[track_id]
        ],
    }


def score_drone_clip(name: str, frames: Sequence[TrackedFrame]) -> RecordingScore:
    """Score a recording that is known to hold a drone, but not where. It is one flight, which any drone alarms."""
    flight: Flight = {
        "started_s": frames[0].time_s,
        "frames": len(frames),
        "ignored_frames": 0,
        "alarmed": any(DRONE in frame.reported.labels for frame in frames),
        "delay_s": None,
        "frame_share": None,
        "tracked_share": None,
    }
    return {"name": name, "judged_s": 0.0, "has_drone": True, "flights": [flight], "false_tracks": []}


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
    }
