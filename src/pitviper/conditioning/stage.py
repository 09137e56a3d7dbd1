"""The stage itself: which correction comes when, and what one camera's frames have in common."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.arrays import Boxes, Frame, Pixels
from pitviper.conditioning import counts, enlargement
from pitviper.conditioning.borders import Region, inside_bars, telemetry_rows
from pitviper.conditioning.dead_pixels import has_zeros, mend_dead_pixels
from pitviper.conditioning.interlacing import deinterlace
from pitviper.conditioning.schedule import NearSchedule, Schedule
from pitviper.errors import InputError
from pitviper.tonemap import tone_map

#: A narrower picture is taken as it is, unless it is certainly enlarged.
_LEAST_DOUBTFUL_WIDTH_PX = 480


@dataclass(frozen=True, eq=False)
class Conditioned:
    """One frame as the sensor saw it, and where that lies in the frame that the user gave."""

    #: White-hot uint8 [h, w], without bars or telemetry, at the sensor's resolution.
    frame: Frame
    #: The same at the resolution of the user's frame. It is `frame` itself unless that was shrunk.
    full_size: Frame
    #: Of the user's frame, and the part of it that the two above show.
    size_wh: tuple[int, int]
    region: Region
    #: Short phrases: what was undone, and what Pitviper cannot be sure of.
    corrections: tuple[str, ...] = ()
    #: Where the picture may be enlarged but is not surely so, `frame` stays at full size, and this is searched too.
    other_size_wh: tuple[int, int] | None = None
    #: When this camera's frames need the search for near targets.
    near: NearSchedule = field(default_factory=NearSchedule)

    @cached_property
    def picture(self) -> Frame:
        """uint8 [H, W] at the size of the user's frame, to draw on and to track in. Bars are black."""
        (width, height), (left, top, right, bottom) = self.size_wh, self.region
        if self.region.size_wh == self.size_wh:
            return self.full_size
        return cv2.copyMakeBorder(self.full_size, top, height - bottom, left, width - right, cv2.BORDER_CONSTANT)

    def to_file(self, boxes_xyxy: Boxes) -> Boxes:
        """Boxes [N, 4] in the pixels of `frame`, as boxes in those of the user's frame."""
        (width, height), (left, top) = self.region.size_wh, self.region[:2]
        scale_x, scale_y = width / self.frame.shape[1], height / self.frame.shape[0]
        return boxes_xyxy * (scale_x, scale_y, scale_x, scale_y) + (left, top, left, top)


class _Enlargement(NamedTuple):
    """What is known of the sensor's size behind pictures of `picture_wh`."""

    picture_wh: tuple[int, int]
    sensor_wh: tuple[int, int] | None
    is_sure: bool

    def fits(self, picture: Frame) -> bool:
        # The edge of a bar can be found a few pixels off from one frame to the next.
        return all(abs(side - known) <= 16 for side, known in zip(picture.shape[::-1], self.picture_wh, strict=True))


class Conditioner:
    """Conditions the frames of one camera or recording. Several threads may call it, with frames in any order.

    Example:
        >>> conditioner = Conditioner()
        >>> for pixels in frames:
        ...     found = detector.detect(conditioner.condition(pixels))
    """

    def __init__(self) -> None:
        self._camera: _Camera | None = None

    def condition(self, pixels: Pixels) -> Conditioned:
        """The sensor's picture in a white-hot frame, uint8 or uint16 [H, W], which is left as it is."""
        if pixels.dtype not in (np.uint8, np.uint16) or pixels.ndim != 2 or not pixels.size:
            raise InputError(f"a frame must be grey, uint8 or uint16 [H, W], not {pixels.dtype} {list(pixels.shape)}")
        camera = self._camera
        if camera is None or camera.format != (pixels.shape, pixels.dtype):
            camera = self._camera = _Camera((pixels.shape, pixels.dtype))
        return camera.condition(pixels)


def condition(pixels: Pixels) -> Conditioned:
    """The sensor's picture in one still, uint8 or uint16 [H, W]. For video, a `Conditioner` is quicker and surer."""
    return Conditioner().condition(pixels)


class _Camera:
    """What frames of one size and depth have shown so far. A check that keeps finding nothing is made less often."""

    def __init__(self, format: tuple[object, ...]) -> None:
        self.format = format
        self._packing = Schedule(period=16, memory=256)
        self._dead_pixels = Schedule(period=64, memory=256)
        # Combs show only while something moves.
        self._combs = Schedule(period=8, memory=512)
        self._size = Schedule(period=96, memory=0)
        self._enlargement: _Enlargement | None = None
        self._near = NearSchedule()

    def condition(self, pixels: Pixels) -> Conditioned:
        corrections: list[str] = []
        size_wh = (pixels.shape[1], pixels.shape[0])
        region = Region(0, 0, *size_wh)
        if self._packing.is_due():
            pixels, region = _unpacked(pixels, corrections)
            if corrections or pixels.dtype != self.format[1]:
                self._packing.found()

        is_due = self._dead_pixels.is_due() or (pixels.dtype == np.uint16 and has_zeros(pixels))
        if is_due and (mended := mend_dead_pixels(pixels)) is not None:
            pixels = mended
            self._dead_pixels.found()
            corrections.append("mended dead pixels")

        full_size = pixels if pixels.dtype == np.uint8 else tone_map(pixels, counts.scene_ceiling(pixels))
        if self._combs.is_due() and (progressive := deinterlace(full_size)) is not None:
            full_size = progressive
            self._combs.found()
            corrections.append("smoothed rows that are combed, as by interlacing")

        # Read once, and replaced whole, since another thread may be at the next frame.
        known = self._enlargement
        if self._size.is_due() or known is None or not known.fits(full_size):
            known = self._enlargement = _survey_size(full_size, known)
        frame, other_size_wh = full_size, None
        if known.sensor_wh and known.is_sure:
            frame = enlargement.shrunk(full_size, known.sensor_wh)
            corrections.append("shrank the enlarged picture to {}x{}".format(*known.sensor_wh))
        elif known.sensor_wh:
            other_size_wh = known.sensor_wh
            corrections.append("cannot tell whether the picture is enlarged, so searched it at two sizes")
        return Conditioned(frame, full_size, size_wh, region, tuple(corrections), other_size_wh, self._near)


def _unpacked(pixels: Pixels, corrections: list[str]) -> tuple[Pixels, Region]:
    """The sensor's own values, and where they lie in the frame."""
    if pixels.dtype == np.uint16 and counts.is_byte_swapped(pixels):
        pixels = pixels.byteswap()
        corrections.append("swapped the byte order")
    header, footer = telemetry_rows(pixels)
    if header or footer:
        corrections.append("left out rows of telemetry or a dead border")
    rest = pixels[header : len(pixels) - footer]
    inside = inside_bars(rest)
    if inside.size_wh != rest.shape[::-1]:
        corrections.append("left out the bars round the picture")
    picture = np.ascontiguousarray(inside.of(rest))
    if picture.dtype == np.uint16:
        picture = _unshifted(picture, corrections)
    return picture, inside._replace(top=inside.top + header, bottom=inside.bottom + header)


def _unshifted(raw: Pixels, corrections: list[str]) -> Pixels:
    """uint16 in the sensor's own counts, or uint8 where the 16 bits hold a picture of 8."""
    step = counts.count_step(counts.sorted_sample(raw))
    if step > 1:
        raw = cv2.multiply(raw, (1 / step,))
        corrections.append(f"divided the values by their step of {step}")
    # A picture that has been through gain control is no raw counts, and each of its steps would pass for a target.
    return cv2.convertScaleAbs(raw) if raw[0, 0] <= 256 and raw.max() <= 256 else raw


def _survey_size(picture: Frame, before: _Enlargement | None) -> _Enlargement:
    picture_wh = (picture.shape[1], picture.shape[0])
    known_wh = before.sensor_wh if before and before.is_sure and before.fits(picture) else None
    found = enlargement.sensor_size(picture)
    if found and found.is_certain:
        return _Enlargement(picture_wh, found.size_wh, is_sure=True)
    # Bare sky proves little, and the camera is still the one that it was, unless it now shows sharper points.
    if known_wh and not enlargement.has_sharp_points(picture, picture_wh[0] / known_wh[0]):
        return _Enlargement(picture_wh, known_wh, is_sure=True)
    if found is None or picture_wh[0] < _LEAST_DOUBTFUL_WIDTH_PX:
        return _Enlargement(picture_wh, known_wh or enlargement.likely_sensor_size(picture), is_sure=False)
    factor = picture_wh[0] / found.size_wh[0]
    is_sure = factor > enlargement.SOFTEST_LENS_PX and not enlargement.has_sharp_points(picture, factor)
    return _Enlargement(picture_wh, found.size_wh, is_sure)
