"""Decoding image files at their full depth."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile

from pitviper.arrays import Array, Pixels
from pitviper.data import limits
from pitviper.data.colour import to_grey
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM")
#: For each EXIF orientation: whether to swap the axes, then the step along rows and along columns.
_TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


@dataclass(frozen=True)
class Header:
    #: As viewers and labelling tools show the image, which is after its EXIF orientation.
    size_wh: tuple[int, int]
    turned: bool


def read_header(file: IO[bytes], where: str) -> Header:
    with _opened(file, where) as image:
        turn = _TURNS.get(_orientation(image))
        return Header(image.size[::-1] if turn and turn[0] else image.size, turned=turn is not None)


def decode_image(data: bytes, options: ReadOptions, where: str, upright: bool = True) -> Pixels:
    """An image file's content as white-hot grey, uint8 or uint16 [H, W]. `where` names it in errors."""
    with _opened(io.BytesIO(data), where) as image:
        turn = _TURNS.get(_orientation(image)) if upright else None
        pixels = _deep_channels(data) if _has_deep_channels(image) else _pixels(image, where)
    if turn:
        pixels = (pixels.swapaxes(0, 1) if turn[0] else pixels)[:: turn[1], :: turn[2]]
    return to_grey(np.ascontiguousarray(pixels), options, where)


def check_frame_size(width: int, height: int, where: str) -> None:
    if max(width, height) > limits.MAX_FRAME_SIDE_PX or width * height > limits.MAX_FRAME_PIXELS:
        raise _too_large(where, f"{width}x{height} pixels")


def _too_large(where: str, size: str) -> InputError:
    return InputError(
        f"{where}: {size}, over the limit of {limits.MAX_FRAME_PIXELS:,} pixels "
        f"and {limits.MAX_FRAME_SIDE_PX:,} a side; cut it into tiles"
    )


@contextmanager
def _opened(file: IO[bytes], where: str) -> Iterator[ImageFile.ImageFile]:
    try:
        # Pillow warns of large images and odd metadata. The first are refused here, and the second is not used.
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            check_frame_size(*image.size, where)
            # A camera's JPEG can carry a preview as a second picture; that is no frame.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise InputError(f"{where}: holds several frames; save them as one file each, or as a video")
            yield image
    except Image.DecompressionBombError:
        raise _too_large(where, "too many pixels") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{where}: not a PNG, JPEG, TIFF, BMP, WebP or PGM image; replace or remove it") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{where}: a damaged image ({error}); replace or remove it") from None


def _orientation(image: Image.Image) -> int:
    # Without this test Pillow would decode a whole PNG in search of EXIF. It turns a TIFF by itself.
    return image.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in image.info else 1


def _has_deep_channels(image: ImageFile.ImageFile) -> bool:
    """Pillow would cut 16-bit colour to 8 bits. Only the decoder's raw mode, or PPM's largest value, tells."""
    if image.mode not in ("RGB", "RGBA") or not image.tile:
        return False
    arguments = image.tile[0].args
    if image.format == "PPM":
        return isinstance(arguments, tuple) and arguments[-1] > 255
    return image.format in ("PNG", "TIFF") and ";16" in str(arguments)


def _deep_channels(data: bytes) -> Array:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    return pixels if pixels.ndim == 2 else pixels[..., 2::-1]


def _pixels(image: Image.Image, where: str) -> Array:
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.array(image)
        if not (values.min() >= 0 and values.max() < 2**16) or (image.mode == "F" and (values % 1).any()):
            raise InputError(
                f"{where}: holds values that are not whole counts from 0 to 65535; "
                "save it as 16-bit, for temperatures as kelvin times 100"
            )
        return values.astype(np.uint16)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return np.array(image if image.mode == mode else image.convert(mode))
