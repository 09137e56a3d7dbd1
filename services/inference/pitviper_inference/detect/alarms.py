"""The alarms in recorded footage, and `detect`'s --state."""

import hashlib
from contextlib import closing
from dataclasses import dataclass

from pitviper.conditioning.clock import FrameClock
from pitviper.errors import PitviperError
from pitviper.history.database import given_state_folder, open_for_writing, reporting
from pitviper.history.entries import Entry, Kind
from pitviper.specs.serve import HistorySpec
from pitviper_inference.detect.detecting import FrameResult
from pitviper_inference.history.incidents import AlarmRules, Box, Change, Incidents, Setting
from pitviper_inference.history.recorder import Recorder
from pitviper_inference.history.writer import HistoryWriter, Write

_RENUMBER = "UPDATE entries SET track_id = :track_id WHERE id = :id"


@dataclass(frozen=True, eq=False)
class _Recording:
    sequence: str
    clock: FrameClock
    incidents: Incidents
    recorder: Recorder | None


class RecordedAlarms:
    """Takes frames, one recording after another. With a `state` folder, it adds to the history there."""

    def __init__(self, model: str, join_s: float, state: str | None) -> None:
        self._model, self._rules = model, AlarmRules(join_s)
        self.alarms: list[Entry] = []
        #: Of each alarm and track that has ended, by its entry's id.
        self.track_ids: dict[str, int] = {}
        #: Why some of the history could not be written.
        self.failure: PitviperError | None = None
        self._recording: _Recording | None = None
        self._writer = None
        if state:
            folder = given_state_folder(state)
            folder.mkdir(0o700, parents=True, exist_ok=True)
            with reporting(folder), closing(open_for_writing(folder)):
                # The limits of the history are the service's to know, so nothing is removed from here.
                self._writer = HistoryWriter(folder, retention=None)

    def add(self, result: FrameResult) -> None:
        if result.tracked is None:
            return
        if self._recording is None or self._recording.sequence != result.origin.sequence:
            self._end_recording()
            self._recording = self._begin_recording(result)
        recording, setting = self._recording, Setting.of(result.view, self._model)
        recording.clock.step(result.time_s)
        time_s = recording.clock.elapsed_s
        changes = recording.incidents.see(result.tracked, time_s, setting, self._rules)
        if recording.recorder:
            last_clip = recording.recorder.clip
            recording.recorder.see(changes, result.tracked, time_s, result.frame)
            if last_clip and last_clip is not recording.recorder.clip:
                self._note_failure(last_clip.finish())
        self._take(changes)

    def take_over(self, alarms: list[Entry], track_ids: dict[str, int], id_offset: int) -> None:
        """What another process made of the next recording. Its track ids began at 1, and now count on."""
        self._end_recording()
        self.alarms += alarms
        if self._writer:
            for entry_id, track_id in track_ids.items():
                self._writer.put(entry_id, Write(_RENUMBER, {"id": entry_id, "track_id": track_id + id_offset}))
            self._writer.commit().result()

    def close(self) -> None:
        self._end_recording()
        if self._writer:
            self._writer.close()
            self.failure = self._writer.failure or self.failure

    def _begin_recording(self, first: FrameResult) -> _Recording:
        # A name that is not UTF-8 cannot be stored as text.
        name = (first.origin.sequence or first.origin.source).encode(errors="backslashreplace").decode()
        identity = hashlib.sha256(f"{name} {self._model}".encode() + first.frame.tobytes()).hexdigest()

        def entry_id(kind: Kind, time_s: float, box_xyxy: Box) -> str:
            """The same footage gives the same ids, so that a second run doubles nothing and keeps the verdicts."""
            return hashlib.sha256(f"{identity} {kind} {time_s:.3f} {box_xyxy}".encode()).hexdigest()[:16]

        incidents, writer = Incidents(name, file=name, new_id=entry_id), self._writer
        recorder = Recorder(incidents, writer.put, writer.folder, HistorySpec(), is_live=False) if writer else None
        return _Recording(first.origin.sequence, FrameClock(), incidents, recorder)

    def _end_recording(self) -> None:
        if recording := self._recording:
            self._recording, changes = None, recording.incidents.finish()
            if recording.recorder:
                recording.recorder.end(changes)
                self._note_failure(recording.recorder.clip.finish() if recording.recorder.clip else None)
            self._take(changes)

    def _take(self, changes: list[Change]) -> None:
        ended = [followed.entry for event, followed in changes if event == "ended"]
        self.alarms += [entry for entry in ended if entry.kind == "alarm"]
        self.track_ids |= {entry.id: entry.track_id for entry in ended}
        if self._writer and self._writer.has_staged:
            self._writer.commit().result()

    def _note_failure(self, failure: str | None) -> None:
        if failure:
            self.failure = PitviperError(failure)
