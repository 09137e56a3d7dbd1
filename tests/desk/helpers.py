"""A desk without a service round it, and a camera whose tracks a test makes up."""

import asyncio
import functools
import time
from contextlib import asynccontextmanager, closing

import numpy as np

from pitviper.conditioning import condition
from pitviper.detections import Detections
from pitviper.history import Entry, Filter, History
from pitviper.history.database import clip_path, open_for_writing
from pitviper.specs.serve import ServeSpec
from pitviper.tracking import Tracked, TrackEvent
from pitviper.tracklets import TrackletRecorder
from pitviper_inference.history.recorder import entry_write
from pitviper_inference.serving.alarms.desk import Desk, Watch
from tests.serving.helpers import sky

DAY_S = 86_400
RATE_HZ = 10


def in_loop(test):
    """Makes a coroutine a test."""
    return functools.wraps(test)(lambda *arguments, **fixtures: asyncio.run(test(*arguments, **fixtures)))


@asynccontextmanager
async def desk_at(folder, receivers=("a",), **settings):
    with closing(Desk(ServeSpec(state=folder and str(folder), **settings), receivers)) as desk:
        await desk.start()
        yield desk
        await desk.journal.committed()


class Script:
    """Gives what a tracker would, for targets as {track id: (label, x, y)}."""

    def __init__(self, time_s=0.0):
        self.time_s, self._labels, self._recorders = time_s, {}, {}

    def next(self, targets, frame=None):
        self.time_s = round(self.time_s + 1 / RATE_HZ, 3)
        labels = {track_id: label for track_id, (label, _, _) in targets.items()}
        changes = [("ended", *pair) for pair in self._labels.items() - labels.items()]
        changes += [("started", *pair) for pair in labels.items() - self._labels.items()]
        self._labels = labels
        events = tuple(TrackEvent(*change, 0.9, (0, 0, 1, 1), self.time_s, 0) for change in changes)
        boxes_xyxy = np.array([[x - 4, y - 4, x + 5, y + 5] for _, x, y in targets.values()], float).reshape(-1, 4)
        recorders = tuple(self._recorders.setdefault(track_id, TrackletRecorder()) for track_id in targets)
        for recorder, box_xyxy in zip(recorders if frame is not None else (), boxes_xyxy, strict=False):
            recorder.see(frame, box_xyxy, self.time_s, None)
        found = Detections(boxes_xyxy, np.full(len(targets), 0.9), tuple(labels.values()))
        return Tracked(found, tuple(targets), events=events, recorders=recorders)


class Camera:
    def __init__(self, desk, name="north"):
        self.watch, self._script = Watch(desk, name), Script()

    def show(self, seconds, targets=None):
        """Only the first target is drawn."""
        targets = targets or {}
        view = condition(sky(next((place for _, *place in targets.values()), None)))
        for _ in range(round(seconds * RATE_HZ)):
            self.watch.see(self._script.next(targets, view.frame), self._script.time_s, view, "model")

    def incident(self, targets):
        """Returns the id of the alarm that it raises, if any."""
        self.show(0.5)
        self.show(1.5, targets)
        alarm_id = self.watch.alarm_id
        self.show(0.1)
        self.watch.finish()
        return alarm_id


def listed(folder, kind="alarm", **wanted):
    return History(folder).page(kind, Filter(limit=500, **wanted))[0]


def messages(desk, receiver="a"):
    return [message.body for message in desk.outbox.pending(receiver)]


def made_up(number, kind="track", age_days=0.0, **fields):
    started_s = round(time.time() - age_days * DAY_S, 3)
    entry_id = f"{number:016x}"
    times = {"started_s": started_s, "seen_s": started_s, "ended_s": started_s, "clock_s": 0}
    seen = {"score": 0.9, "box_xyxy": (1, 1, 9, 9), "size_wh": (160, 120), "region_xyxy": (0, 0, 160, 120)}
    names = {"source": "north", "label": "drone" if kind == "alarm" else "bird", "model": "model", "track_id": number}
    return Entry(
        id=entry_id, kind=kind, **{"flock": entry_id if kind == "track" else None, **times, **seen, **names, **fields}
    )


def store(folder, entries, picture=b"", clip=b""):
    with closing(open_for_writing(folder)) as database, database:
        for entry in entries:
            write = entry_write(entry)
            database.execute(write.statement, write.values)
            database.execute("UPDATE entries SET verdict = ? WHERE id = ?", [entry.verdict, entry.id])
            database.execute("INSERT INTO attachments VALUES (?, 'picture', ?)", [entry.id, picture])
            if clip and entry.kind == "alarm":
                clip_path(folder, entry.id).write_bytes(clip)
