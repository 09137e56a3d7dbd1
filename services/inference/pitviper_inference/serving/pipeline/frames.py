"""A frame on its way in. Its pixels are decoded only when its turn comes, so a skipped frame costs next to nothing."""

import io
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pitviper.arrays import Pixels
from pitviper.data.media.colour import to_grey
from pitviper.data.media.images import check_frame_size, decode_image, read_header
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions
from pitviper.specs.serve import Limits
from pitviper_inference.serving.failures import TooLargeError

#: Over 3,000 years. Times in milliseconds would put each frame too far from the last for any track to start.
_LATEST_S = 1e11
_LONGEST_SOURCE = 256


@dataclass(frozen=True, eq=False)
class FrameRequest:
    #: Gives white-hot grey at the camera's depth, or raises InputError.
    load: Callable[[], Pixels]
    source: str
    frame: int = 0
    #: When the frame was taken, on the clock that tracking goes by. None means when it arrived.
    taken_s: float | None = None
    #: What the answer carries.
    timestamp_s: float = field(default_factory=time.time)
    arrived_s: float = field(default_factory=time.monotonic)
    #: An upload arrives as fast as it is decoded, whenever its frames were taken.
    is_live: bool = True

    @property
    def live_arrival_s(self) -> float | None:
        return self.arrived_s if self.is_live else None

    @property
    def time_s(self) -> float:
        return self.arrived_s if self.taken_s is None else self.taken_s

    def pixels(self, limits: Limits) -> Pixels:
        if not (abs(self.timestamp_s) < _LATEST_S):
            raise InputError(f"timestamp_s: {self.timestamp_s:g} is no time in seconds; convert it to seconds")
        if len(self.source) > _LONGEST_SOURCE:
            raise InputError(f"source: over {_LONGEST_SOURCE} characters; give a shorter name")
        pixels = self.load()
        check_size(pixels.shape[1], pixels.shape[0], limits)
        return pixels


def sent(load: Callable[[], Pixels], source: str, frame: int, timestamp_s: float | None) -> FrameRequest:
    """A client's frame, whose own timestamp serves for tracking too."""
    if timestamp_s is None:
        return FrameRequest(load, source, frame)
    return FrameRequest(load, source, frame, timestamp_s, timestamp_s)


def reading_for(defaults: ReadOptions, black_hot: object, palette: object) -> ReadOptions:
    """The service's way of reading frames, with what one request says otherwise."""
    given = {name: value for name, value in (("black_hot", black_hot), ("palette", palette)) if value is not None}
    return defaults.changed("frame", given) if given else defaults


def encoded_pixels(data: bytes, reading: ReadOptions, limits: Limits) -> Pixels:
    check_bytes(len(data), limits)
    if not data:
        raise InputError("frame: empty; send an image file or raw pixels")
    # A small file can unpack to a huge picture, so its header comes first.
    check_size(*read_header(io.BytesIO(data), "frame").size_wh, limits)
    return decode_image(data, reading, "frame")


def raw_pixels(
    data: bytes, size_wh: tuple[int, int], bits: int, big_endian: bool, reading: ReadOptions, limits: Limits
) -> Pixels:
    width, height = size_wh
    if bits not in (8, 16) or min(size_wh) < 1:
        raise InputError("frame: raw pixels need a width, a height, and 8 or 16 bits; send 14-bit counts as 16")
    check_size(width, height, limits)
    check_bytes(len(data), limits)
    if len(data) != (wanted := width * height * bits // 8):
        raise InputError(
            f"frame: {width}x{height} pixels of {bits} bits are {wanted:,} bytes, but {len(data):,} came; "
            "check the size, and leave out padding and telemetry rows"
        )
    stored = np.dtype(f"{'>' if big_endian else '<'}u{bits // 8}")
    pixels = np.frombuffer(data, stored).reshape(height, width).astype(stored.newbyteorder("="), copy=False)
    return to_grey(pixels, reading, "frame")


def check_size(width: int, height: int, limits: Limits) -> None:
    if width * height > limits.max_frame_pixels:
        raise TooLargeError(
            f"frame: {width}x{height} pixels, over the limit of {limits.max_frame_pixels:,}; cut it into tiles"
        )
    check_frame_size(width, height, "frame")


def check_bytes(count: int, limits: Limits) -> None:
    if count > limits.max_frame_bytes:
        raise TooLargeError(f"frame: over the limit of {limits.max_frame_bytes:,} bytes; cut it into tiles")
