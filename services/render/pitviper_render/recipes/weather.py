"""The air, the sun and the sky of one scene, and what they make of a surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pitviper.arrays import Floats
from pitviper.specs.profile import Profile
from pitviper_render import distributions
from pitviper_render.physics import band_radiance, transmittance
from pitviper_render.targets.airframe import Airframe, Part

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

    @cached_property
    def reflected_radiance(self) -> Floats:
        """What shines on a surface that faces the ground, and on one that faces the sky."""
        return band_radiance([self.air_k, self.sky_k])

    @cached_property
    def sky_transmitted(self) -> float:
        """The sky's own temperature already includes the humid air, but not the fog."""
        return self.contrast * float(transmittance(_FOG_DEPTH_M, self.fog_per_km))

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


def airframe_radiance(airframe: Airframe, rise_k: Floats, evenness: float, weather: Weather) -> Floats:
    """As `surface_radiance`. The parts of a built-in drone are made more alike, since their warmth is a guess."""
    leaving = surface_radiance(airframe.parts, rise_k, weather)
    if airframe.label == "drone" and airframe.built_in:
        leaving += evenness * (leaving.mean(axis=0) - leaving)
    return leaving


def surface_radiance(parts: Sequence[Part], rise_k: Floats, weather: Weather) -> Floats:
    """What leaves each part where it faces the ground and where it faces the sky, [parts, 2].

    A surface gives e L(its temperature) + (1 - e) L(what it reflects), for its emissivity e.
    """
    emissivity = np.array([part.emissivity for part in parts])[:, None]
    own = band_radiance(weather.air_k + rise_k[:, None] + [0, weather.sun_k])
    return emissivity * own + (1 - emissivity) * weather.reflected_radiance
