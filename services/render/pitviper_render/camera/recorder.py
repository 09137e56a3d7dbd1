"""What happens to the picture on its way to a file: burned-in symbols and compression."""

import math
import threading
from fractions import Fraction
from functools import lru_cache

import av
import cv2
import numpy as np
from av.video.frame import PictureType

from pitviper.arrays import Floats, Frame
from pitviper.rng import rng_for
from pitviper_render.camera.gain import to_frame
from pitviper_render.camera.overlay import with_overlay
from pitviper_render.camera.settings import Camera
from pitviper_render.levels import floored, looked_up

#: Video keeps 220 levels, from 16 to 235. FFmpeg rounds down as it stretches them back, which decides the unused greys.
_TO_VIDEO_LEVELS = np.ceil(16 + np.arange(256) * 219 / 255).astype(np.uint8)
_FROM_VIDEO_LEVELS = ((np.arange(256) - 16) * 255 // 219).clip(0, 255).astype(np.uint8)
#: For larger stills, kept encoders would take much memory and save little.
_LARGEST_SHARED_PX = 640 * 512
#: One for each quantiser that the default range of qualities gives.
_SHARED_CODECS = 16


class Recorder:
    """Stores the frames of one sequence, in order of time."""

    def __init__(self, camera: Camera, *, is_still: bool = False) -> None:
        self._camera, self._is_still = camera, is_still
        self._codec: VideoCodec | None = None
        self._key_frame_phase = 0 if is_still else rng_for(camera.serial, "key frames").random()
        self._group_of_pictures: int | None = None

    def __call__(self, greys: Floats, time_s: float = 0) -> Frame:
        """From the gain control's unrounded greys to the stored frame."""
        frame = self.rounded(greys)
        if self._camera.overlay:
            frame = with_overlay(frame, rng_for(self._camera.serial, "overlay"), time_s)
        return self.compressed(frame, time_s)

    def rounded(self, greys: Floats) -> Frame:
        if self._camera.compression != "video":
            return to_frame(greys)
        # Straight to the 220 levels. By way of 256 greys, every sixth level would get twice its share of pixels.
        levels = to_frame(greys, 219 / 255, 16 + 0.5 * 219 / 255)
        return cv2.LUT(levels, _FROM_VIDEO_LEVELS)

    def compressed(self, frame: Frame, time_s: float) -> Frame:
        camera = self._camera
        if camera.compression == "video":
            return self._as_video(frame, time_s)
        if camera.compression == "jpeg":
            data = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, round(camera.quality)])[1]
            return cv2.imdecode(data, cv2.IMREAD_GRAYSCALE)
        return frame

    def _as_video(self, frame: Frame, time_s: float) -> Frame:
        if self._codec is None:
            settings = (frame.shape[1], frame.shape[0]), quantiser(self._camera.quality)
            is_shared = self._is_still and frame.size <= _LARGEST_SHARED_PX
            self._codec = _still_codec(*settings, threading.get_ident()) if is_shared else VideoCodec(*settings)
        group = math.floor(time_s / self._camera.key_frame_interval_s + self._key_frame_phase)
        is_key_frame, self._group_of_pictures = group != self._group_of_pictures, group
        return cv2.LUT(self._codec(cv2.LUT(frame, _TO_VIDEO_LEVELS), is_key_frame), _FROM_VIDEO_LEVELS)


class VideoCodec:
    """Through H.264 and back. A predicted frame keeps the last one's pixels wherever little has changed."""

    def __init__(self, size_wh: tuple[int, int], quantiser: int, *, for_stills: bool = False) -> None:
        """An encoder `for_stills` makes only key frames, and so saves the work of preparing to predict from them."""
        key_frame_interval = 1 if for_stills else "infinite"
        self._encoder, self._decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
        self._encoder.width, self._encoder.height = size_wh
        self._encoder.pix_fmt, self._encoder.time_base = "gray", Fraction(1, 30)
        self._encoder.thread_count = self._decoder.thread_count = 1
        self._encoder.options = {
            "qp": str(quantiser),
            "preset": "superfast",
            # Each frame then comes out as soon as it has gone in.
            "tune": "zerolatency",
            # Without the first, the picture would depend on the processor. The second changes only the lossless coding.
            "x264-params": f"cpu-independent=1:cabac=0:keyint={key_frame_interval}:scenecut=0",
        }

    def __call__(self, levels: Frame, is_key_frame: bool) -> Frame:
        height, width = levels.shape
        picture = av.VideoFrame.from_ndarray(levels, "gray")
        picture.pict_type = PictureType.I if is_key_frame else PictureType.P
        (packet,) = self._encoder.encode(picture)
        (decoded,) = self._decoder.decode(packet)
        # The plane as it is: a conversion would stretch the levels in a way of its own.
        plane = decoded.planes[0]
        return np.frombuffer(bytes(plane), np.uint8).reshape(height, plane.line_size)[:, :width]


def quantiser(quality: float) -> int:
    """Quality 100 is a quantiser of 14, at which little is lost, and 45 is one of 30."""
    return round(44 - 0.3 * quality)


@lru_cache(maxsize=_SHARED_CODECS)
def _still_codec(size_wh: tuple[int, int], quantiser: int, thread: int) -> VideoCodec:
    """To open an encoder costs more than to use it once, and a key frame owes nothing to the frames before it."""
    return VideoCodec(size_wh, quantiser, for_stills=True)


def recordable(greys: Floats, camera: Camera) -> Frame:
    """The nearest greys that this camera's recordings can hold."""
    if camera.compression != "video":
        return to_frame(greys)
    usable = _FROM_VIDEO_LEVELS[16:236]
    halves = np.arange(512) / 2 + 0.25
    nearest = usable[np.abs(halves[:, None] - usable).argmin(axis=1)]
    return looked_up(nearest, floored(2 * greys, 511, np.uint16))
