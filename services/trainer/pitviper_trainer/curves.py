"""Loss curves for TensorBoard. They repeat model.json's history, so they are no part of a model's digest."""

import time
from collections.abc import Sequence
from pathlib import Path

from pitviper.model import LossPoint

CURVES_FOLDER = "tensorboard"
_NAME = "events.out.tfevents.{}.pitviper"


class Curves:
    """One event file that holds each step once, however often the run was resumed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / _NAME.format(time.time_ns())
        self._written = 0

    def record(self, history: Sequence[LossPoint]) -> None:
        """Takes the whole history so far. It appends, since a running TensorBoard keeps its files open."""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        events = []
        if not self._file.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            for earlier in self._folder.glob(_NAME.format("*")):
                earlier.unlink()
            self._written = 0
            events.append(Event(wall_time=time.time(), file_version="brain.Event:2"))
        for point in history[self._written :]:
            events.append(Event(wall_time=time.time(), step=point.step))
            for name, value in {"total": point.loss, **point.parts}.items():
                events[-1].summary.value.add(tag=f"loss/{name}", simple_value=value)
        with self._file.open("ab") as file:
            for event in events:
                RecordWriter(file).write(event.SerializeToString())
        self._written = len(history)
