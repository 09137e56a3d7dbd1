"""Cameras and files that the service reads itself, each in a thread that opens it again whenever it fails."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pitviper.errors import InputError, UnavailableError, as_user_error
from pitviper.specs.serve import CameraSpec, ServeSpec
from pitviper_inference.serving.pipeline.follower_process import FollowerProcess
from pitviper_inference.serving.pipeline.frames import FrameRequest, reading_for
from pitviper_inference.serving.pipeline.streams import Stream
from pitviper_inference.serving.service import Service
from pitviper_inference.serving.sources.capture import Captured, address_of, live_frames, recorded_frames

log = logging.getLogger(__name__)

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 5.0
_AFTER_FAULT_S = 1.0
_FAULT = "an internal error stopped this camera, which is being started again; the log has the details"


def check_cameras(spec: ServeSpec) -> None:
    """Refuse at once what no later attempt would mend. A camera that is off may yet come up."""
    for name, camera in spec.cameras.items():
        try:
            source = address_of(camera)
            if not camera.is_live:
                # What is no file may be an address that lacks its rtsp://, so it is not quoted.
                if not Path(source).exists():
                    raise InputError(
                        "no such file; give a video file, an rtsp:// or http:// address or a device in /dev"
                    )
                next(recorded_frames(Path(source), reading_for(spec.reading, camera.black_hot, camera.palette)), None)
        except InputError as error:
            raise InputError(f"camera {name}: {error}") from None


async def run_camera(service: Service, name: str, camera: CameraSpec) -> None:
    """Until the service stops. A bug that one camera's frames bring out must not end the watch of the others."""
    service.metrics.reconnects.labels(name)
    problem, wait_s = "connecting", 0.0
    while not service.is_stopping:
        try:
            return await _watch(service, name, camera, problem, wait_s)
        except Exception:
            # Its tracker may be half updated, so it gets a new stream, which is down until it works.
            log.exception("camera %s: %s", name, _FAULT)
            service.metrics.reconnects.labels(name).inc()
            problem, wait_s = _FAULT, _AFTER_FAULT_S


async def _watch(service: Service, name: str, camera: CameraSpec, problem: str, wait_s: float) -> None:
    with (
        closing(FollowerProcess()) as process,
        suppress(UnavailableError),
        service.stream(name, "camera", follow=process.follow if service.has_camera_processes else None) as stream,
    ):
        stream.problem = problem
        await asyncio.sleep(wait_s)
        if service.has_camera_processes:
            stream.pid = process.start()
            await asyncio.to_thread(process.wait_until_ready)
        stream.black_hot = reading_for(service.spec.reading, camera.black_hot, camera.palette).black_hot
        reader = _Reader(service, stream, camera)
        thread = threading.Thread(target=reader.run, name=f"camera-{name}", daemon=True)
        thread.start()
        try:
            said = None
            async for _ in stream.outcomes():
                if not stream.is_up and stream.problem != said:
                    log.warning("camera %s: %s", name, said := stream.problem)
        finally:
            reader.stopped.set()
            # A thread that Python's exit finds inside OpenCV aborts the process. One that waits for a camera is safe.
            await asyncio.to_thread(thread.join, 2)


class _Reader:
    def __init__(self, service: Service, stream: Stream, camera: CameraSpec) -> None:
        self._service, self._stream, self._camera = service, stream, camera
        self._reading = reading_for(service.spec.reading, camera.black_hot, camera.palette)
        self._loop = asyncio.get_running_loop()
        self.stopped = threading.Event()

    def run(self) -> None:
        name, pause_s, said = self._stream.name, _FIRST_PAUSE_S, None
        is_live = self._camera.is_live
        while not self.stopped.is_set():
            problem, number = None, -1
            try:
                for number, frame in enumerate(self._frames(is_live)):
                    if number == 0 and (is_live or said):
                        log.info("camera %s: connected", name)
                    if self.stopped.is_set():
                        return
                    self._on_loop(self._stream.queue.offer, FrameRequest(frame.load, name, number, frame.time_s))
                    pause_s, said = _FIRST_PAUSE_S, None
            except Exception as error:
                # An unknown error's text might hold the address.
                problem = str(as_user_error(error) or type(error).__name__)
                if problem != said:
                    log.warning("camera %s: %s; trying again", name, said := problem)
                self._service.metrics.reconnects.labels(name).inc()
            has_played = not is_live and (number >= 0 or not problem)
            if has_played and not self._camera.repeat:
                self._on_loop(self._stream.queue.interrupt, problem or "the recording has ended")
                return
            self._on_loop(self._stream.queue.interrupt, problem)
            self.stopped.wait(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _frames(self, is_live: bool) -> Iterator[Captured]:
        if is_live:
            yield from live_frames(self._camera, self._reading, self._service.spec.limits.stall_s)
            return
        started_s = time.monotonic()
        for frame in recorded_frames(Path(address_of(self._camera)), self._reading):
            self.stopped.wait(started_s + (frame.time_s or 0) - time.monotonic())
            yield frame

    def _on_loop(self, action: Callable[[Any], None], argument: object) -> None:
        # The loop may have closed since `stopped` was last looked at.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(action, argument)
