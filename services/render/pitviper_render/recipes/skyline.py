"""Giving any background the temperature steps of the user's own site."""

from dataclasses import dataclass, field

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.specs.profile import SceneProfile
from pitviper_render import distributions
from pitviper_render.physics import radiance_per_k

#: Stretched further, faint texture would look scorched.
_MOST_STRETCH = 3.0


@dataclass(unsafe_hash=True)
class Skyline:
    """Sets how far apart four levels lie: the coldest sky, the sky beside the land, the land, and its hot spots.

    Gain control spreads its greys over these, so they decide the grey of the sky and how much noise shows in it.
    The levels are those of a sequence's first frame. A frame without both sky and land stays as it is.
    """

    steps_k: tuple[float, ...]
    _levels: Floats | None = field(default=None, init=False, compare=False)

    def __call__(self, radiance: Floats, is_sky: Array) -> Floats:
        if self._levels is None:
            self._levels = _levels(radiance[::3, ::3], is_sky[::3, ::3])
        if not len(self._levels):
            return radiance
        levels, steps = self._levels.astype(np.float32), np.array(self.steps_k) * radiance_per_k()
        if (lift := steps[1] / _MOST_STRETCH - (levels[2] - levels[1])) > 0:
            # Land that is hardly warmer than the sky has no step to stretch.
            radiance = radiance + np.float32(lift) * ~is_sky
            levels[2:] += lift
        _, sky, land, _ = levels
        found = np.maximum(np.diff(levels), steps / _MOST_STRETCH)
        in_sky, between, in_land = (steps / found).astype(np.float32)
        # Continuous, so that a pixel that is part sky and part land stays between the two.
        below = in_sky * np.minimum(radiance - sky, 0) + between * (np.clip(radiance, sky, land) - land)
        return land + below + in_land * np.maximum(radiance - land, 0)


def sample_skyline(rng: np.random.Generator, scene: SceneProfile) -> Skyline | None:
    if scene.skyline_k is None:
        return None
    steps = (scene.sky_fall_k, scene.skyline_k, scene.hot_spots_k)
    return Skyline(tuple(distributions.log_uniform(rng, step_k) for step_k in steps))


def _levels(radiance: Floats, is_sky: Array) -> Floats:
    if not 0.02 < is_sky.mean() < 0.98:
        return np.array([])
    return np.array([*np.percentile(radiance[is_sky], [2, 95]), *np.percentile(radiance[~is_sky], [65, 97])])
