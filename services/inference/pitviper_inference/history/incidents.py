"""From one camera's tracks to the entries of a history: which tracks are an alarm, and which a flock."""

import math
import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from pitviper.conditioning import Conditioned
from pitviper.data import DRONE, UNIDENTIFIED
from pitviper.history.entries import Entry, Kind
from pitviper.specs.serve import DEFAULT_JOIN_S
from pitviper.specs.tracking import Zone
from pitviper.tracking import Tracked, TrackEvent
from pitviper.tracking.zones import in_zones

Box = tuple[float, ...]

#: A track joins a flock that began within this time, if it appears within this share of the frame's width of a member.
_FLOCK_S, _FLOCK_REACH = 10.0, 0.2
#: A further drone ends an alarm of this age and raises its own. Behind a lasting false one it would get no clip.
_OLD_ALARM_S = 240.0


class AlarmRules(NamedTuple):
    #: An alarm ends once no drone has been seen for this long.
    join_s: float = DEFAULT_JOIN_S
    #: If there are any, a drone raises an alarm only once it has been in one.
    alarm_zones: tuple[Zone, ...] = ()


class Setting(NamedTuple):
    """How a frame was seen."""

    size_wh: tuple[int, int]
    region_xyxy: tuple[int, ...]
    model: str

    @classmethod
    def of(cls, view: Conditioned, model: str) -> Self:
        return cls(view.size_wh, tuple(map(int, view.region)), model)


@dataclass(eq=False)
class Followed:
    """An alarm or a track that goes on, and its target as it was last seen."""

    entry: Entry
    seen_s: float
    track_id: int
    label: str
    score: float
    box_xyxy: Box

    def see(self, time_s: float, track_id: int, label: str, score: float, box_xyxy: Box) -> None:
        self.seen_s, self.track_id, self.label, self.score, self.box_xyxy = time_s, track_id, label, score, box_xyxy
        self.entry.seen_s = round(self.entry.started_s + time_s - self.entry.clock_s, 3)


class Change(NamedTuple):
    #: A track is updated when it gets another label or joins an alarm, and an alarm when a track joins it.
    event: Literal["started", "updated", "ended"]
    followed: Followed


def random_id(kind: Kind, time_s: float, box_xyxy: Box) -> str:
    return secrets.token_hex(8)


class Incidents:
    """Of one camera or recording. Times are on its own clock, which never goes back."""

    def __init__(
        self, source: str, file: str | None = None, new_id: Callable[[Kind, float, Box], str] = random_id
    ) -> None:
        self._source, self._file, self._new_id = source, file, new_id
        self.alarm: Followed | None = None
        self.tracks: dict[int, Followed] = {}
        self._flock_starts_s: dict[int, float] = {}
        self._setting = Setting((0, 0), (0, 0, 0, 0), "")

    @property
    def has_unidentified(self) -> bool:
        return any(track.label == UNIDENTIFIED for track in self.tracks.values())

    def see(self, tracked: Tracked, time_s: float, setting: Setting, rules: AlarmRules) -> list[Change]:
        """Take the next frame's tracks."""
        # An entry's boxes, picture and clip are all of one size.
        changes = self.finish() if setting.size_wh != self._setting.size_wh else []
        self._setting = setting
        changes += self.end_tracks(tracked.events, still_seen=tracked.track_ids)
        if self.alarm and not self._drones() and time_s - self.alarm.seen_s > rules.join_s:
            changes += self.end_alarm()
        if self.alarm and time_s - self.alarm.entry.clock_s > _OLD_ALARM_S and self._has_further_drone(tracked, rules):
            changes += self.end_alarm()
        found = tracked.detections
        rows = zip(tracked.track_ids, found.labels, found.scores.tolist(), found.boxes_xyxy.tolist(), strict=True)
        for track_id, label, score, box_xyxy in rows:
            changes += self._see_track(track_id, time_s, label, round(score, 3), _rounded(box_xyxy), rules)
        if self.alarm and (seen := [track for track in self._drones() if track.seen_s == time_s]):
            strongest = max(seen, key=lambda track: track.score)
            self.alarm.see(time_s, strongest.track_id, DRONE, strongest.score, strongest.box_xyxy)
        return changes

    def end_tracks(self, events: Iterable[TrackEvent], still_seen: Iterable[int] = ()) -> list[Change]:
        """A track that only changes its label ends and starts again, and is still seen."""
        ended = {event.track_id for event in events if event.kind == "ended"}.difference(still_seen)
        return [self._end_track(track_id) for track_id in sorted(ended & self.tracks.keys())]

    def end_alarm(self) -> list[Change]:
        """A track of it that is still in view goes on as a new entry."""
        if (alarm := self.alarm) is None:
            return []
        members = [track_id for track_id, track in self.tracks.items() if track.entry.alarm]
        self.alarm, alarm.entry.ended_s = None, alarm.entry.seen_s
        return [*map(self._end_track, members), Change("ended", alarm)]

    def finish(self) -> list[Change]:
        return [*map(self._end_track, list(self.tracks)), *self.end_alarm()]

    def _drones(self) -> list[Followed]:
        return [track for track in self.tracks.values() if track.entry.alarm and track.label == DRONE]

    def _has_further_drone(self, tracked: Tracked, rules: AlarmRules) -> bool:
        member_ids = {track_id for track_id, track in self.tracks.items() if track.entry.alarm}
        rows = zip(tracked.track_ids, tracked.detections.labels, tracked.detections.boxes_xyxy.tolist(), strict=True)
        return any(
            label == DRONE and track_id not in member_ids and self._may_alarm(_rounded(box_xyxy), rules.alarm_zones)
            for track_id, label, box_xyxy in rows
        )

    def _end_track(self, track_id: int) -> Change:
        track = self.tracks.pop(track_id)
        del self._flock_starts_s[track_id]
        track.entry.ended_s = track.entry.seen_s
        return Change("ended", track)

    def _see_track(
        self, track_id: int, time_s: float, label: str, score: float, box_xyxy: Box, rules: AlarmRules
    ) -> list[Change]:
        changes = []
        if (track := self.tracks.get(track_id)) is None:
            track = self._begin("track", time_s, track_id, label, score, box_xyxy)
            track.entry.flock, self._flock_starts_s[track_id] = self._flock_of(track)
            self.tracks[track_id] = track
            changes.append(Change("started", track))
        track.see(time_s, track_id, label, score, box_xyxy)
        if track.entry.alarm:
            return changes
        is_alarming = label == DRONE and self._may_alarm(box_xyxy, rules.alarm_zones)
        if not changes and (is_alarming or label != track.entry.label):
            changes.append(Change("updated", track))
        track.entry.label = label
        if is_alarming:
            is_new = self.alarm is None
            self.alarm = self.alarm or self._begin("alarm", time_s, track_id, label, score, box_xyxy)
            self.alarm.entry.track_count += 1
            track.entry.alarm = self.alarm.entry.id
            changes.append(Change("started" if is_new else "updated", self.alarm))
        return changes

    def _may_alarm(self, box_xyxy: Box, zones: tuple[Zone, ...]) -> bool:
        return not zones or bool(in_zones(np.array([box_xyxy]), zones, self._setting.size_wh)[0])

    def _flock_of(self, new: Followed) -> tuple[str | None, float]:
        """The flock's id, and when it began."""
        for track_id, track in self.tracks.items():
            is_near = math.dist(track.box_xyxy[:2], new.box_xyxy[:2]) <= _FLOCK_REACH * self._setting.size_wh[0]
            if is_near and new.seen_s - self._flock_starts_s[track_id] <= _FLOCK_S:
                return track.entry.flock, self._flock_starts_s[track_id]
        return new.entry.id, new.seen_s

    def _begin(self, kind: Kind, time_s: float, track_id: int, label: str, score: float, box_xyxy: Box) -> Followed:
        now_s = round(time.time(), 3)
        entry = Entry(
            id=self._new_id(kind, time_s, box_xyxy),
            kind=kind,
            source=self._source,
            started_s=now_s,
            seen_s=now_s,
            clock_s=time_s,
            label=label,
            score=score,
            box_xyxy=box_xyxy,
            file=self._file,
            track_id=track_id,
            **self._setting._asdict(),
        )
        return Followed(entry, time_s, track_id, label, score, box_xyxy)


def _rounded(box_xyxy: Iterable[float]) -> Box:
    return tuple(round(value, 1) for value in box_xyxy)
