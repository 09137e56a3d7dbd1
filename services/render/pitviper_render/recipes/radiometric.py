"""The radiometric recipe: temperatures, band radiance, the air, and then a thermal camera."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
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
from pitviper_render.camera.detector import digitise, noise_deviation, sense, white_noise
from pitviper_render.camera.gain import GainControl, to_frame
from pitviper_render.camera.histogram_matching import HistogramMatcher
from pitviper_render.camera.recorder import Recorder
from pitviper_render.camera.settings import sample_camera
from pitviper_render.clutter import sample_clutter
from pitviper_render.compositing import TargetPatch, blurred, smeared, target_patch, with_patches
from pitviper_render.physics import through_air
from pitviper_render.recipes.exposure import Exposure
from pitviper_render.recipes.scenery import Scenery
from pitviper_render.recipes.skyline import Skyline, sample_skyline
from pitviper_render.recipes.weather import Weather, airframe_radiance, sample_weather
from pitviper_render.scene.background import GREY_RADIANCE, Background
from pitviper_render.scene.scene import Scene
from pitviper_render.targets.airframe import Sprite

#: Fresh noise on a site's frame, against the noise that is frozen in it, and the least of it in greys.
SITE_NOISE_SHARE = (0.5, 1.0)
LEAST_SITE_NOISE_GREYS = 0.4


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
        raw_counts: bool = False,
        make_scenery: Callable[[Scene, Background, Weather, Skyline | None], Scenery] = Scenery,
    ) -> None:
        self._make_scenery = make_scenery
        self.scene, self.background, self.raw_counts = scene, background, raw_counts
        rng = rng_for(seed, "radiometric", index)
        self.camera = sample_camera(rng, profile.camera)
        if background.already_imaged:
            self.camera = replace(self.camera, overlay=False)
        self.weather = sample_weather(rng, profile, background.air_k)
        self._skyline = sample_skyline(rng, profile.scene)
        self._contrasts = [distributions.log_uniform(rng, profile.targets.contrast) for _ in scene.targets]
        self._evenness = [distributions.uniform(rng, profile.targets.evenness) for _ in scene.targets]
        self._site_noise_share = rng.uniform(*SITE_NOISE_SHARE)
        self._noise = rng_for(seed, "noise", index)
        self._clutter = None
        if not background.already_imaged:
            clutter_rng = rng_for(seed, "clutter", index)
            self._clutter = sample_clutter(
                clutter_rng, profile.clutter, background, scene.to_background(0), scene.size_wh, is_still=scene.is_still
            )
        self._gain_control = GainControl(self.camera)
        self._recorder = Recorder(self.camera, is_still=scene.is_still)
        tones = profile.scene.tones
        self._histogram_matcher = HistogramMatcher(tones, self.camera, is_still=scene.is_still) if tones else None

    @property
    def settings(self) -> dict[str, Any]:
        return {"recipe": "radiometric", "weather": vars(self.weather), "camera": vars(self.camera)}

    def expose(self, time_s: float, sprites: Mapping[int, Sprite]) -> Exposure:
        radiance = self._scenery.radiance(time_s)
        if self._clutter is not None:
            radiance = self._clutter.applied(radiance, time_s, self.scene.aim(time_s).to_frame(self.scene.size_wh))
        patches = {}
        for index, sprite in sprites.items():
            patch = self._target_patch(index, sprite, time_s, radiance)
            if patch is not None:
                patches[index] = patch
        if not self.background.already_imaged:
            radiance = smeared(radiance, self.scene.picture_smear_xy(time_s))
            radiance = blurred(radiance, math.hypot(self.camera.blur_px, self.camera.defocus_px))
        return self.capture(with_patches(radiance, patches), patches, time_s)

    def target_radiance(self, index: int, time_s: float) -> Floats:
        """At the lens, by part id. Row 0 is for rotor blades, which the airflow keeps at air temperature."""
        weather, transmitted = self.weather, self.weather.transmitted(self.scene.range_m(index, time_s))
        arriving = through_air(self._leaving_radiances[index], transmitted, weather.air_radiance)
        return np.vstack([[weather.air_radiance] * 2, arriving]).astype(np.float32)

    def capture(self, radiance: Floats, patches: dict[int, TargetPatch], time_s: float) -> Exposure:
        """From the focal plane to the stored frame."""
        if self.background.already_imaged and not self.raw_counts:
            return self._capture_on_site(radiance, patches, time_s)
        sensed = sense(radiance, self.camera, self._noise, is_still=self.scene.is_still)
        return Exposure(self._picture(digitise(sensed), time_s), sensed, patches)

    @cached_property
    def _scenery(self) -> Scenery:
        return self._make_scenery(self.scene, self.background, self.weather, self._skyline)

    @cached_property
    def _leaving_radiances(self) -> list[Floats]:
        return [
            airframe_radiance(target.airframe, target.rise_k, evenness, self.weather)
            for target, evenness in zip(self.scene.targets, self._evenness, strict=True)
        ]

    def _target_patch(self, index: int, sprite: Sprite, time_s: float, behind: Floats) -> TargetPatch | None:
        downward, upward = self.target_radiance(index, time_s).T
        facing_up = sprite.shade / np.float32(255)
        surface = downward.take(sprite.part_ids) + (upward - downward).take(sprite.part_ids) * facing_up
        hidden = None
        if self.scene.targets[index].behind_clutter and (range_codes := self._scenery.range_codes(time_s)) is not None:
            is_nearer = self.scene.range_m(index, time_s) > RANGE_M_BY_CODE
            is_nearer[SKY_CODE] = False
            hidden = cv2.LUT(range_codes, is_nearer.view(np.uint8)).view(bool)
        return target_patch(
            sprite,
            surface,
            self.weather.air_radiance,
            behind,
            blur_px=self.camera.blur_px,
            smear_xy=self.scene.target_smear_xy(index, time_s),
            glow=self.camera.glow,
            contrast=self._contrasts[index],
            hidden=hidden,
        )

    def _capture_on_site(self, radiance: Floats, patches: dict[int, TargetPatch], time_s: float) -> Exposure:
        """A site's frame has been through a camera already. In a sequence it lacks only what changes with time."""
        black, white = GREY_RADIANCE
        greys_per_radiance = 255 / (white - black)
        if self.scene.is_still:
            return Exposure(to_frame((radiance - black) * greys_per_radiance), radiance, patches)
        noise = max(self._site_noise_share * self._frozen_noise, LEAST_SITE_NOISE_GREYS / greys_per_radiance)
        sensed = radiance + np.float32(noise) * white_noise(self._noise, radiance.shape)
        return Exposure(self._recorder((sensed - black) * greys_per_radiance, time_s), sensed, patches)

    @cached_property
    def _frozen_noise(self) -> float:
        return noise_deviation(self.background.radiance)

    def _picture(self, counts: Array, time_s: float) -> Pixels:
        if self.raw_counts:
            return counts
        if self.camera.raw:
            return tone_map(counts)
        if self._histogram_matcher is None:
            return self._recorder(self._gain_control(counts, time_s), time_s)
        # Where matching stretches, the steps between counts would show as a comb. Real video has only the codec's.
        dither = 0.5 * white_noise(self._noise, counts.shape) if self.camera.compression == "video" else None
        return self._histogram_matcher(self._gain_control(counts, time_s, dither), time_s)
