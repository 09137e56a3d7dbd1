"""The stage itself: which correction comes when, and what one camera's frames have in common."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from pitviper.arrays import Boxes, Frame, Pixels
from pitviper.conditioning import counts, enlargement
from pitviper.conditioning.borders import Region, inside_bars, telemetry_rows
from pitviper.conditioning.dead_pixels import has_zeros, mend_dead_pixels
from pitviper.conditioning.interlacing import deinterlace
from pitviper.errors import InputError
from pitviper.tonemap import tone_map

#: The slow checks look at one frame in this many, and once soon after the first, which a decoder may have left grey.
_SURVEY_FRAMES, _SECOND_SURVEY_FRAME = 64, 8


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
    problems: tuple[str, ...] = ()
    #: Where the picture may be enlarged but is not surely so, `frame` stays at full size, and this is searched too.
    other_size_wh: tuple[int, int] | None = None

    @cached_property
    def picture(self) -> Frame:
        """uint8 [H, W] at the size of the user's frame, to draw on and to track in. Bars are black."""
        (width, height), (left, top, right, bottom) = self.size_wh, self.region
        if self.region.size_wh == self.size_wh:
            return self.full_size
        return cv2.copyMakeBorder(self.full_size, top, height - bottom, left, width - right, cv2.BORDER_CONSTANT)

    def to_file(self, boxes_xyxy: Boxes) -> Boxes:
        """Boxes [N, 4] in the pixels of `frame`, as boxes in those of the user's frame."""
        return boxes_xyxy * self._scale_xyxy + self._corner_xyxy

    def to_sensor(self, boxes_xyxy: Boxes) -> Boxes:
        """The reverse of `to_file`."""
        return (boxes_xyxy - self._corner_xyxy) / self._scale_xyxy

    @property
    def _scale_xyxy(self) -> Boxes:
        return np.tile(np.divide(self.region.size_wh, self.frame.shape[::-1]), 2)

    @property
    def _corner_xyxy(self) -> Boxes:
        return np.tile(np.array(self.region[:2], float), 2)


class _Enlargement(NamedTuple):
    """What is known of the sensor's size behind pictures of `picture_wh`."""

    picture_wh: tuple[int, int]
    sensor_wh: tuple[int, int] | None
    is_sure: bool

    def fits(self, picture: Frame) -> bool:
        # The edge of a bar can be found a few pixels off from one frame to the next.
        return all(abs(side - known) <= 16 for side, known in zip(picture.shape[::-1], self.picture_wh, strict=True))


class Conditioner:
    """Conditions the frames of one camera or recording. Several threads may call it, with frames in any order."""

    def __init__(self) -> None:
        self._format: tuple[object, ...] = ()
        self._frames = 0
        self._has_dead_pixels = False
        self._enlargement: _Enlargement | None = None

    def condition(self, pixels: Pixels) -> Conditioned:
        """The sensor's picture in a white-hot frame, uint8 or uint16 [H, W], which is left as it is."""
        if pixels.dtype not in (np.uint8, np.uint16) or pixels.ndim != 2 or not pixels.size:
            raise InputError(f"a frame must be grey, uint8 or uint16 [H, W], not {pixels.dtype} {list(pixels.shape)}")
        if (pixels.shape, pixels.dtype) != self._format:
            self._format, self._frames, self._enlargement = (pixels.shape, pixels.dtype), 0, None
        is_survey = self._frames % _SURVEY_FRAMES == 0 or self._frames == _SECOND_SURVEY_FRAME
        self._frames += 1

        corrections: list[str] = []
        size_wh = (pixels.shape[1], pixels.shape[0])
        if pixels.dtype == np.uint16 and counts.is_byte_swapped(pixels):
            pixels = pixels.byteswap()
            corrections.append("swapped the byte order")
        region = _picture_region(pixels, corrections)
        pixels = np.ascontiguousarray(region.of(pixels))
        if pixels.dtype == np.uint16:
            pixels = _unshifted(pixels, corrections)
        pixels = self._mend(pixels, is_survey, corrections)
        full_size = pixels if pixels.dtype == np.uint8 else tone_map(pixels, counts.scene_ceiling(pixels))
        if (progressive := deinterlace(full_size)) is not None:
            full_size = progressive
            corrections.append("removed the combing of interlaced video")
        # Read once, and replaced whole, since another thread may be at the next frame.
        known = self._enlargement
        if is_survey or known is None or not known.fits(full_size):
            known = self._enlargement = _survey_size(full_size, known)
        if known.sensor_wh is None:
            return Conditioned(full_size, full_size, size_wh, region, tuple(corrections))
        sensor = "{}x{}".format(*known.sensor_wh)
        if not known.is_sure:
            doubt = f"the picture may be enlarged from about {sensor}, so both sizes are searched, which is slower"
            return Conditioned(full_size, full_size, size_wh, region, (*corrections, doubt), (), known.sensor_wh)
        corrections.append(f"shrank the enlarged picture to {sensor}")
        frame = enlargement.shrunk(full_size, known.sensor_wh)
        return Conditioned(frame, full_size, size_wh, region, tuple(corrections))

    def _mend(self, pixels: Pixels, is_survey: bool, corrections: list[str]) -> Pixels:
        if not (is_survey or self._has_dead_pixels or (pixels.dtype == np.uint16 and has_zeros(pixels))):
            return pixels
        mended = mend_dead_pixels(pixels)
        self._has_dead_pixels = mended is not None
        if mended is None:
            return pixels
        corrections.append("mended dead pixels")
        return mended


def condition(pixels: Pixels) -> Conditioned:
    """The sensor's picture in one still, uint8 or uint16 [H, W]. For video, a `Conditioner` is quicker and surer."""
    return Conditioner().condition(pixels)


def _survey_size(picture: Frame, before: _Enlargement | None) -> _Enlargement:
    picture_wh = (picture.shape[1], picture.shape[0])
    proven_wh = enlargement.sensor_size(picture)
    # Bare sky proves nothing, and the camera is still the one that it was.
    sensor_wh = proven_wh or (before.sensor_wh if before and before.fits(picture) else None)
    if sensor_wh is None:
        return _Enlargement(picture_wh, enlargement.likely_sensor_size(picture), is_sure=False)
    is_sharper = enlargement.has_sharp_points(picture, picture_wh[0] / sensor_wh[0])
    if is_sharper and not proven_wh:
        return _Enlargement(picture_wh, enlargement.likely_sensor_size(picture), is_sure=False)
    return _Enlargement(picture_wh, sensor_wh, is_sure=bool(proven_wh) and not is_sharper)


def _picture_region(pixels: Pixels, corrections: list[str]) -> Region:
    header, footer = telemetry_rows(pixels)
    if header or footer:
        corrections.append("left out rows of telemetry or a dead border")
    rest = pixels[header : len(pixels) - footer]
    inside = inside_bars(rest)
    if inside.size_wh != rest.shape[::-1]:
        corrections.append("left out the bars round the picture")
    return inside._replace(top=inside.top + header, bottom=inside.bottom + header)


def _unshifted(raw: Pixels, corrections: list[str]) -> Pixels:
    """uint16 in the sensor's own counts, or uint8 where the 16 bits hold a picture of 8."""
    step = counts.count_step(counts.sorted_sample(raw))
    if step > 1:
        raw = cv2.multiply(raw, (1 / step,))
        corrections.append(f"divided the values by their step of {step}")
    # A picture that has been through gain control is no raw counts, and each of its steps would pass for a target.
    return cv2.convertScaleAbs(raw) if raw[0, 0] <= 256 and raw.max() <= 256 else raw
