"""What is stored of one camera's alarms and tracks, and when: rows, pictures, paths, tracklets and clips."""

import json
import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import cv2

from pitviper.arrays import Frame
from pitviper.history.database import clip_path
from pitviper.history.entries import OBSERVED_COLUMNS, Attachment, Entry
from pitviper.specs.serve import HistorySpec
from pitviper.tracking import Tracked
from pitviper.tracklets import TRACK_CLASSES, LabelledTracklet, TrackletRecorder
from pitviper.tracklets.files import tracks_to_bytes
from pitviper_inference.history.clips import LONGEST_CLIP_S, PRE_ROLL_S, Clip, PreRoll
from pitviper_inference.history.incidents import Change, Followed, Incidents
from pitviper_inference.history.writer import Worth, Write

#: Lower qualities blur targets of a few pixels.
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 85)
#: A picture is replaced at most this often, and only by one that is this much better.
_PICTURE_STEP_S, _BETTER = 1.0, 1.1
_PATH_STEP_S = 0.095
#: A clip pauses this long after a drone was last seen. If another joins, it goes on from the pre-roll.
_TAIL_S = 2.0
#: What goes on is stored again after the first of these, and a track ever more rarely, up to the second.
_CHECKPOINT_S, _LONGEST_CHECKPOINT_S = 2.0, 30.0
#: A tracklet holds a track's latest frames. Those that raised an alarm teach most, so it is left alone after this.
_TELLING_S = 10.0
#: Of the history's size. Clips that are being written cannot make room.
_CLIP_SHARE = 0.05

_STORE_ENTRY = (
    f"INSERT INTO entries ({', '.join(OBSERVED_COLUMNS)}) VALUES (:{', :'.join(OBSERVED_COLUMNS)}) "
    f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = :{name}' for name in OBSERVED_COLUMNS[1:])}, "
    # A drone that joins what was called a false alarm must be looked at again.
    "verdict = iif(:track_count > track_count AND verdict != 'drone' AND file IS NULL, NULL, verdict)"
)
#: Its entry may have been dropped while the disk was full, and nothing would ever remove an attachment without one.
_ATTACH = "INSERT OR REPLACE INTO attachments SELECT id, :name, :data FROM entries WHERE id = :entry"


def entry_write(entry: Entry) -> Write:
    row = entry.to_row()
    if entry.file is not None:
        # Nobody ends the entries of a `detect` that was killed, so they are stored as ended so far.
        row["ended_s"] = entry.seen_s
    return Write(_STORE_ENTRY, row, Worth.ALARM if _is_of_alarm(entry) else Worth.TRACK)


@dataclass(eq=False)
class _Kept:
    """What has been gathered of an entry that goes on."""

    checkpoint_s: float
    picture_merit: float = 0.0
    #: When it joined its alarm.
    alarmed_s: float = math.inf
    path: deque[tuple[float, ...]] = field(default_factory=deque)
    tracklet: TrackletRecorder | None = None


class Recorder:
    """Follows `incidents`. `put` takes each write, and its owner commits them."""

    def __init__(
        self,
        incidents: Incidents,
        put: Callable[[Hashable, Write], None],
        folder: Path,
        spec: HistorySpec,
        is_live: bool,
    ) -> None:
        self._incidents, self._put, self._folder, self._spec, self._is_live = incidents, put, folder, spec, is_live
        self._kept: dict[str, _Kept] = {}
        self._pre_roll = PreRoll()
        self._pictures_due_s = -math.inf
        #: Of the open alarm, or else of the last.
        self.clip: Clip | None = None

    def see(self, changes: Iterable[Change], tracked: Tracked, time_s: float, frame: Frame) -> bool:
        """Take a frame, after `incidents` has, with the changes that it gave. Returns whether it became a picture."""
        self._pre_roll.add(time_s, frame)
        changed_ids = self._apply(changes)
        seen, alarm = [self._incidents.tracks[track_id] for track_id in tracked.track_ids], self._incidents.alarm
        for track, tracklet in zip(seen, tracked.recorders, strict=False):
            self._kept[track.entry.id].tracklet = tracklet
        for track in seen:
            _extend_path(self._kept[track.entry.id].path, track)
        if alarm and alarm.seen_s == time_s:
            seen.append(alarm)
        is_pictured = self._take_pictures(seen, time_s, frame)
        for followed in seen:
            kept = self._kept[followed.entry.id]
            if followed.entry.id in changed_ids or time_s >= kept.checkpoint_s:
                self._store(followed, kept)
        if alarm and self.clip and time_s - alarm.seen_s <= _TAIL_S:
            self._film(self.clip, time_s, frame)
        return is_pictured

    def end(self, changes: Iterable[Change]) -> None:
        """Take what has ended without a frame."""
        self._apply(changes)

    def _apply(self, changes: Iterable[Change]) -> set[str]:
        """Returns the ids of what has started or was updated."""
        changed = set()
        for event, followed in changes:
            entry = followed.entry
            if event == "ended":
                self._store(followed, self._kept.pop(entry.id))
                if entry.kind == "alarm" and self.clip:
                    self.clip.close()
                continue
            changed.add(entry.id)
            if event == "started":
                self._kept[entry.id] = _Kept(checkpoint_s=entry.clock_s)
                if entry.kind == "alarm":
                    self._begin_clip(entry)
        return changed

    def _take_pictures(self, seen: list[Followed], time_s: float, frame: Frame) -> bool:
        if is_due := time_s >= self._pictures_due_s:
            self._pictures_due_s = time_s + _PICTURE_STEP_S
        jpeg, is_pictured = cache(partial(_jpeg, frame)), False
        for followed in seen:
            entry, kept = followed.entry, self._kept[followed.entry.id]
            if not kept.picture_merit or (is_due and _merit(followed) > _BETTER * kept.picture_merit):
                kept.picture_merit, is_pictured = _merit(followed), True
                entry.track_id, entry.score, entry.box_xyxy = followed.track_id, followed.score, followed.box_xyxy
                self._put(entry.id, entry_write(entry))
                self._attach(entry, "picture", jpeg, frame.nbytes)
        return is_pictured

    def _begin_clip(self, alarm: Entry) -> None:
        start_s = self._pre_roll.frames[0][0] if self._pre_roll.frames else alarm.clock_s
        alarm.clip_lead_s = round(alarm.clock_s - start_s, 3)
        max_bytes = _CLIP_SHARE * self._spec.max_mb * 1e6
        self.clip = Clip(clip_path(self._folder, alarm.id), start_s, max_bytes, self._is_live)

    def _film(self, clip: Clip, time_s: float, frame: Frame) -> None:
        for earlier_s, earlier in self._pre_roll.frames:
            if earlier_s > clip.latest_s:
                clip.add(earlier_s, earlier)
        clip.add(time_s, frame)

    def _store(self, followed: Followed, kept: _Kept) -> None:
        entry = followed.entry
        self._put(entry.id, entry_write(entry))
        if entry.kind == "alarm":
            kept.checkpoint_s = followed.seen_s + _CHECKPOINT_S
            return
        age_s = followed.seen_s - entry.clock_s
        kept.checkpoint_s = followed.seen_s + min(max(age_s, _CHECKPOINT_S), _LONGEST_CHECKPOINT_S)
        if entry.alarm:
            kept.alarmed_s = min(kept.alarmed_s, followed.seen_s)
            self._attach(entry, "path", partial(_json_bytes, list(kept.path)), 200 * len(kept.path))
        if kept.tracklet and followed.seen_s <= kept.alarmed_s + _TELLING_S:
            # Its class is left open, since the verdict is kept with the entry.
            tracklet = LabelledTracklet(kept.tracklet.tracklet(), TRACK_CLASSES)
            self._attach(entry, "tracklet", partial(tracks_to_bytes, [tracklet]), tracklet.tracklet.patches.nbytes)

    def _attach(self, entry: Entry, name: Attachment, data: Callable[[], bytes], held_bytes: int) -> None:
        worth = Worth.ALARM_ATTACHMENT if _is_of_alarm(entry) else Worth.TRACK_ATTACHMENT
        values = {"entry": entry.id, "name": name, "data": data}
        self._put((entry.id, name), Write(_ATTACH, values, worth, held_bytes))


def _is_of_alarm(entry: Entry) -> bool:
    return entry.kind == "alarm" or entry.alarm is not None


def _merit(followed: Followed) -> float:
    """A sure target makes a good picture, and so does a near one. It is above 0."""
    x0, y0, x1, y1 = followed.box_xyxy
    return max(followed.score, 0.01) * math.sqrt(max(x1 - x0, y1 - y0, 1))


def _extend_path(path: deque[tuple[float, ...]], track: Followed) -> None:
    """A path is wanted only for as long as a clip can show it."""
    if path and track.seen_s - path[-1][0] < _PATH_STEP_S:
        return
    if not path or track.seen_s - path[0][0] <= LONGEST_CLIP_S or not track.entry.alarm:
        path.append((round(track.seen_s, 3), *track.box_xyxy))
    while not track.entry.alarm and track.seen_s - path[0][0] > PRE_ROLL_S:
        path.popleft()


def _jpeg(frame: Frame) -> bytes:
    return cv2.imencode(".jpg", frame, _JPEG)[1].tobytes()


def _json_bytes(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
