"""Visible-light photos: reading them in colour, and telling which are copies of each other."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image, ImageOps

from pitviper.arrays import Array
from pitviper.errors import InputError

#: Beside photos, a file that maps each one's path to its credit.
CREDITS_FILE = "credits.json"

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM")
_THUMBNAIL_PX, _FREQUENCIES = 64, 12
#: Of a fingerprint's signs, unrelated photos share about half, and resized or recompressed copies nearly all.
_SAME_SHARE = 0.84


def decode_photo(data: bytes, where: str, longest_px: int) -> Array:
    """RGB uint8 [H, W, 3], upright, and shrunk if it is larger than `longest_px`. `where` names it in errors."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            # Phones take photos far larger than any thermal frame; a JPEG is shrunk while it is decoded.
            image.draft(None, (longest_px, longest_px // 2))
            photo: Image.Image = ImageOps.exif_transpose(image)
    except Image.DecompressionBombError:
        raise InputError(f"{where}: too many pixels for a photo; shrink or remove it") from None
    except (OSError, SyntaxError, ValueError, EOFError):
        raise InputError(
            f"{where}: damaged, or not a JPEG, PNG, WebP, TIFF or BMP photo; replace or remove it"
        ) from None
    if photo.mode.startswith("I"):
        # Pillow's own conversion would clip 16-bit grey at 255.
        photo = Image.fromarray((np.array(photo) >> 8).astype(np.uint8))
    photo = photo.convert("RGB")
    photo.thumbnail((longest_px, longest_px), Image.Resampling.BOX)
    return np.array(photo)


class Originals:
    """Remembers photos by the signs of their coarse cosine transform, which survive resizing, grading and JPEG."""

    def __init__(self, capacity: int) -> None:
        self._prints = np.empty((capacity, _FREQUENCIES**2), np.float32)
        self._count = 0

    def admit(self, data: bytes, where: str) -> bool:
        """Remember this photo, unless it or its mirror image nearly equals an earlier one."""
        grey = cv2.cvtColor(decode_photo(data, where, 4 * _THUMBNAIL_PX), cv2.COLOR_RGB2GRAY)
        thumbnail = cv2.resize(grey.astype(np.float32), (_THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA)
        signs = np.where(cv2.dct(thumbnail)[:_FREQUENCIES, :_FREQUENCIES] > 0, 1, -1)
        mirrored = signs * (-1) ** np.arange(_FREQUENCIES)
        agreement = self._prints[: self._count] @ np.array([signs.ravel(), mirrored.ravel()], np.float32).T
        if (agreement.max(initial=0) / signs.size + 1) / 2 >= _SAME_SHARE:
            return False
        self._prints[self._count] = signs.ravel()
        self._count += 1
        return True
