"""The radiometric recipe: temperatures, band radiance, the air, and then a thermal camera."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from pitviper.arrays import Array, Floats, Pixels
from pitviper.imaging.range_codes import RANGE_M_BY_CODE, SKY_CODE
from pitviper.rng import rng_for
from pitviper.specs.profile import Profile
from pitviper.tonemap import tone_map
from pitviper_render import distributions
from pitviper_render.camera.detector import digitise, sense, white_noise
from pitviper_render.camera.gain import GainControl, to_frame
from pitviper_render.camera.histogram_matching import HistogramMatcher
from pitviper_render.camera.recorder import record
from pitviper_render.camera.settings import sample_camera
from pitviper_render.compositing import EXPOSURE_S, TargetPatch, blurred, target_patch, with_patches
from pitviper_render.physics import band_radiance, through_air, transmittance
from pitviper_render.recipes.exposure import Exposure
from pitviper_render.recipes.skyline import sample_skyline
from pitviper_render.scene.background import GREY_RADIANCE, Background, cut
from pitviper_render.scene.scene import Scene
from pitviper_render.targets.airframe import Part, Sprite

#: Fog is a layer; a line of sight to the sky leaves it after about this far.
_FOG_DEPTH_M = 600.0
#: Aircraft fly above the dense, humid air, which so dims only about this much of the way to them.
_HUMID_PATH_M = 1500.0


@dataclass(frozen=True)
class Weather:
    air_k: float
    #: The mean temperature of the sky that upturned surfaces reflect.
    sky_k: float
    #: How much the sun warms upturned surfaces.
    sun_k: float
    extinction_per_km: float
    fog_per_km: float
    contrast: float
    cloud_contrast: float

    @cached_property
    def air_radiance(self) -> float:
        return float(band_radiance(self.air_k))

    def transmitted(self, range_m: Floats | float) -> Floats:
        humid = transmittance(np.minimum(range_m, _HUMID_PATH_M), self.extinction_per_km)
        return humid * transmittance(np.minimum(range_m, _FOG_DEPTH_M), self.fog_per_km)


def sample_weather(rng: np.random.Generator, profile: Profile, air_k: float) -> Weather:
    scene = profile.scene
    return Weather(
        air_k=air_k,
        sky_k=air_k - rng.uniform(5, 50),
        sun_k=rng.uniform(0, 8) * distributions.happens(rng, 0.5),
        extinction_per_km=distributions.log_uniform(rng, scene.extinction_per_km),
        fog_per_km=distributions.log_uniform(rng, scene.fog_per_km) * distributions.happens(rng, scene.fog_share),
        contrast=distributions.log_uniform(rng, scene.contrast),
        cloud_contrast=distributions.uniform(rng, scene.cloud_contrast),
    )


def surface_radiance(parts: Sequence[Part], rise_k: Floats, weather: Weather) -> Floats:
    """What leaves each part where it faces the ground and where it faces the sky, [parts, 2].

    A surface gives e L(its temperature) + (1 - e) L(what it reflects), for its emissivity e.
    """
    emissivity = np.array([part.emissivity for part in parts])[:, None]
    own = band_radiance(weather.air_k + rise_k[:, None] + [0, weather.sun_k])
    return emissivity * own + (1 - emissivity) * band_radiance([weather.air_k, weather.sky_k])


class Radiometric:
    """One scene under one weather, through one camera."""

    def __init__(
        self,
        scene: Scene,
        background: Background,
        profile: Profile,
        seed: int,
        index: int,
        *,
        frame_interval_s: float = 1 / 30,
        raw_counts: bool = False,
    ) -> None:
        self.scene, self.background, self.raw_counts = scene, background, raw_counts
        rng = rng_for(seed, "radiometric", index)
        self.camera = sample_camera(rng, profile.camera)
        self.weather = sample_weather(rng, profile, background.air_k)
        self._skyline = sample_skyline(rng, profile.scene)
        self._contrasts = [distributions.log_uniform(rng, profile.targets.contrast) for _ in scene.targets]
        self._evenness = [distributions.uniform(rng, profile.targets.evenness) for _ in scene.targets]
        self._noise = rng_for(seed, "noise", index)
        self._gain_control = GainControl(self.camera, frame_interval_s)
        tones = profile.scene.tones
        self._histogram_matcher = HistogramMatcher(tones, self.camera) if tones else None

    @property
    def settings(self) -> dict[str, Any]:
        return {"recipe": "radiometric", "weather": vars(self.weather), "camera": vars(self.camera)}

    def expose(self, time_s: float, sprites: Mapping[int, Sprite]) -> Exposure:
        scene, camera, weather = self.scene, self.camera, self.weather
        scenery, range_codes = self.scenery(time_s)
        patches = {}
        for index, sprite in sprites.items():
            target = scene.targets[index]
            downward, upward = self.target_radiance(index).T
            facing_up = sprite.shade / np.float32(255)
            surface = downward.take(sprite.part_ids) + (upward - downward).take(sprite.part_ids) * facing_up
            hidden = None
            if target.behind_clutter and range_codes is not None:
                hidden = (target.range_m > RANGE_M_BY_CODE).take(range_codes) & (range_codes != SKY_CODE)
            made = target_patch(
                sprite,
                surface,
                weather.air_radiance,
                scenery,
                blur_px=camera.blur_px,
                smear_xy=scene.image_velocity_px_s(index, time_s) * EXPOSURE_S,
                glow=camera.glow,
                contrast=self._contrasts[index],
                hidden=hidden,
            )
            if made is not None:
                patches[index] = made
        if not self.background.already_imaged:
            scenery = blurred(scenery, math.hypot(camera.blur_px, camera.defocus_px))
        return self.capture(with_patches(scenery, patches), patches)

    def target_radiance(self, index: int) -> Floats:
        """At the lens, by part id. Row 0 is for rotor blades, which the airflow keeps at air temperature."""
        target, weather = self.scene.targets[index], self.weather
        leaving = surface_radiance(target.airframe.parts, target.rise_k, weather)
        if target.airframe.label == "drone" and target.airframe.built_in:
            leaving += self._evenness[index] * (leaving.mean(axis=0) - leaving)
        arriving = through_air(leaving, weather.transmitted(target.range_m), weather.air_radiance)
        return np.vstack([[weather.air_radiance] * 2, arriving]).astype(np.float32)

    def scenery(self, time_s: float) -> tuple[Floats, Array | None]:
        """The radiance at the lens, and the range codes if the background has them."""
        scene, background, weather = self.scene, self.background, self.weather
        shift_xy = scene.motion.shift_px(time_s)
        to_background = scene.window.to_background(scene.size_wh, shift_xy)
        radiance = cut(background.radiance, to_background, scene.size_wh)
        if background.already_imaged:
            return radiance, None
        # The sky's own temperature already includes the humid air, but not the fog.
        sky_transmitted = weather.contrast * float(transmittance(_FOG_DEPTH_M, weather.fog_per_km))
        if background.range_codes is None:
            return through_air(radiance, sky_transmitted, weather.air_radiance), None

        range_codes = cut(background.range_codes, to_background, scene.size_wh)
        if time_s or weather.cloud_contrast != 1:
            clouds = cut(background.clouds, to_background, scene.size_wh)
            drift = scene.window.to_background(scene.size_wh, shift_xy + scene.cloud_drift_px_s * time_s)
            drifted = cut(background.clouds, drift, scene.size_wh) if time_s else clouds
            radiance += (range_codes == SKY_CODE) * (np.float32(weather.cloud_contrast) * drifted - clouds)
        transmitted = (weather.contrast * weather.transmitted(RANGE_M_BY_CODE)).astype(np.float32)
        transmitted[SKY_CODE] = sky_transmitted
        radiance = through_air(radiance, cv2.LUT(range_codes, transmitted), weather.air_radiance)
        return self._skyline(radiance, range_codes == SKY_CODE) if self._skyline else radiance, range_codes

    def capture(self, radiance: Floats, patches: dict[int, TargetPatch]) -> Exposure:
        """From the focal plane to the stored frame."""
        if self.background.already_imaged and not self.raw_counts:
            black, white = GREY_RADIANCE
            return Exposure(to_frame((radiance - black) * (255 / (white - black))), radiance, patches)
        sensed = sense(radiance, self.camera, self._noise)
        return Exposure(self._picture(digitise(sensed)), sensed, patches)

    def _picture(self, counts: Array) -> Pixels:
        if self.raw_counts:
            return counts
        if self.camera.raw:
            return tone_map(counts)
        if self._histogram_matcher is None:
            return record(self._gain_control(counts), self.camera)
        # Where matching stretches, the steps between counts would show as a comb. Real video has only the codec's.
        dither = 0.5 * white_noise(self._noise, counts.shape) if self.camera.compression == "video" else None
        return self._histogram_matcher(self._gain_control(counts, dither))
