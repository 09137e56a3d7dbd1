import io

import cv2
import numpy as np
import pytest
from PIL import Image

from pitviper.errors import InputError
from pitviper.imaging.photos import Originals, decode_photo
from pitviper_bggen.photos.thermalise import sky_share, thermal_look
from tests.bggen.helpers import jpeg, landscape

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

COPIES = {
    "smaller": lambda rgb: cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "mirrored": lambda rgb: rgb[:, ::-1],
    "graded": lambda rgb: (255 * (rgb / 255) ** 0.85).astype(np.uint8),
    "trimmed": lambda rgb: rgb[2:-2, 3:-3],
}


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def test_real_photos_are_distinct_and_their_copies_are_not(real_data):
    files = [path.read_bytes() for path in sorted((real_data / "photos").glob("*.jpg"))]
    originals = Originals(200)
    assert all(originals.admit(data, "") for data in files)
    for name, copy in COPIES.items():
        missed = sum(originals.admit(jpeg(copy(decode_photo(data, "", 999)), 70), "") for data in files)
        assert missed <= 1, name


def test_a_photo_reads_the_same_however_it_was_saved():
    rgb = landscape(0)[0]
    image, exif = Image.fromarray(rgb), Image.Exif()
    exif[0x0112] = 6
    for data in (
        saved(image.convert("RGBA"), "PNG"),
        saved(image, "WEBP", lossless=True),
        saved(image, "TIFF"),
        saved(image.convert("CMYK"), "JPEG", quality=98),
        saved(image.rotate(90, expand=True), "JPEG", quality=98, exif=exif),
    ):
        assert np.abs(decode_photo(data, "", 999) - rgb.astype(int)).mean() < 3
    deep = saved(Image.fromarray(rgb[..., 0].astype(np.uint16) * 257), "PNG")
    assert np.array_equal(decode_photo(deep, "", 999)[..., 1], rgb[..., 0])


@pytest.mark.parametrize("data", [b"", b"<html>", jpeg(landscape(0)[0])[:2000]])
def test_a_broken_photo_is_named(data):
    with pytest.raises(InputError, match=r"a\.jpg: damaged"):
        decode_photo(data, "a.jpg", 999)


@pytest.mark.parametrize("size_wh", [(320, 240), (900, 500)])
def test_the_sky_is_found_and_made_cold_and_a_bird_in_it_is_removed(size_wh):
    rgb, sky = landscape(1, size_wh)
    cv2.circle(rgb, (100, 30), 2, (20, 20, 20), -1)
    found = sky_share(rgb)
    assert np.mean((found > 0.5) == sky) > 0.98
    grey = thermal_look(np.random.default_rng(0), rgb, found)
    assert np.quantile(grey[sky], 0.95) < np.quantile(grey[~sky], 0.05)
    assert np.ptp(grey[24:37, 90:110]) < 8


@pytest.mark.parametrize(
    "rgb",
    [
        np.zeros((50, 60, 3), np.uint8),
        np.full((50, 60, 3), 255, np.uint8),
        np.full((1, 1, 3), 9, np.uint8),
        np.random.default_rng(0).integers(0, 256, (3, 900, 3), np.uint8),
        np.random.default_rng(0).integers(0, 256, (90, 40, 3), np.uint8),
    ],
)
def test_odd_photos_still_give_a_frame(rgb):
    assert thermal_look(np.random.default_rng(0), rgb, sky_share(rgb)).shape == rgb.shape[:2]
