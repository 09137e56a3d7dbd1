"""The camera and the weather of one background."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from pitviper.arrays import Floats
from pitviper.rng import log_uniform

Framing = Literal["sky", "skyline", "horizon", "land", "sea", "hillside", "overhead"]

#: Each framing's share, and where its horizon lies, in picture heights from the top.
#: "skyline" looks up past the tops of things; "land" looks down from a tower or a hill, and "sea" from a shore.
#: "hillside" looks at rising land through a long lens, and its skyline stands for the horizon.
#: "overhead" looks down so steeply that the horizon follows from the angle.
_FRAMINGS: dict[Framing, tuple[float, float, float]] = {
    "sky": (0.14, 1.05, 3.5),
    "skyline": (0.10, 1.0, 1.35),
    "horizon": (0.33, 0.5, 0.95),
    "land": (0.03, -0.2, 0.35),
    "sea": (0.04, -0.2, 0.6),
    "hillside": (0.19, -0.3, 0.45),
    "overhead": (0.17, 0, 0),
}
_OVERHEAD_PX_PER_M = (1.8, 16)
_MAX_ELEVATION_RAD = np.radians(75)
#: Nothing on the ground is taken to be further off.
FARTHEST_M = 20_000.0


@dataclass(frozen=True)
class View:
    width: int
    height: int
    framing: Framing
    focal_px: float
    horizon_y: float
    camera_height_m: float
    air_k: float
    #: 0 at night, to 1 in full sun.
    sun: float

    def elevation_rad(self, rows: Floats) -> Floats:
        """Taken as linear in the row, as in a panorama, so that any crop of the picture is a fair view."""
        return np.minimum((self.horizon_y - rows) / self.focal_px, _MAX_ELEVATION_RAD)

    def ground_row(self, range_m: float) -> float:
        return self.horizon_y + self.focal_px * self.camera_height_m / range_m

    def ground_range_m(self, rows: Floats) -> Floats:
        reach = self.focal_px * self.camera_height_m
        return reach / np.maximum(rows - self.horizon_y, reach / FARTHEST_M)

    def range_for(self, rng: Generator, height_m: float, least: float = 0.02, most: float = 0.6) -> float:
        """A range at which a thing of this height shows, spanning from `least` to `most` of the picture's height."""
        if self.framing in ("land", "overhead"):
            row = rng.uniform(max(self.horizon_y, 0) + 2, self.height * 1.05)
            return max(float(self.ground_range_m(np.array(row))), self.focal_px * height_m / (most * self.height))
        hidden_px = max(0.0, self.horizon_y - self.height)
        # Small things are favoured: a frame shows only part of the picture, and they are what passes for a drone.
        span = least * (most / least) ** (rng.random() ** 1.4)
        return self.focal_px * height_m / (hidden_px + self.height * span)


def sample_view(rng: Generator, width: int, height: int) -> View:
    shares = [share for share, _, _ in _FRAMINGS.values()]
    framing = list(_FRAMINGS)[rng.choice(len(shares), p=shares)]
    field_rad = np.radians(log_uniform(rng, 6, 20) if rng.random() < 0.3 else rng.uniform(20, 65))
    focal_px = float(max(width, height) / field_rad)
    horizon_y = float(height * rng.uniform(*_FRAMINGS[framing][1:]))
    if framing == "hillside":
        focal_px = float(max(width, height) / np.radians(log_uniform(rng, 7, 35)))
    if framing == "overhead":
        horizon_y = height / 2 - max(focal_px * rng.uniform(0.3, 0.92), 0.9 * height)
        camera_height_m = (height / 2 - horizon_y) / log_uniform(rng, *_OVERHEAD_PX_PER_M)
    elif framing == "sea":
        camera_height_m = log_uniform(rng, 4, 60)
    elif framing == "land":
        camera_height_m = log_uniform(rng, 20, 150)
    else:
        camera_height_m = log_uniform(rng, 1.5, 3 if framing != "horizon" or rng.random() < 0.6 else 15)
    return View(
        width=width,
        height=height,
        framing=framing,
        focal_px=focal_px,
        horizon_y=horizon_y,
        camera_height_m=camera_height_m,
        air_k=float(rng.triangular(262, 288, 312)),
        sun=0.0 if rng.random() < 0.35 else float(rng.uniform(0.1, 1)),
    )
