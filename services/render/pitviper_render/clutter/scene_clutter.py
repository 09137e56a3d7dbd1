"""All the moving clutter of one scene, as a function of time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.specs.clutter import ClutterProfile
from pitviper_render.clutter.insects import Insects, add_insects, sample_insects
from pitviper_render.clutter.traffic import Land, Mover, add_mover, sample_traffic
from pitviper_render.clutter.wind import Wind, sample_wind, stirred
from pitviper_render.distributions import happens
from pitviper_render.scene.background import cut


class Scenery(Protocol):
    """What clutter needs to know of a background. Only a procedural one has the layers."""

    @property
    def air_k(self) -> float: ...
    @property
    def meta(self) -> Mapping[str, Any]: ...
    @property
    def range_codes(self) -> Array | None: ...
    @property
    def land_cover(self) -> Array | None: ...


@dataclass(frozen=True, eq=False)
class Clutter:
    #: [3, 3], from the pixels of the frame at time 0 to the background's.
    to_background: Floats
    land_cover: Array | None
    #: None in a still, in which a leaf that has swayed looks like any other.
    wind: Wind | None
    movers: tuple[Mover, ...]
    insects: Insects | None

    def applied(self, radiance: Floats, time_s: float, to_frame: Floats) -> Floats:
        """The radiance at the lens, float32 [H, W], with the clutter as it is at this time. May work in place.

        `to_frame` [2, 3] maps the pixels of the frame at time 0 to this frame's.
        """
        if self.land_cover is not None and (self.wind or self.movers):
            to_background = self.to_background @ np.linalg.inv(_square(to_frame))
            if self.wind is not None:
                cover = cut(self.land_cover, to_background[:2], (radiance.shape[1], radiance.shape[0]))
                radiance = stirred(radiance, cover, self.wind, to_background, time_s)
            from_background = np.linalg.inv(to_background)[:2]
            for mover in self.movers:
                add_mover(radiance, self.land_cover, mover, from_background, time_s)
        if self.insects is not None:
            add_insects(radiance, self.insects, time_s)
        return radiance


def sample_clutter(
    rng: np.random.Generator,
    profile: ClutterProfile,
    background: Scenery,
    to_background: Floats,
    size_wh: tuple[int, int],
    *,
    is_still: bool = False,
) -> Clutter:
    """`to_background` [2, 3] maps the pixels of the frame at time 0 to the background's."""
    # Each kind has its own generator, so that changing one share leaves the others' draws alone.
    wind_seed, traffic_seed, insects_seed = rng.integers(2**63, size=3).tolist()
    traffic_rng, insects_rng = np.random.default_rng(traffic_seed), np.random.default_rng(insects_seed)
    cover, range_codes = background.land_cover, background.range_codes
    movers: list[Mover] = []
    if happens(traffic_rng, profile.traffic_share) and cover is not None and range_codes is not None:
        land = Land(cover, range_codes, background.meta["focal_px"], background.meta["roads"])
        movers = sample_traffic(traffic_rng, land, to_background, size_wh)
    insects = sample_insects(insects_rng, background.air_k) if happens(insects_rng, profile.insects_share) else None
    wind = None if is_still else sample_wind(np.random.default_rng(wind_seed), profile)
    return Clutter(_square(to_background), cover, wind, tuple(movers), insects)


def _square(affine: Floats) -> Floats:
    return np.vstack([affine, [0, 0, 1]])
