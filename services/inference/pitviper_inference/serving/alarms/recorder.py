"""Frames with a confirmed drone, on their way to the alarm store. The model labels them, and detection never waits."""

import logging
import secrets
import threading
from collections import deque
from contextlib import closing
from datetime import UTC, datetime

import numpy as np

from pitviper.boxes import centres_xy
from pitviper.data import DRONE, Sample
from pitviper.detections import Detections
from pitviper.errors import ConflictError, InputError, PitviperError, as_user_error
from pitviper.specs.serve import AlarmSpec
from pitviper.store import FolderStore, open_store
from pitviper_inference.serving.alarms.recent import RecentFrames
from pitviper_inference.serving.alarms.store import AlarmFrame, AlarmStore, eviction_order
from pitviper_inference.serving.failures import TooLargeError
from pitviper_inference.serving.monitoring.metrics import Metrics
from pitviper_inference.serving.pipeline.answers import FrameResponse

log = logging.getLogger(__name__)

#: What may wait for a store that is slow, full or down: about 200 frames of 640x512 at 16 bits, or 30 with a past.
_MAX_WAITING_BYTES = 128 * 2**20
_MAX_WAITING_FRAMES = 1000
_RETRY_S = 2.0
#: A live writer on another machine shows within this time. A bucket that hangs must not delay detection for longer.
_OPENING_S = 6.0
_CLOSING_S = 15.0
_REMEMBERED_TRACKS = 1000


class AlarmKeeper:
    """Raises InputError for a location that can never work. A full disk, or a bucket that is down, is waited for."""

    def __init__(self, spec: AlarmSpec, metrics: Metrics) -> None:
        assert spec.out
        store = open_store(spec.out, retry_timeout_s=0)
        self._store, self._metrics = AlarmStore(store, spec, metrics), metrics
        #: Track ids start again with each process.
        self._run = secrets.token_hex(3)
        self._recent_tracks: deque[str] = deque(maxlen=_REMEMBERED_TRACKS)
        self._waiting: list[AlarmFrame] = []
        self._changed, self._tried, self._closing = threading.Condition(), threading.Event(), threading.Event()
        self._failure: PitviperError | None = None
        self._is_dropping = False
        # A bucket may be made, or its keys mended, after the service has started. A wrong folder stays wrong.
        self._fatal = InputError if isinstance(store, FolderStore) else ConflictError
        self._writer = threading.Thread(target=self._write_until_closed, name="alarms", daemon=True)
        self._writer.start()
        self._tried.wait(_OPENING_S)
        if isinstance(failure := self._failure, self._fatal):
            self.close()
            raise failure

    def keep(self, answer: FrameResponse, found: Detections, recent: RecentFrames, time_s: float) -> None:
        """`found` are the detections above the threshold, confirmed or not. `time_s` is on the clock of `recent`."""
        sample = _sample(answer, found, recent.unix_s(time_s))
        self.add(AlarmFrame(sample, answer.result.pixels, self._repeat_of(answer), recent.past(time_s)))

    def add(self, frame: AlarmFrame) -> None:
        with self._changed:
            self._waiting.append(frame)
            while len(self._waiting) > 1 and _is_too_much(self._waiting):
                # The oldest may be being written just now. A past is worth less than a frame, so those go first.
                if with_past := [index for index, other in enumerate(self._waiting) if index and other.past]:
                    self._waiting[with_past[0]] = self._waiting[with_past[0]]._replace(past=())
                    continue
                del self._waiting[1 + eviction_order([other.repeat_of for other in self._waiting[1:]])[0]]
                self._metrics.alarm_frames.labels("failed").inc()
                if not self._is_dropping:
                    log.warning("too many alarm frames wait to be saved; dropping the repeats of long tracks first")
                self._is_dropping = True
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closing.set()
            self._changed.notify()
        self._writer.join(_CLOSING_S)
        if self._waiting:
            log.warning("%d alarm frames could not be saved, and are lost", len(self._waiting))

    def _repeat_of(self, answer: FrameResponse) -> str | None:
        tracks = zip(answer.track_ids or (), answer.detections.labels, strict=False)
        # The youngest, so that a drone beside a lasting false track does not count as more of that one.
        youngest = max((track_id for track_id, label in tracks if label == DRONE), default=0)
        track = f"{answer.result.request.source}/{self._run}/{youngest}"
        has_started = any(event.track.kind == "started" and event.track.label == DRONE for event in answer.events)
        # A track that began as a bird has no event for becoming a drone.
        is_first = has_started or track not in self._recent_tracks
        self._recent_tracks.append(track)
        return None if is_first else track

    def _write_until_closed(self) -> None:
        with closing(self._store):
            while True:
                is_last_try = self._closing.is_set()
                self._try_writing()
                self._metrics.alarm_store_down.set(self._failure is not None)
                self._tried.set()
                if is_last_try:
                    return
                if self._failure:
                    self._closing.wait(_RETRY_S)
                else:
                    with self._changed:
                        self._changed.wait_for(lambda: self._waiting or self._closing.is_set())

    def _try_writing(self) -> None:
        try:
            self._store.open()
            while self._waiting:
                self._save_oldest()
        except Exception as error:
            failure = as_user_error(error) or PitviperError(repr(error))
            ends_the_command = isinstance(failure, self._fatal) and not self._tried.is_set()
            if not (self._failure or ends_the_command):
                log.warning("cannot save alarm frames, which wait meanwhile: %s", failure)
            self._failure = failure
            if isinstance(error, OSError):
                self._store.free_space()
        else:
            if self._failure:
                log.info("alarm frames are saved again")
            self._failure, self._is_dropping = None, False

    def _save_oldest(self) -> None:
        try:
            self._store.add(self._waiting[0])
            outcome = "saved"
        except Exception as error:
            # A frame that is itself at fault must not hold up those behind it.
            if as_user_error(error) and not isinstance(error, TooLargeError):
                raise
            log.warning("cannot save an alarm frame: %s", as_user_error(error) or repr(error))
            outcome = "failed"
        with self._changed:
            del self._waiting[0]
        self._metrics.alarm_frames.labels(outcome).inc()


def _is_too_much(frames: list[AlarmFrame]) -> bool:
    return len(frames) > _MAX_WAITING_FRAMES or sum(frame.nbytes for frame in frames) > _MAX_WAITING_BYTES


def _sample(answer: FrameResponse, found: Detections, time_s: float) -> Sample:
    """A target that is not yet confirmed gets its label too, since training would take it for background."""
    tracked, request = answer.detections, answer.result.request
    centres = centres_xy(found.boxes_xyxy)[:, None]
    is_tracked = ((tracked.boxes_xyxy[:, :2] <= centres) & (centres <= tracked.boxes_xyxy[:, 2:])).all(2).any(1)
    others = found.where(~is_tracked)
    saved = datetime.now(UTC)
    return Sample(
        name=f"{request.source}-{saved:%Y%m%dT%H%M%S}",
        size_wh=answer.result.size_wh,
        boxes_xyxy=np.concatenate([tracked.boxes_xyxy, others.boxes_xyxy]).clip(0, answer.result.size_wh * 2),
        labels=(*tracked.labels, *others.labels),
        # Frames of one camera and hour show one scene, and must not be split between training and validation.
        sequence=f"{request.source}-{saved:%Y%m%dT%H}",
        time_s=time_s,
        site=request.source,
        meta={
            "labelled_by": "model",
            "model": answer.result.model.version.name,
            "timestamp_s": request.timestamp_s,
            "scores": np.concatenate([tracked.scores, others.scores]).round(3).tolist(),
        },
    )
