"""What a model would have done with the alarms and tracks that operators have reviewed.

`promote` sends the clips of the newest 50 real and 50 false alarms through the whole pipeline, and other reviewed
tracks through the classifier, at the default sensitivity. A clip is compressed, and lacks what came before it, so a
borderline case may go either way.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pitviper.boxes import centres_xy
from pitviper.data import DRONE
from pitviper.data.reviews import reviewed_tracklets
from pitviper.data.sources import read_source
from pitviper.errors import InputError
from pitviper.history import Entry, History, is_state_folder
from pitviper.history.database import clip_path, holding_clips
from pitviper.identification import load_classifier
from pitviper.identification.replay import replay
from pitviper.model import ModelCard
from pitviper.pipeline import Pipeline
from pitviper.progress import Progress
from pitviper.runtime import Detector
from pitviper.specs.tracking import TrackSpec

#: Of the real alarms and of the false ones. Each takes about as long as its clip.
MOST_CLIPS = 50
_ENTRY_ID = re.compile(r"[0-9a-f]{16}")
#: A drone is an alarm's own target if it lies within this of a box that was stored within this time.
_REACH_PX, _REACH_S = 8, 0.5
#: What each group is, and what it means that the model calls one of them a drone.
_WORDING = {
    "drone_alarms": "alarms that were drones: it would raise",
    "false_alarms": "false alarms: it would repeat",
    "missed_drones": "tracks of drones that raised no alarm: it would alarm on",
    "other_tracks": "other reviewed tracks: it would alarm on",
}


@dataclass
class SecondOpinion:
    #: By group, whether the model would alarm on each of its recordings.
    groups: dict[str, list[tuple[str, bool]]] = field(default_factory=lambda: {group: [] for group in _WORDING})
    #: Entries that were left out: those that the model learnt from, and those that could not be tried.
    learnt_from: int = 0
    untried: int = 0

    @property
    def lost_drones(self) -> list[str]:
        return [recording for recording, would_alarm in self.groups["drone_alarms"] if not would_alarm]

    def to_json(self) -> dict[str, Any]:
        counts = {
            group: {"reviewed": len(tried), "would_alarm": sum(would_alarm for _, would_alarm in tried)}
            for group, tried in self.groups.items()
        }
        return {**counts, "lost_drones": self.lost_drones, "learnt_from": self.learnt_from, "untried": self.untried}

    def describe(self) -> list[str]:
        counts = self.to_json()
        lines = [
            f"{wording} {counts[group]['would_alarm']} of {counts[group]['reviewed']}"
            for group, wording in _WORDING.items()
            if self.groups[group]
        ] or ["no reviewed alarm or track is new to this model, so the history says nothing of it"]
        lines += [f"it would have missed the drone of {recording}" for recording in self.lost_drones]
        if self.learnt_from:
            lines.append(f"left out, as it learnt from them: {self.learnt_from}")
        if self.untried:
            lines.append(
                f"left out, as they lack a clip or a tracklet, or are past the newest {MOST_CLIPS}: {self.untried}"
            )
        return lines


def second_opinion(model: Path, state: Path, progress: Progress) -> SecondOpinion:
    """At the default sensitivity. Alarms' clips go through the whole pipeline, and tracks through the classifier."""
    if not is_state_folder(state):
        raise InputError(f"{state}: holds no history; give the folder that `pitviper serve` names when it starts")
    history, detector, opinion = History(state), Detector(model), SecondOpinion()
    with holding_clips(state):
        reviewed, learnt_ids = history.reviewed(), _learnt_ids(detector.card)
        new = [entry for entry in reviewed if entry.recording.rpartition("/")[2] not in learnt_ids]
        _try_alarms(opinion, detector, history, [entry for entry in new if entry.kind == "alarm"], progress)
    _try_tracks(opinion, model, state, {entry.recording for entry in new if entry.kind == "track"})
    opinion.learnt_from = len(reviewed) - len(new)
    opinion.untried = max(0, len(new) - sum(map(len, opinion.groups.values())))
    return opinion


def _learnt_ids(card: ModelCard) -> set[str]:
    """A run may have copied a clip under another name, but that still has the alarm's id."""
    return set(_ENTRY_ID.findall(" ".join(card.classifier.recordings))) if card.classifier else set()


def _try_alarms(
    opinion: SecondOpinion, detector: Detector, history: History, alarms: list[Entry], progress: Progress
) -> None:
    filmed = [alarm for alarm in alarms if alarm.ended_s is not None and clip_path(history.folder, alarm.id).is_file()]
    real = [alarm for alarm in filmed if alarm.verdict == DRONE][-MOST_CLIPS:]
    false = [alarm for alarm in filmed if alarm.verdict != DRONE][-MOST_CLIPS:]
    if not (real or false):
        return
    with progress.bar("try the reviewed alarms", len(real) + len(false)) as advance:
        for group, chosen in (("drone_alarms", real), ("false_alarms", false)):
            for alarm in chosen:
                try:
                    opinion.groups[group].append((alarm.recording, _would_alarm(detector, history, alarm)))
                except InputError as error:
                    progress.say(f"left out: {error}")
                advance(1)


def _would_alarm(detector: Detector, history: History, alarm: Entry) -> bool:
    """Only the alarm's own targets count, since the clip also shows what lay in zones to ignore."""
    path = np.array([row for track in history.tracks_of(alarm) for row in track["path"]]).reshape(-1, 5)
    pipeline = Pipeline(detector, track=TrackSpec())
    for frame in read_source(clip_path(history.folder, alarm.id)):
        time_s = frame.time_s or 0.0
        drones_xy = centres_xy(pipeline.process(frame.pixels, time_s).detections.of(DRONE).boxes_xyxy)[:, None]
        boxes_xyxy = path[np.abs(path[:, 0] - time_s) <= _REACH_S, 1:]
        is_inside = (boxes_xyxy[:, :2] - _REACH_PX <= drones_xy) & (drones_xy <= boxes_xyxy[:, 2:] + _REACH_PX)
        if is_inside.all(axis=2).any():
            return True
    return False


def _try_tracks(opinion: SecondOpinion, model: Path, state: Path, recordings: set[str]) -> None:
    if not recordings or (classifier := load_classifier(model)) is None:
        return
    for track in reviewed_tracklets(state):
        if track.recording in recordings:
            would_alarm = replay(classifier, track.tracklet)[-1].least_sensitivity <= TrackSpec().sensitivity
            group = "missed_drones" if track.labels == (DRONE,) else "other_tracks"
            opinion.groups[group].append((track.recording, would_alarm))
