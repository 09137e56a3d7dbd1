"""NumPy's .npy files, of one frame or a stack. Only numbers are read, so nothing is ever unpickled."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from pitviper.arrays import Array
from pitviper.data import limits
from pitviper.data.media.counts import Scale, scale_of
from pitviper.errors import InputError

NPY_SUFFIX = ".npy"
NPY_MAGIC = b"\x93NUMPY"
#: A shorter axis holds channels, or the columns of a table. The smallest thermal sensors have 24 rows.
_LEAST_SIDE_PX = 16
_MOST_CHANNELS = 4
#: Width over height of thermal sensors and their video.
_SENSOR_SHAPES = (4 / 3, 5 / 4, 16 / 9)


class NoFramesError(InputError):
    """A sound array of something else, such as timestamps or boxes."""


@dataclass(frozen=True)
class NpyLayout:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    is_fortran: bool
    start_byte: int
    #: The axis that counts frames; None for a single frame.
    frame_axis: int | None

    @property
    def frames(self) -> int:
        return 1 if self.frame_axis is None else self.shape[self.frame_axis]

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return tuple(side for axis, side in enumerate(self.shape) if axis != self.frame_axis)

    @property
    def size_wh(self) -> tuple[int, int]:
        height, width = (side for side in self.frame_shape if side > _MOST_CHANNELS)
        return width, height

    @property
    def frame_bytes(self) -> int:
        return math.prod(self.frame_shape) * self.dtype.itemsize


def read_layout(file: IO[bytes], where: str) -> NpyLayout:
    formats = np.lib.format
    try:
        is_first_version = formats.read_magic(file) == (1, 0)
        read_header = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
    except (ValueError, TypeError, SyntaxError, TokenError):
        raise InputError(f"{where}: not a whole NumPy array; copy it again, or remove it") from None
    if dtype.hasobject:
        raise InputError(f"{where}: holds pickled objects, which could run code; save the frames as a plain array")
    sides = [side for side in shape if side >= _LEAST_SIDE_PX]
    if dtype.kind not in "uif" or len(sides) < 2 or min(shape) < 1:
        raise NoFramesError(f"{where}: holds no frames, but {dtype.name} values of shape {shape}; give footage")
    layout = NpyLayout(shape, dtype, is_fortran, file.tell(), _frame_axis(shape))
    *channels, shorter_side, _ = sorted(layout.frame_shape)
    if shorter_side < _LEAST_SIDE_PX or math.prod(channels) > _MOST_CHANNELS or sum(axis > 1 for axis in channels) > 1:
        raise InputError(f"{where}: an array of shape {shape}; save it as (frames, height, width)")
    return layout


def _frame_axis(shape: tuple[int, ...]) -> int | None:
    if len(shape) != 3:
        return None if len(shape) == 2 else 0
    first, middle, last = shape
    if first == 1 or last <= _MOST_CHANNELS:
        return None
    # MATLAB and its users put the frames last. That is believed only where they can hardly come first.
    may_come_first = middle == last or _is_sensor_shape(middle, last) or _is_sensor_shape(last, middle)
    comes_last = last < _LEAST_SIDE_PX or (_is_sensor_shape(first, middle) and not may_come_first)
    return 2 if comes_last else 0


def _is_sensor_shape(height: int, width: int) -> bool:
    return any(abs(width / height - ratio) < 0.03 for ratio in _SENSOR_SHAPES)


def stored_frames(file: IO[bytes], layout: NpyLayout, where: str, start: int = 0) -> Iterator[Array]:
    """Frames from number `start` on, [H, W] or [H, W, C], in the file's own type and one at a time."""
    order: Any = "F" if layout.is_fortran else "C"
    outermost = len(layout.shape) - 1 if layout.is_fortran else 0
    if layout.frames > 1 and layout.frame_axis != outermost:
        yield from map(_channels_last, _interleaved(file, layout, where, order)[start:])
        return
    file.seek(layout.start_byte + start * layout.frame_bytes)
    for number in range(start, layout.frames):
        if len(data := file.read(layout.frame_bytes)) < layout.frame_bytes:
            raise cut_off(where, number, layout)
        yield _channels_last(np.frombuffer(data, layout.dtype).reshape(layout.frame_shape, order=order))


def cut_off(where: str, frames: int, layout: NpyLayout) -> InputError:
    return InputError(f"{where}: cut off after {frames:,} of its {layout.frames:,} frames; copy it again")


def _interleaved(file: IO[bytes], layout: NpyLayout, where: str, order: Any) -> Array:
    """Each frame is spread over the whole file, so all are read at once."""
    if (size := layout.frames * layout.frame_bytes) > limits.MAX_IMAGE_BYTES:
        raise InputError(
            f"{where}: its frames are interleaved, and over {limits.MAX_IMAGE_BYTES:,} bytes; "
            "save it as (frames, height, width), through numpy.ascontiguousarray"
        )
    file.seek(layout.start_byte)
    if len(data := file.read(size)) < size:
        raise cut_off(where, 0, layout)
    return np.moveaxis(np.frombuffer(data, layout.dtype).reshape(layout.shape, order=order), layout.frame_axis or 0, 0)


def _channels_last(frame: Array) -> Array:
    frame = frame.squeeze()
    return np.moveaxis(frame, 0, -1) if frame.shape[0] <= _MOST_CHANNELS else frame


def whole_frames(file: IO[bytes], layout: NpyLayout) -> int:
    """Fewer than the header states, if the file is cut off."""
    return min(layout.frames, (file.seek(0, io.SEEK_END) - layout.start_byte) // layout.frame_bytes)


def read_scale(file: IO[bytes], layout: NpyLayout, where: str) -> Scale:
    """Any type but the two that frames have takes a pass over the file."""
    if layout.dtype.kind == "u" and layout.dtype.itemsize <= 2:
        return Scale(np.uint8 if layout.dtype.itemsize == 1 else np.uint16)
    numbers = range(max(whole_frames(file, layout), 1))
    return scale_of((frame for _, frame in zip(numbers, stored_frames(file, layout, where), strict=False)), where)


def as_picture(frame: Array, scale: Scale, where: str) -> Array:
    """Grey [H, W] or RGB [H, W, 3], uint8 or uint16."""
    if frame.ndim == 3 and frame.shape[2] == 2:
        if frame.dtype != np.uint8:
            raise InputError(f"{where}: has two channels; save the thermal one alone")
        # As OpenCV gives a USB camera's frames unconverted: the two bytes of each count.
        return np.ascontiguousarray(frame).view("<u2")[..., 0].copy()
    return np.ascontiguousarray(scale.applied(frame if frame.ndim == 2 else frame[..., :3]))
