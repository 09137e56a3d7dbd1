"""A background as it reaches the lens: under the scene's weather, and seen by its moving camera."""

from collections.abc import Sequence

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.imaging.range_codes import RANGE_M_BY_CODE, SKY_CODE
from pitviper_render.physics import through_air
from pitviper_render.recipes.skyline import Skyline
from pitviper_render.recipes.weather import Weather
from pitviper_render.scene.background import Background, cut
from pitviper_render.scene.scene import Scene

_MARGIN_PX = 2


class Scenery:
    """The weather is applied once, to all that the scene's frames will show. A frame then only cuts out its part."""

    def __init__(self, scene: Scene, background: Background, weather: Weather, skyline: Skyline | None) -> None:
        self._scene, self._weather, self._skyline = scene, weather, skyline
        maps = [scene.to_background(time_s) for time_s in {0, *scene.times_s}]
        maps += [scene.to_sky(time_s) for time_s in scene.times_s if time_s]
        region = _region(maps, scene.size_wh, background.size_wh)
        self._corner_xy = np.array([region[1].start, region[0].start])
        self._range_codes = None if background.range_codes is None else background.range_codes[region]
        #: Where clouds drift, the sky lies apart from the rest, with the share of each pixel that shows it.
        self._drifting_sky: tuple[Floats, Floats] | None = None

        self._radiance = background.radiance[region]
        if background.already_imaged:
            return
        if self._range_codes is None:
            self._radiance = through_air(self._radiance, weather.sky_transmitted, weather.air_radiance)
            return
        more_cloud: Floats | float = 0
        if weather.cloud_contrast != 1:
            more_cloud = np.float32(weather.cloud_contrast - 1) * background.clouds[region]
            self._radiance = self._radiance + (self._range_codes == SKY_CODE) * more_cloud
        self._radiance = self._at_lens(self._radiance, self._range_codes)
        if any(scene.times_s) and (is_sky := self._range_codes == SKY_CODE).any():
            sky = self._at_lens(background.sky_radiance[region] + more_cloud, np.full_like(self._range_codes, SKY_CODE))
            self._radiance = self._radiance * ~is_sky
            self._drifting_sky = sky, is_sky.astype(np.float32)

    def radiance(self, time_s: float) -> Floats:
        to_background = self._scene.to_background(time_s)
        radiance = self._cut(self._radiance, to_background)
        if self._drifting_sky is not None:
            sky, sky_share = self._drifting_sky
            radiance += self._cut(sky_share, to_background) * self._cut(sky, self._scene.to_sky(time_s))
        return radiance

    def range_codes(self, time_s: float) -> Array | None:
        """None for a background that has no ranges."""
        if self._range_codes is None:
            return None
        return self._cut(self._range_codes, self._scene.to_background(time_s))

    def _at_lens(self, radiance: Floats, range_codes: Array) -> Floats:
        weather = self._weather
        transmitted = (weather.contrast * weather.transmitted(RANGE_M_BY_CODE)).astype(np.float32)
        transmitted[SKY_CODE] = weather.sky_transmitted
        radiance = through_air(radiance, cv2.LUT(range_codes, transmitted), weather.air_radiance)
        return self._skyline(radiance, range_codes == SKY_CODE) if self._skyline else radiance

    def _cut(self, layer: Array, to_background: Floats) -> Array:
        to_region = np.column_stack([to_background[:, :2], to_background[:, 2] - self._corner_xy])
        return cut(layer, to_region, self._scene.size_wh)


def _region(maps: Sequence[Floats], size_wh: tuple[int, int], background_wh: tuple[int, int]) -> tuple[slice, slice]:
    """The background's rows and columns that frames with these maps show."""
    width, height = size_wh
    corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
    points_xy = np.hstack([to_background @ corners for to_background in maps])
    left, top = np.maximum(points_xy.min(axis=1) - _MARGIN_PX, 0).astype(int).tolist()
    right, bottom = np.minimum(points_xy.max(axis=1) + _MARGIN_PX, background_wh).astype(int).tolist()
    return slice(top, bottom), slice(left, right)
