"""The recipe of Liiv et al. (arXiv 2608.17799, section 3.1): emissive drones on a grey picture.

The paper names each effect but gives no magnitudes. Those here are ours.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pitviper.arrays import Floats
from pitviper.rng import rng_for
from pitviper.specs.profile import Profile, TargetProfile
from pitviper_render import distributions
from pitviper_render.camera.detector import white_noise
from pitviper_render.camera.gain import to_frame
from pitviper_render.compositing import blurred, smeared, target_patch, with_patches
from pitviper_render.physics import through_air, transmittance
from pitviper_render.recipes.exposure import Exposure
from pitviper_render.scene.background import GREY_RADIANCE, Background, cut
from pitviper_render.scene.scene import Scene
from pitviper_render.targets.airframe import Sprite

_AIRFRAMES = ("phantom", "mavic", "inspire")
#: Every frame of the paper's set has a drone, and 1.5 on average (its Table 1).
_DRONE_ODDS = (0, 0.62, 0.26, 0.12)
#: The median longest side of the paper's synthetic drones is 20 px (its Appendix C.2).
_TYPICAL_SIZE_PX = 24
#: About the width of Cycles' default pixel filter.
_PIXEL_FILTER_PX = 0.35
_BACKGROUND_RANGE_M = 1000.0
_DEGRADED_SHARE = 0.6


@dataclass(frozen=True)
class Look:
    """An effect that is off has the value 0."""

    fog_per_km: float
    fog_grey: float
    f_stop: float
    lamp_greys: float
    gaussian_noise_greys: float
    photons_per_grey: float
    blur_5x5: bool


def paper_profile(profile: Profile) -> Profile:
    """The profile with the paper's targets. Sizes that were fitted or set stay."""
    sizes_are_default = profile.targets.typical_size_px == TargetProfile().typical_size_px
    targets = {
        "drones": _DRONE_ODDS,
        "airframes": profile.targets.airframes or _AIRFRAMES,
        "birds": 0,
        "airplanes": 0,
        "helicopters": 0,
        "typical_size_px": _TYPICAL_SIZE_PX if sizes_are_default else profile.targets.typical_size_px,
    }
    return profile.changed("profile", {"targets": targets})


def sample_look(rng: np.random.Generator) -> Look:
    # Bits 0 to 2 choose the three degradations; 1 to 7 gives each alone and every combination.
    chosen = int(rng.integers(1, 8)) * distributions.happens(rng, _DEGRADED_SHARE)
    return Look(
        fog_per_km=rng.uniform(0, 0.9) * distributions.happens(rng, 0.5),
        fog_grey=rng.uniform(90, 170),
        f_stop=distributions.log_between(rng, 1.2, 16),
        lamp_greys=rng.uniform(0, 50),
        gaussian_noise_greys=rng.uniform(1, 8) * bool(chosen & 1),
        photons_per_grey=distributions.log_between(rng, 2, 40) * bool(chosen & 2),
        blur_5x5=bool(chosen & 4),
    )


def emission_grey(strength: float, background_grey: float) -> float:
    """A drone's own grey for a random `strength` from 0 to 1: brighter where the background is darker."""
    return 150 + 60 * strength + 45 * (1 - background_grey / 255)


def degraded(greys: Floats, look: Look, rng: np.random.Generator) -> Floats:
    if look.photons_per_grey:
        photons = rng.poisson(np.maximum(greys, 0) * look.photons_per_grey)
        greys = (photons / look.photons_per_grey).astype(np.float32)
    if look.gaussian_noise_greys:
        greys = greys + np.float32(look.gaussian_noise_greys) * white_noise(rng, greys.shape)
    return cv2.GaussianBlur(greys, (5, 5), 0) if look.blur_5x5 else greys


class Paper:
    def __init__(self, scene: Scene, background: Background, seed: int, index: int) -> None:
        self.scene, self._background = scene, background
        self._rng = rng_for(seed, "paper", index)
        self._look = sample_look(self._rng)
        self._strengths = self._rng.random(len(scene.targets))
        self._black, self._white = GREY_RADIANCE
        if background.source == "procedural":
            self._black, self._white = np.percentile(background.radiance[::16, ::16], [0.5, 99.5]) + np.array(
                [-0.5, 1.5]
            )

    @property
    def settings(self) -> dict[str, Any]:
        return {"recipe": "paper", "look": vars(self._look)}

    def expose(self, time_s: float, sprites: Mapping[int, Sprite]) -> Exposure:
        scene, look = self.scene, self._look
        greys = cut(self._background.radiance, scene.to_background(time_s), scene.size_wh) - float(self._black)
        greys = np.clip(greys * float(255 / (self._white - self._black)), 0, 255)
        greys = smeared(greys, scene.picture_smear_xy(time_s))
        greys = blurred(self._fogged(greys, _BACKGROUND_RANGE_M), self._defocus_px(_BACKGROUND_RANGE_M))
        mean_grey = float(greys[::4, ::4].mean())
        patches = {}
        for index, sprite in sprites.items():
            range_m = scene.range_m(index, time_s)
            emission = emission_grey(self._strengths[index], mean_grey)
            lit = np.maximum(sprite.shade / np.float32(127.5) - 1, 0)
            patch = target_patch(
                sprite,
                self._fogged(emission + look.lamp_greys * lit, range_m),
                float(self._fogged(np.array(emission), range_m)),
                greys,
                blur_px=max(_PIXEL_FILTER_PX, self._defocus_px(range_m)),
                smear_xy=scene.target_smear_xy(index, time_s),
            )
            if patch is not None:
                patches[index] = patch
        sensed = degraded(with_patches(greys, patches), look, self._rng)
        return Exposure(to_frame(sensed), sensed, patches)

    def _fogged(self, greys: Floats, range_m: float) -> Floats:
        return through_air(greys, float(transmittance(range_m, self._look.fog_per_km)), self._look.fog_grey)

    def _defocus_px(self, range_m: float) -> float:
        """A thin lens's blur, focused on the first drone. A disc's deviation is a quarter of its width."""
        scene = self.scene
        focus_m = scene.range_m(0, 0) if scene.targets else _BACKGROUND_RANGE_M
        aperture_m = scene.focal_length_mm / 1000 / self._look.f_stop
        return min(scene.focal_px * aperture_m * abs(1 / focus_m - 1 / range_m) / 4, 6.0)
