"""A stretch of ground that faces the camera: a hillside, or level land seen from above."""

from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Floats


@dataclass(frozen=True, eq=False)
class Slope:
    """A plane in perspective, on a patch as wide as the picture. Rows count from the patch's top."""

    #: The picture's row at which the patch begins.
    top: int
    rows: int
    columns: int
    focal_px: float
    #: At the patch's middle row.
    range_m: float
    #: The sine of the angle at which the line of sight meets the ground: 1 from straight above.
    foreshortening: float
    #: For each column, the row at which the ground begins. Things stand below it, and may reach above it.
    crest: Floats

    @property
    def px_per_m(self) -> float:
        return self.focal_px / self.range_m

    @property
    def _vanishing_px(self) -> float:
        """How far above the middle row the plane vanishes. Kept beyond the patch, so that all of it is ground."""
        return max(self.focal_px * self.foreshortening, 0.8 * self.rows)

    def nearness(self, rows: Floats) -> Floats:
        """How much larger things look in these rows than in the middle one."""
        return np.maximum(1 + (rows - self.rows / 2) / self._vanishing_px, 0.2)

    def to_pixels(self, ground_m: Floats) -> Floats:
        """Points [..., 2] in metres right of the patch's centre and beyond it, as columns and rows."""
        depth = 1 + ground_m[..., 1] * (self.px_per_m * self.foreshortening / self._vanishing_px)
        nearness = 1 / np.maximum(depth, 0.2)
        points_xy = np.empty(ground_m.shape)
        points_xy[..., 0] = self.columns / 2 + ground_m[..., 0] * self.px_per_m * nearness
        points_xy[..., 1] = self.rows / 2 + (nearness - 1) * self._vanishing_px
        return points_xy

    def to_ground(self, points_xy: Floats) -> Floats:
        nearness = self.nearness(points_xy[..., 1])
        right_m = (points_xy[..., 0] - self.columns / 2) / (self.px_per_m * nearness)
        beyond_m = (1 / nearness - 1) * self._vanishing_px / (self.px_per_m * self.foreshortening)
        return np.stack([right_m, beyond_m], axis=-1)

    def holds(self, points_xy: Floats) -> Floats:
        """Which of these pixels [N, 2] lie on the ground."""
        columns, rows = points_xy.T
        crest = self.crest.take(columns.astype(int), mode="clip")
        return (columns >= 0) & (columns < self.columns) & (rows >= np.maximum(crest, 0)) & (rows < self.rows)
