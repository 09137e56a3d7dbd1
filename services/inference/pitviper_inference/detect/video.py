"""Writing video that browsers and phones play: H.264 in MP4, 4:2:0, with its index first."""

from fractions import Fraction
from pathlib import Path

import cv2

from pitviper.arrays import Array

#: For still images, which have no rate of their own.
DEFAULT_RATE_HZ = 10.0
_TICK_S = Fraction(1, 90_000)
#: x264's default of 23 smears targets of a few pixels.
_QUALITY = {"crf": "18", "preset": "veryfast"}


class VideoWriter:
    """The first picture sets the size; 4:2:0 needs even sides, so an odd one gains a black line."""

    def __init__(self, path: Path, first: Array, rate_hz: float | None) -> None:
        # It takes a tenth of the time that `detect` needs for one image.
        import av

        self._period_s = 1 / (rate_hz or DEFAULT_RATE_HZ)
        self._container = av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"})
        rate = Fraction(1 / self._period_s).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate=rate, options=_QUALITY)
        self._stream.height, self._stream.width = (side + side % 2 for side in first.shape[:2])
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = _TICK_S
        self._now_s = -self._period_s
        self._source_s: float | None = None

    def add(self, picture: Array, time_s: float | None) -> None:
        """Add a BGR picture. Uneven times are kept; where they start again, as in a next clip, the video goes on."""
        import av

        step_s = 0 if time_s is None or self._source_s is None else time_s - self._source_s
        self._now_s += step_s if step_s > _TICK_S else self._period_s
        self._source_s = time_s
        frame = av.VideoFrame.from_ndarray(self._fitted(picture), format="bgr24")
        frame.pts, frame.time_base = round(self._now_s / _TICK_S), _TICK_S
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))

    def _fitted(self, picture: Array) -> Array:
        height, width = self._stream.height, self._stream.width
        if (scale := min(height / picture.shape[0], width / picture.shape[1])) < 1:
            size_wh = [max(1, int(side * scale)) for side in picture.shape[1::-1]]
            picture = cv2.resize(picture, size_wh, interpolation=cv2.INTER_AREA)
        below, right = height - picture.shape[0], width - picture.shape[1]
        return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_CONSTANT)
