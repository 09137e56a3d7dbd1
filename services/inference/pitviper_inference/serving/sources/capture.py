"""Reading a camera or a recording, for as long as it gives frames. A camera's address is in no message."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import quote, urlsplit

import av
from av.container import InputContainer

from pitviper.arrays import Pixels
from pitviper.data.media.images import decode_image
from pitviper.data.media.video import VideoFrame, frame_pixels, read_video
from pitviper.data.sources import SourceFrame, read_source
from pitviper.data.tree import OpenFile
from pitviper.errors import InputError, UnavailableError
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.specs.serve import CameraSpec
from pitviper_inference.serving.sources.mjpeg import camera_jpegs

#: For pictures, which have no rate of their own.
_STILL_RATE_HZ = 10
#: Connecting takes a few round trips, and then the wait for a key frame.
_FIRST_FRAME_S = 15
#: AVFMT_FLAG_NONBLOCK, which has no name among FFmpeg's options. A blocking read of a silent device never returns.
_NON_BLOCKING = "+4"


class Captured(NamedTuple):
    load: Callable[[], Pixels]
    #: On the source's own clock, if it has one.
    time_s: float | None


def recorded_frames(path: Path, reading: ReadOptions) -> Iterator[Captured]:
    """What `pitviper detect` would read, with times that rise from 0."""
    return _timed(read_source(path, reading))


def uploaded_frames(
    file: IO[bytes], reading: ReadOptions, check_size: Callable[[int, int], None]
) -> Iterator[Captured]:
    """The same of a video in an open file. `check_size` gets its width and height before it is decoded."""
    return _timed(read_video(OpenFile(file, "video"), "video", reading, check_size))


def _timed(frames: Iterable[SourceFrame | VideoFrame]) -> Iterator[Captured]:
    time_s = before_s = None
    video_rate_hz = DetectSpec().frame_rate_hz
    for frame in frames:
        step_s = frame.time_s - before_s if frame.time_s is not None and before_s is not None else 0
        is_video = isinstance(frame, VideoFrame) or frame.is_video
        period_s = 1 / (frame.frame_rate or (video_rate_hz if is_video else _STILL_RATE_HZ))
        time_s, before_s = 0.0 if time_s is None else time_s + (step_s if step_s > 0 else period_s), frame.time_s
        yield Captured(partial(_as_it_is, frame.pixels), time_s)


def live_frames(camera: CameraSpec, reading: ReadOptions, stall_s: float) -> Iterator[Captured]:
    """Ends with UnavailableError when the camera fails or stalls."""
    return (_http_frames if camera.is_http else _ffmpeg_frames)(camera, reading, stall_s)


def _http_frames(camera: CameraSpec, reading: ReadOptions, stall_s: float) -> Iterator[Captured]:
    try:
        for jpeg in camera_jpegs(address_of(camera), _FIRST_FRAME_S, stall_s):
            yield Captured(partial(decode_image, jpeg, reading, "frame"), None)
    except TimeoutError:
        raise _stalled(stall_s) from None


def _ffmpeg_frames(camera: CameraSpec, reading: ReadOptions, stall_s: float) -> Iterator[Captured]:
    try:
        with _open(camera, stall_s) as container:
            if not container.streams.video:
                raise UnavailableError("it sends no video")
            for frame in _decoded(container, stall_s):
                yield Captured(partial(frame_pixels, frame, reading, "frame"), frame.time)
    except av.ExitError:
        raise _stalled(stall_s) from None
    except (av.FFmpegError, OSError) as error:
        # The error's own text ends in the address.
        raise UnavailableError(error.strerror or type(error).__name__) from None
    raise UnavailableError("it ended the stream")


def address_of(camera: CameraSpec) -> str:
    """With the password."""
    source = camera.source.get_secret_value()
    if not camera.password_env:
        return source
    if not (password := os.environ.get(camera.password_env, "").rstrip("\r\n")):
        raise InputError("the variable that password_env names is not set; set it to the camera's password")
    address = urlsplit(source)
    place = address.netloc.rpartition("@")[2]
    return address._replace(netloc=f"{address.username}:{quote(password, safe='')}@{place}").geturl()


def _open(camera: CameraSpec, stall_s: float) -> InputContainer:
    if camera.is_rtsp:
        # Lost UDP packets would smear the picture into shapes that look like targets.
        kind, options = "rtsp", {"rtsp_transport": "tcp", "allowed_media_types": "video"}
    else:
        asked = {"input_format": camera.pixel_format, "video_size": camera.size, "fflags": _NON_BLOCKING}
        kind, options = "v4l2", {name: value for name, value in asked.items() if value}
    # FFmpeg would study the stream for seconds, and then deliver those frames late.
    options |= {"analyzeduration": "100000", "fpsprobesize": "0"}
    timeouts_s = (_FIRST_FRAME_S, stall_s)
    return av.open(
        address_of(camera), "r", kind, container_options=options, timeout=timeouts_s, metadata_errors="ignore"
    )


def _decoded(container: InputContainer, stall_s: float) -> Iterator[av.VideoFrame]:
    stream = container.streams.video[0]
    due_s = time.monotonic() + max(stall_s, _FIRST_FRAME_S)
    while True:
        try:
            for packet in container.demux(stream):
                # When a read times out, FFmpeg first hands over the frame that it had held back. That is no new one.
                if time.monotonic() > due_s:
                    raise _stalled(stall_s)
                # A damaged packet costs its frame, and the next key frame repairs the picture.
                with suppress(av.InvalidDataError):
                    for frame in packet.decode():
                        yield frame
                        due_s = time.monotonic() + stall_s
            return
        except BlockingIOError:
            if time.monotonic() > due_s:
                raise _stalled(stall_s) from None
            time.sleep(0.002)


def _stalled(stall_s: float) -> UnavailableError:
    return UnavailableError(f"no frame came for {stall_s:g} s")


def _as_it_is(pixels: Pixels) -> Pixels:
    return pixels
