"""Where slopes lie in the picture: ridge behind ridge, or one stretch of land seen from above."""

import numpy as np

from pitviper.rng import log_uniform
from pitviper_bggen.procedural.canvas import Canvas
from pitviper_bggen.procedural.landscape import Slope, paint_slope
from pitviper_bggen.procedural.noise import line_noise

#: Room above a crest for the trees and houses that stand on it.
_HEADROOM_M = 25


def ridge(canvas: Canvas, range_m: float, saddle_y: float, foot_y: float, region: str) -> None:
    """A hillside that rises from the row `foot_y` to a crest whose lowest point is in the row `saddle_y`."""
    rng, view = canvas.rng, canvas.view
    relief = line_noise(rng, view.width, view.width * rng.uniform(0.3, 0.9), rng.uniform(0.38, 0.55))
    crest = saddle_y - (relief - relief.min()) * min(foot_y - saddle_y, 0.09 * view.height)
    top = max(0, int(crest.min() - _HEADROOM_M * view.focal_px / range_m) - 1)
    rows = min(view.height, int(foot_y) + 2) - top
    if rows >= 4 and crest.min() < view.height:
        slope = Slope(top, rows, view.width, view.focal_px, range_m, log_uniform(rng, 0.15, 0.55), crest - top)
        paint_slope(canvas, slope, region)
        canvas.features.add("hills")


def land_from_above(canvas: Canvas, region: str) -> None:
    """Level land that fills the picture, whose horizon must lie above it."""
    view = canvas.view
    range_m = float(view.ground_range_m(np.array(view.height / 2)))
    foreshortening = min(view.camera_height_m / range_m, 0.95)
    slope = Slope(0, view.height, view.width, view.focal_px, range_m, foreshortening, np.full(view.width, -1.0))
    paint_slope(canvas, slope, region)
