"""Stored backgrounds, and the part of one that a frame shows."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.data.stored import StoredDataset
from pitviper.imaging.range_codes import SKY_CODE
from pitviper.specs.base import Range
from pitviper.tonemap import tone_map
from pitviper_render import distributions
from pitviper_render.levels import looked_up
from pitviper_render.physics import band_radiance, radiance_by_centikelvin

#: Grey pictures have no temperatures. Black and white stand for these, about a mild day's air.
_GREY_AIR_K = 288.0
GREY_RADIANCE = (float(band_radiance(_GREY_AIR_K - 18)), float(band_radiance(_GREY_AIR_K + 8)))


@dataclass(frozen=True)
class Window:
    """Where a frame lies in its background."""

    centre_xy: tuple[float, float]
    #: Frame pixels to one background pixel.
    zoom: float
    roll_rad: float
    mirrored: bool
    background_wh: tuple[int, int]

    def to_background(self, size_wh: tuple[int, int], shift_xy: Floats | None = None, camera_zoom: float = 1) -> Floats:
        """The [2, 3] map from frame to background pixels, with the picture enlarged and then moved in the frame."""
        linear = self._linear / camera_zoom
        centre = (np.array(size_wh) - 1) / 2 + (0 if shift_xy is None else shift_xy)
        return np.column_stack([linear, self.centre_xy - linear @ centre])

    def least_camera_zoom(self, size_wh: tuple[int, int]) -> float:
        """Zoomed out further, the frame would be larger than the background."""
        return min(float((np.abs(self._linear) @ size_wh / self.background_wh).max()), 1)

    def within_background(self, size_wh: tuple[int, int], shift_xy: Floats, camera_zoom: float) -> Floats:
        """The shift nearest to `shift_xy` at which the frame shows nothing beyond the background's edges."""
        linear = self._linear / camera_zoom
        half_wh = np.abs(linear) @ size_wh / 2
        centre_xy = self.centre_xy - linear @ shift_xy
        allowed_xy = np.clip(centre_xy, half_wh - 0.5, self.background_wh - half_wh - 0.5)
        if np.abs(allowed_xy - centre_xy).max() < 1e-6:
            return shift_xy
        return np.linalg.solve(linear, self.centre_xy - allowed_xy)

    @cached_property
    def _linear(self) -> Floats:
        cos, sin = math.cos(self.roll_rad), math.sin(self.roll_rad)
        return np.array([[cos, -sin], [sin, cos]]) * [-1 if self.mirrored else 1, 1] / self.zoom


class Background:
    """One stored background. Each layer is decoded when it is first needed."""

    def __init__(self, dataset: StoredDataset, index: int) -> None:
        self._dataset, self._index = dataset, index
        sample = dataset.samples[index]
        self.name, self.meta = sample.name, sample.meta
        self.size_wh = sample.size_wh
        self.source: str = sample.meta.get("source", "site")
        self.air_k: float = sample.meta.get("air_k", _GREY_AIR_K)
        self.horizon_y: float | None = sample.meta.get("horizon_y")

    @property
    def already_imaged(self) -> bool:
        """A frame of the user's site has been through their lens, detector and gain control."""
        return self.source == "site"

    @cached_property
    def range_codes(self) -> Array | None:
        return self._dataset.layer(self._index, "range")

    @cached_property
    def land_cover(self) -> Array | None:
        return self._dataset.layer(self._index, "cover")

    @cached_property
    def radiance(self) -> Floats:
        if self.source == "procedural":
            return looked_up(radiance_by_centikelvin(), self._dataset.pixels(self._index))
        black, white = GREY_RADIANCE
        return black + tone_map(self._dataset.pixels(self._index)).astype(np.float32) * ((white - black) / 255)

    @cached_property
    def sky_radiance(self) -> Floats:
        """The sky alone, also behind the land. A picture without a sky layer stands for its own sky."""
        sky = self._dataset.layer(self._index, "sky")
        if sky is None:
            return self.radiance
        # The layer has half the size, and its softer clouds would leave outlines where they are faded out.
        behind = cv2.resize(looked_up(radiance_by_centikelvin(), sky), self.size_wh)
        return np.where(self.range_codes == SKY_CODE, self.radiance, behind)

    @cached_property
    def clouds(self) -> Floats:
        """How far the sky differs from its smooth rise towards the horizon."""
        by_row = self.sky_radiance[:, ::8].mean(axis=1, keepdims=True)
        rows = np.linspace(-1, 1, len(by_row))
        smooth = np.polynomial.Legendre.fit(rows, by_row[:, 0], deg=4)(rows)
        return self.sky_radiance - smooth[:, None].astype(np.float32)


def sample_window(
    rng: np.random.Generator, background: Background, size_wh: tuple[int, int], sky_share: Range | None
) -> Window:
    """A window inside the background, with the wanted share of sky as far as the background allows."""
    least_zoom = max(size_wh[0] / background.size_wh[0], size_wh[1] / background.size_wh[1])
    # Below half size, sampling would skip pixels; far above full size, edges would turn soft.
    low = max(0.5, least_zoom * 1.08)
    zoom = distributions.log_between(rng, low, max(1.15, low * 1.2))
    roll_rad = min(max(rng.normal(0, 0.02), -0.06), 0.06)
    mirrored, place_xy = distributions.happens(rng, 0.5), rng.random(2)
    if background.already_imaged:
        # Whole pixels at the camera's own scale keep its noise and sharpness.
        zoom, roll_rad = max(1.0, least_zoom), 0.0
    half_wh = np.array(size_wh) / zoom / 2
    half_wh = half_wh + abs(math.sin(roll_rad)) * half_wh[::-1]
    room_wh = np.maximum(np.array(background.size_wh) - 2 * half_wh, 0)
    corner_xy = place_xy * room_wh
    if sky_share is not None and background.range_codes is not None:
        wanted = sky_share.low + (sky_share.high - sky_share.low) * place_xy[1]
        left, (width, height) = int(corner_xy[0]), (2 * half_wh).astype(int)
        sky_by_row = (background.range_codes[:, left : left + width : 8] == SKY_CODE).mean(axis=1)
        sky_by_top = np.convolve(sky_by_row, np.full(height, 1 / height), "valid")
        corner_xy[1] = min(np.abs(sky_by_top - wanted).argmin(), room_wh[1])
    centre_x, centre_y = np.floor(corner_xy) + half_wh - 0.5
    return Window((float(centre_x), float(centre_y)), zoom, roll_rad, mirrored, background.size_wh)


def can_show(background: Background, sky_share: Range | None) -> bool:
    """Whether a window of about half the background's height can hold that much sky, judging by its horizon."""
    if sky_share is None or background.horizon_y is None:
        return True
    top = background.horizon_y / background.size_wh[1] - (sky_share.low + sky_share.high) / 4
    # What stands on the horizon takes some of the sky above it, so the window must be free to move up.
    return top >= 0.1 and (top <= 0.6 or sky_share.high == 1)


def cut(layer: Array, to_background: Floats, size_wh: tuple[int, int]) -> Array:
    """The frame's part of a layer. Range codes are not blended, since a mean of sky and land is neither."""
    method = cv2.INTER_NEAREST if layer.dtype == np.uint8 else cv2.INTER_LINEAR
    # The camera stays over its background. Only drifting cloud comes in from beyond the edge.
    return cv2.warpAffine(
        layer, to_background, size_wh, flags=method | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT
    )


def values_at(layer: Array, points_xy: Floats) -> Array:
    """The layer at one point or at several [N, 2], or at the nearest that it has."""
    columns, rows = points_xy.astype(int).T
    return layer.take(np.ravel_multi_index((rows, columns), layer.shape, mode="clip"))
