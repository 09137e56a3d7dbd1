"""Loss curves for TensorBoard. They repeat model.json's history, so they are no part of a model's digest."""

import fnmatch
import io
import time
from collections.abc import Sequence

from pitviper.model import CURVES_PATTERN, LossPoint
from pitviper.store import Store


class Curves:
    """One event file that holds each step once, however often the run was resumed."""

    def __init__(self, store: Store) -> None:
        """`store` is the model's folder."""
        self._store = store
        self._times_s: dict[int, float] = {}

    def record(self, history: Sequence[LossPoint]) -> None:
        """Takes the whole history so far. The file gets a new name, or a running TensorBoard would not read it."""
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.summary.writer.record_writer import RecordWriter

        now_s = time.time()
        # The second event has TensorBoard forget what it read from the earlier file.
        events = [Event(wall_time=now_s, file_version="brain.Event:2")]
        events.append(Event(wall_time=now_s, session_log=SessionLog(status=SessionLog.START)))
        for point in history:
            events.append(Event(wall_time=self._times_s.setdefault(point.step, now_s), step=point.step))
            for name, value in {"total": point.loss, **point.parts}.items():
                events[-1].summary.value.add(tag=f"loss/{name}", simple_value=value)
        file = io.BytesIO()
        for event in events:
            RecordWriter(file).write(event.SerializeToString())
        earlier = fnmatch.filter(self._store.keys(), CURVES_PATTERN)
        self._store.write_bytes(CURVES_PATTERN.replace("*", str(time.time_ns())), file.getvalue())
        self._store.delete_all(earlier)
