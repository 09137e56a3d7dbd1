"""An alarm's clip: fragmented MP4, which plays in a browser while it grows and after its writer was killed."""

import logging
import math
import os
import shutil
import struct
import threading
from collections import deque
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from pitviper.arrays import Frame

log = logging.getLogger(__name__)

PRE_ROLL_S = 4.0
LONGEST_CLIP_S = 300.0
#: Every frame of 640x512 at 30 Hz. Of larger or faster cameras, fewer frames are held, over the same time.
_PRE_ROLL_BYTES = 40_000_000
#: The pre-roll, and a second more. A live clip skips the frames that would go beyond.
_BACKLOG_BYTES = 50_000_000
#: Past this second of a clip, frames are at least this far apart. That halves what a long alarm costs.
_FULL_RATE_S, _LATER_STEP_S = 20.0, 0.06
#: Clips leave the end of a disk to the database.
RESERVED_BYTES = 50_000_000
_TICK_S = Fraction(1, 90_000)
#: The cheapest preset, on one thread and with no frames held back. A higher crf smears targets of a few pixels.
_ENCODER = {"preset": "ultrafast", "tune": "zerolatency", "crf": "21", "g": "60", "threads": "1"}
_MUXER = {"movflags": "empty_moov+default_base_moof", "frag_duration": "400000", "flush_packets": "1"}
_FULL_RANGE = 2
_NO_COLOUR = 128


class PreRoll:
    """A camera's last seconds. Nothing is copied or encoded until an alarm needs it."""

    def __init__(self) -> None:
        self.frames: deque[tuple[float, Frame]] = deque()
        self._due_s = -math.inf

    def add(self, time_s: float, frame: Frame) -> None:
        frames = self.frames
        while frames and (time_s - frames[0][0] > PRE_ROLL_S or frames[0][1].shape != frame.shape):
            frames.popleft()
        if time_s >= self._due_s:
            step_s = PRE_ROLL_S * frame.nbytes / _PRE_ROLL_BYTES
            # Frames that come in a burst after a pause are all kept, as far as the pause has left room for them.
            self._due_s = max(self._due_s, time_s - 4 * step_s) + step_s
            frames.append((time_s, frame))
        while len(frames) * frame.nbytes > _PRE_ROLL_BYTES:
            frames.popleft()


class Clip:
    """Encodes in a thread of its own. If it `is_live`, no call waits for that."""

    def __init__(self, path: Path, start_s: float, max_bytes: float, is_live: bool) -> None:
        self._path, self._start_s, self._max_bytes, self._is_live = path, start_s, max_bytes, is_live
        self.latest_s = -math.inf
        self._backlog: deque[tuple[float, Frame]] = deque()
        self._changed = threading.Condition()
        self._is_closed = False
        self.failure: str | None = None
        self.thread = threading.Thread(target=self._run, name="clip", daemon=True)
        self.thread.start()

    def add(self, time_s: float, frame: Frame) -> None:
        """A frame that is no later than the last is left out."""
        age_s = time_s - self._start_s
        if time_s - self.latest_s < (2 * _TICK_S if age_s < _FULL_RATE_S else _LATER_STEP_S) or age_s > LONGEST_CLIP_S:
            return

        def has_room() -> bool:
            return self._is_closed or len(self._backlog) * frame.nbytes < _BACKLOG_BYTES

        with self._changed:
            if self._changed.wait_for(has_room, 0 if self._is_live else None) and not self._is_closed:
                self.latest_s = time_s
                self._backlog.append((time_s, frame))
                self._changed.notify_all()

    def close(self) -> None:
        """The thread ends once the frames that wait are written."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def finish(self, timeout_s: float | None = None) -> str | None:
        """Waits for the file, and says why it is not whole, if it is not."""
        self.close()
        self.thread.join(timeout_s)
        return self.failure

    def _next(self) -> tuple[float, Frame] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._backlog or self._is_closed)
            self._changed.notify_all()
            return self._backlog.popleft() if self._backlog else None

    def _run(self) -> None:
        try:
            self._encode()
        except (OSError, av.FFmpegError) as error:
            self.failure = f"{self._path.parent}: a clip cannot be written ({error.strerror}); check its disk"
            log.warning("%s", self.failure)
            mend_clip(self._path)
        finally:
            self.close()
            self._backlog.clear()

    def _encode(self) -> None:
        if (waiting := self._next()) is None:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        _require_room(self._path.parent)
        height, width = (side + side % 2 for side in waiting[1].shape)
        with av.open(str(self._path.absolute()), "w", format="mp4", options=_MUXER) as container:
            stream = container.add_stream("libx264", rate=25, options=_ENCODER)
            stream.height, stream.width, stream.pix_fmt = height, width, "yuv420p"
            stream.codec_context.time_base, stream.codec_context.color_range = _TICK_S, _FULL_RANGE
            written_bytes = 0
            while waiting and written_bytes < self._max_bytes:
                picture = _as_yuv(waiting[1], width, height)
                picture.pts, picture.time_base = round((waiting[0] - self._start_s) / _TICK_S), _TICK_S
                for packet in stream.encode(picture):
                    if packet.is_keyframe:
                        _require_room(self._path.parent)
                    written_bytes += packet.size
                    container.mux(packet)
                waiting = self._next()
            container.mux(stream.encode(None))


def mend_clip(path: Path) -> None:
    """Cuts off a fragment that was only partly written, and removes a clip that has no whole one."""
    with suppress(OSError):
        if length := playable_bytes(path):
            os.truncate(path, length)
        else:
            path.unlink()


def playable_bytes(path: Path) -> int:
    """Up to the end of the last whole fragment. 0 if there is none, or no file."""
    place = playable = 0
    with suppress(FileNotFoundError), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        while len(header := file.read(8)) == 8:
            length, kind = struct.unpack(">I4s", header)
            if length < 8 or (place := place + length) > size:
                break
            if kind == b"mdat" or (kind == b"mfra" and playable):
                playable = place
            file.seek(place)
    return playable


def _require_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < RESERVED_BYTES:
        raise OSError(None, "the disk is nearly full")


def _as_yuv(frame: Frame, width: int, height: int) -> av.VideoFrame:
    """The grey levels as they are. Browsers need 4:2:0, and that needs even sides, so an odd one repeats its edge."""
    if frame.shape != (height, width):
        frame = np.pad(frame, ((0, height - frame.shape[0]), (0, width - frame.shape[1])), mode="edge")
    planes = np.full((height * 3 // 2, width), _NO_COLOUR, np.uint8)
    planes[:height] = frame
    picture = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
    picture.color_range = _FULL_RANGE
    return picture
