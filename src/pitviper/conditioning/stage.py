"""The stage itself: which correction comes when, and what one camera's frames have in common."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pitviper.arrays import Boxes, Frame, Pixels
from pitviper.conditioning import counts
from pitviper.conditioning.borders import Region, inside_bars, telemetry_rows
from pitviper.conditioning.dead_pixels import has_zeros, mend_dead_pixels
from pitviper.conditioning.interlacing import deinterlace
from pitviper.errors import InputError
from pitviper.tonemap import tone_map

#: The slow checks look at one frame in this many, about once a second.
_SURVEY_FRAMES = 32


@dataclass(frozen=True, eq=False)
class Conditioned:
    """One frame as the sensor saw it, and where that lies in the frame that the user gave."""

    #: White-hot uint8 [h, w], without bars or telemetry, at the sensor's resolution.
    frame: Frame
    #: The same at the resolution of the user's frame. It is `frame` itself unless that was enlarged.
    full_size: Frame
    #: Of the user's frame, and the part of it that the two above show.
    size_wh: tuple[int, int]
    region: Region
    #: Short phrases: what was undone, and what Pitviper cannot be sure of.
    corrections: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    #: False where shrinking may have lost a target, so that `full_size` must be searched too.
    is_sure_of_size: bool = True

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


class Conditioner:
    """Conditions the frames of one camera or recording. Several threads may call it, with frames in any order."""

    def __init__(self) -> None:
        self._format: tuple[object, ...] = ()
        self._frames = 0
        self._has_dead_pixels = False

    def condition(self, pixels: Pixels) -> Conditioned:
        """The sensor's picture in a white-hot frame, uint8 or uint16 [H, W], which is left as it is."""
        if pixels.dtype not in (np.uint8, np.uint16) or pixels.ndim != 2 or not pixels.size:
            raise InputError(f"a frame must be grey, uint8 or uint16 [H, W], not {pixels.dtype} {list(pixels.shape)}")
        if (pixels.shape, pixels.dtype) != self._format:
            self._format, self._frames = (pixels.shape, pixels.dtype), 0
        is_survey = self._frames % _SURVEY_FRAMES == 0
        self._frames += 1

        corrections: list[str] = []
        size_wh = (pixels.shape[1], pixels.shape[0])
        if pixels.dtype == np.uint16 and counts.is_byte_swapped(pixels):
            pixels = pixels.byteswap()
            corrections.append("swapped the byte order")
        region = _picture_region(pixels, corrections)
        pixels = self._mend(np.ascontiguousarray(region.of(pixels)), is_survey, corrections)
        full_size = pixels if pixels.dtype == np.uint8 else _grey_levels(pixels, corrections)
        if (progressive := deinterlace(full_size)) is not None:
            full_size = progressive
            corrections.append("removed the combing of interlaced video")
        return Conditioned(full_size, full_size, size_wh, region, tuple(corrections))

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


def _picture_region(pixels: Pixels, corrections: list[str]) -> Region:
    header, footer = telemetry_rows(pixels)
    if header or footer:
        corrections.append("left out rows of telemetry or a dead border")
    rest = pixels[header : len(pixels) - footer]
    inside = inside_bars(rest)
    if inside.size_wh != rest.shape[::-1]:
        corrections.append("left out the bars round the picture")
    return inside._replace(top=inside.top + header, bottom=inside.bottom + header)


def _grey_levels(raw: Pixels, corrections: list[str]) -> Frame:
    ordered = counts.sorted_sample(raw)
    if (step := counts.count_step(ordered)) > 1:
        raw = cv2.multiply(raw, (1 / step,))
        ordered = counts.sorted_sample(raw)
        corrections.append(f"divided the values by their step of {step}")
    # A picture that has been through gain control is no raw counts, and each of its steps would pass for a target.
    if ordered[-1] <= 256 and raw.max() <= 256:
        return cv2.convertScaleAbs(raw)
    ceiling = counts.scene_ceiling(ordered)
    if ceiling is None:
        return tone_map(raw)
    corrections.append("kept a hot area, such as the sun, from dimming the scene")
    return tone_map(counts.flatten_hot_areas(raw, ceiling), ceiling)
