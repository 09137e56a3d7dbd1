"""Decoding image files at their full depth."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from pitviper.arrays import Array, Boxes, Pixels
from pitviper.data import limits
from pitviper.data.media import npy
from pitviper.data.media.colour import to_grey
from pitviper.data.media.counts import scale_of
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions

COUNTS_UNUSED = "a radiometric JPEG was read as its picture; to use its raw counts, export them as 16-bit TIFF"
#: The counts of a 160x120 sensor.
_LEAST_COUNTS_BYTES = 160 * 120 * 2
_TAG = ExifTags.Base
_PLAIN_TAGS = (_TAG.ImageWidth, _TAG.ImageLength, _TAG.BitsPerSample, _TAG.PhotometricInterpretation, _TAG.Orientation)
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM")
#: For each EXIF orientation: whether to swap the axes, then the step along rows and along columns.
_TURNS = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


@dataclass(frozen=True)
class Header:
    #: As viewers and labelling tools show the image, which is after its EXIF orientation.
    size_wh: tuple[int, int]
    turned: bool
    #: A JPEG that carries its camera's raw counts beside the picture. Only the picture is read.
    is_radiometric: bool = False


def read_header(file: IO[bytes], where: str) -> Header:
    if layout := _npy_layout(file, where):
        return Header(layout.size_wh, turned=False)
    if packed := _packed_tiff(file, where):
        return Header(packed[0], turned=False)
    with _opened(file, where) as image:
        turn = _TURNS.get(_orientation(image))
        return Header(image.size[::-1] if turn and turn[0] else image.size, turn is not None, _is_radiometric(image))


def decode_image(
    data: bytes,
    options: ReadOptions,
    where: str,
    upright: bool = True,
    targets_xyxy: Boxes | None = None,
    remarks: list[str] | None = None,
) -> Pixels:
    """An image file's content as white-hot grey, uint8 or uint16 [H, W].

    `where` names it in errors. `remarks` gains what the user should hear of how it was read.
    """
    remarks = [] if remarks is None else remarks
    if layout := _npy_layout(file := io.BytesIO(data), where):
        scale = npy.read_scale(file, layout, where)
        remarks += filter(None, [scale.remark])
        pixels = npy.as_picture(next(npy.stored_frames(file, layout, where)), scale, where)
        return to_grey(pixels, options, where, targets_xyxy, remarks)
    if packed := _packed_tiff(io.BytesIO(data), where):
        # OpenCV moves the counts to the top of 16 bits.
        return to_grey(_by_opencv(data, where) >> (16 - packed[1]), options, where)
    with _opened(io.BytesIO(data), where) as image:
        turn = _TURNS.get(_orientation(image)) if upright else None
        if _is_radiometric(image):
            remarks.append(COUNTS_UNUSED)
        pixels = _by_opencv(data, where) if _pillow_alters_counts(image) else _pixels(image, where, remarks)
    if turn:
        pixels = (pixels.swapaxes(0, 1) if turn[0] else pixels)[:: turn[1], :: turn[2]]
    return to_grey(np.ascontiguousarray(pixels), options, where, targets_xyxy, remarks)


def _npy_layout(file: IO[bytes], where: str) -> npy.NpyLayout | None:
    start = file.read(len(npy.NPY_MAGIC))
    file.seek(0)
    if start != npy.NPY_MAGIC and not where.lower().endswith(npy.NPY_SUFFIX):
        return None
    layout = npy.read_layout(file, where)
    if layout.frames > 1:
        raise InputError(f"{where}: holds {layout.frames:,} frames where one is expected; save them as one file each")
    check_frame_size(*layout.size_wh, where)
    return layout


def _is_radiometric(image: Image.Image) -> bool:
    """FLIR and InfiRay sign their segments. DJI and others fill APP3 segments with the bare counts."""
    segments = getattr(image, "applist", ())
    is_signed = any(data.startswith(b"FLIR\0") or data[4:10] == b"IJPEG\0" for _, data in segments)
    return is_signed or sum(len(data) for marker, data in segments if marker == "APP3") >= _LEAST_COUNTS_BYTES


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
            # Both Pillow and OpenCV scramble deep colour that is stored a channel at a time.
            tags = _tiff_tags(image)
            is_planar = tags.get(_TAG.PlanarConfiguration) == 2 and image.mode.startswith("RGB")
            if is_planar and tags[_TAG.BitsPerSample][0] > 8:
                raise _unusual_tiff(where)
            yield image
    except Image.DecompressionBombError:
        raise _too_large(where, "too many pixels") from None
    except UnidentifiedImageError:
        file.seek(0)
        if file.read(4) in TiffImagePlugin.PREFIXES:
            raise _unusual_tiff(where) from None
        raise InputError(f"{where}: not a PNG, JPEG, TIFF, BMP, WebP or PGM image; replace or remove it") from None
    except (OSError, SyntaxError, TypeError, ValueError, EOFError) as error:
        raise InputError(f"{where}: a damaged image ({error}); replace or remove it") from None


def _tiff_tags(image: Image.Image) -> Mapping[int, Any]:
    return image.tag_v2 if isinstance(image, TiffImagePlugin.TiffImageFile) else {}


def _orientation(image: Image.Image) -> int:
    # Without this test Pillow would decode a whole PNG in search of EXIF. It turns a TIFF by itself.
    return image.getexif().get(_TAG.Orientation, 1) if "exif" in image.info else 1


def _packed_tiff(file: IO[bytes], where: str) -> tuple[tuple[int, int], int] | None:
    """The size and depth of a TIFF with 10 or 14 bits a pixel, which Pillow does not open; else None."""
    start = file.read(8)
    file.seek(0)
    if len(start) < 8 or start[:4] not in (b"II*\0", b"MM\0*"):
        return None
    directory = TiffImagePlugin.ImageFileDirectory_v2(start)
    with warnings.catch_warnings(action="ignore"):
        file.seek(directory.next)
        directory.load(file)
        tags: dict[int, Any] = {tag: directory.get(tag) for tag in _PLAIN_TAGS}
    file.seek(0)
    if tags.get(_TAG.BitsPerSample) not in ((10,), (14,)):
        return None
    width, height = tags.get(_TAG.ImageWidth), tags.get(_TAG.ImageLength)
    is_plain = tags.get(_TAG.PhotometricInterpretation) == (tags.get(_TAG.Orientation) or 1) == 1 and not directory.next
    if not (is_plain and isinstance(width, int) and isinstance(height, int)):
        raise _unusual_tiff(where)
    check_frame_size(width, height, where)
    return (width, height), int(tags[_TAG.BitsPerSample][0])


def _unusual_tiff(where: str) -> InputError:
    return InputError(f"{where}: a damaged or unusual kind of TIFF; save it as one 8- or 16-bit grey frame")


def _pillow_alters_counts(image: ImageFile.ImageFile) -> bool:
    """It would cut 16-bit colour to 8 bits, and stretch a deep PGM. The decoder's arguments tell of both."""
    arguments = image.tile[0].args if image.tile else ()
    if image.format == "PPM":
        return image.mode in ("I", "RGB") and isinstance(arguments, tuple) and arguments[-1] > 255
    return image.mode in ("RGB", "RGBA") and image.format in ("PNG", "TIFF") and ";16" in str(arguments)


def _by_opencv(data: bytes, where: str) -> Array:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise InputError(f"{where}: a damaged image (its pixels cannot be decoded); replace or remove it")
    return pixels if pixels.ndim == 2 else pixels[..., 2::-1]


def _pixels(image: Image.Image, where: str, remarks: list[str]) -> Array:
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.array(image)
        if values.dtype.kind != "u":
            scale = scale_of([values], where)
            remarks += filter(None, [scale.remark])
            values = scale.applied(values)
        # Pillow heeds a TIFF's "white is zero" only at 8 bits.
        is_negative = _tiff_tags(image).get(_TAG.PhotometricInterpretation) == 0
        return np.invert(values.astype(np.uint16)) if is_negative else values.astype(np.uint16)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return np.array(image if image.mode == mode else image.convert(mode))
