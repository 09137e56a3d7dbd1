"""From a caller's paths and arrays to what the pipeline takes, and what the caller should hear of them."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pitviper.arrays import Array, Pixels
from pitviper.data.findings import Findings
from pitviper.data.media.colour import to_grey
from pitviper.data.media.counts import Scale, scale_of
from pitviper.data.media.images import check_frame_size
from pitviper.data.media.npy import as_picture
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions

_MOST_CHANNELS = 4


class FootageWarning(UserWarning):
    """How footage was read, or why drones may be missed in it."""


class WarningFindings(Findings):
    """Warns of each remark when it first comes, since a caller may never reach the end of the footage."""

    def __init__(self) -> None:
        super().__init__()
        self._first_lines: dict[str, str] = {}

    def remark(self, where: str, sentence: str) -> None:
        super().remark(where, sentence)
        if sentence not in self._first_lines:
            self._first_lines[sentence] = f"{where}: {sentence}"
            warn(self._first_lines[sentence])

    def conclude(self) -> None:
        """Name the other files that a remark holds for, and raise what could not be read."""
        for line in self.remarks():
            if line not in self._first_lines.values():
                warn(line)
        if failures := self.failures():
            raise InputError("\n".join(failures))


def warn(line: str) -> None:
    warnings.warn(line, FootageWarning, stacklevel=2)


def paths_of(source: object) -> list[Path]:
    """The paths, if the source is one or a list of them, and otherwise none."""
    names = source if isinstance(source, list | tuple) else [source]
    paths = [os.fspath(name) for name in names if isinstance(name, str | os.PathLike)]
    if len(paths) < len(names):
        return []
    # The address is not shown, as it may hold a password.
    if any("://" in path and not path.startswith("s3://") for path in paths):
        raise InputError("an address is no file; watch a camera with `pitviper serve`, or give its frames as arrays")
    if "" in paths:
        raise InputError("the path is empty; give an image, a video or a folder")
    return [Path(path).expanduser() for path in paths]


def timed_frames(source: Any, frame_rate_hz: float) -> Iterator[tuple[float, Any]]:
    """Each frame's time and image, from images or from pairs of both."""
    if not isinstance(source, Iterable) or (isinstance(source, np.ndarray) and _is_one_image(source)):
        raise InputError(
            f"a track needs a video's path or a series of frames, not one {type(source).__name__}; "
            "give a single image to `detect`"
        )
    number = -1
    for number, item in enumerate(source):
        time_s, image = item if isinstance(item, tuple) and len(item) == 2 else (number / frame_rate_hz, item)
        # OpenCV's `read` gives a flag and a frame, which would pass for a clock that stands at 1.
        if isinstance(time_s, bool) or not isinstance(time_s, Real) or not math.isfinite(time_s):
            raise InputError(f"frame {number}: a pair must be its time in seconds, and then its image")
        yield float(time_s), image
    if number < 0:
        raise InputError("the series holds no frame; check that its camera or file opened")


def _is_one_image(array: Array) -> bool:
    return array.ndim < 3 or (array.ndim == 3 and array.shape[2] <= _MOST_CHANNELS)


def pixels_of(image: Any, reading: ReadOptions, where: str, remarks: list[str]) -> Pixels:
    """White-hot grey in memory of its own, as a file with these numbers gives it. An array's colours are BGR."""
    if image is None:
        raise InputError(f"{where}: None, which is what OpenCV gives for a file that it cannot read; give the path")
    if isinstance(image, str | os.PathLike):
        raise InputError(f"{where}: a path among frames; give paths as one list, in their order")
    if is_rgb := isinstance(image, Image.Image):
        image = image if image.mode in ("L", "F") or image.mode.startswith("I") else image.convert("RGB")
    array = np.asarray(image)
    if array.dtype.kind not in "uif" or array.ndim < 2 or not array.size or not _is_one_image(array):
        raise InputError(
            f"{where}: {array.dtype.name} values of shape {array.shape}; give numbers as [H, W], or as [H, W, 3] in "
            "BGR order, and several frames to `track`"
        )
    check_frame_size(array.shape[1], array.shape[0], where)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    elif array.ndim == 3 and array.shape[2] >= 3 and not is_rgb:
        array = array[..., 2::-1]
    if array.dtype.kind == "u" and array.dtype.itemsize <= 2:
        scale = Scale(np.uint8 if array.dtype.itemsize == 1 else np.uint16)
    else:
        scale = scale_of([array], where)
    remarks += filter(None, [scale.remark])
    return to_grey(as_picture(array, scale, where), reading, where, remarks=remarks)
