"""A tracker's boxes and gaps. The figures span those of the shipped detector on real clips, and go beyond them."""

import numpy as np

from pitviper.arrays import Array, Boxes, Floats
from pitviper.boxes import around
from pitviper.specs.profile import BoxStyle
from pitviper_render.distributions import happens, log_between
from pitviper_render.labels import styled_sizes_wh
from pitviper_render.tracks.subject import wander

#: Where the profile's boxes are tight, this share of tracks gets looser ones, as other users draw them.
_LOOSE_SHARE = 0.3
#: This bounds a window, and so the memory, under the loosest box style.
_LARGEST_BOX_PX = 128
_GAPPY_SHARE, _SKIPPING_SHARE = 0.2, 0.25


def sample_boxes(
    rng: np.random.Generator, style: BoxStyle, centres_xy: Floats, sizes_wh: Floats, times_s: Floats, blur_px: float
) -> Boxes:
    if style == BoxStyle() and happens(rng, _LOOSE_SHARE):
        margin_px = rng.uniform(2, 11)
        style = BoxStyle(margin_x_px=margin_px, margin_y_px=margin_px * rng.uniform(0.7, 1))
    # A detector draws no box about a dot that is smaller than the dot looks.
    seen_wh = np.hypot(sizes_wh * rng.uniform(0.8, 1.1), rng.uniform(2, 3.5) * max(blur_px, 0.8))
    seen_wh = styled_sizes_wh(seen_wh, style, rng.normal())
    seen_wh *= np.exp(log_between(rng, 0.03, 0.14) * _jitter(rng, times_s))
    error_px = log_between(rng, 0.1, 0.4) * max(1.0, float(np.median(sizes_wh)) / 8) ** 0.7
    errors_xy = error_px * (_jitter(rng, times_s) + rng.normal(0, 0.7, 2))
    return around(centres_xy + errors_xy + (style.shift_x_px, style.shift_y_px), np.minimum(seen_wh, _LARGEST_BOX_PX))


def _jitter(rng: np.random.Generator, times_s: Floats) -> Floats:
    """Part of it is new in each frame, with a wild one now and then, and part of it lasts."""
    return 0.6 * rng.standard_t(5, (len(times_s), 2)).clip(-6, 6) + 0.7 * wander(rng, times_s, 0.2, 3)


def sample_found(rng: np.random.Generator, times_s: Floats) -> Array:
    """bool [T]: the frames in which the tracker would have the target, if it showed well enough."""
    is_found = np.ones(len(times_s), bool)
    if happens(rng, _GAPPY_SHARE):
        for start_s in rng.uniform(0, times_s[-1], rng.poisson(log_between(rng, 0.15, 1) * times_s[-1])):
            is_found &= (times_s < start_s) | (times_s > start_s + log_between(rng, 0.03, 0.6))
    if happens(rng, _SKIPPING_SHARE):
        # A busy service skips frames, and one that hardly differs from the last is taken for a repeat.
        is_found &= rng.random(len(times_s)) > log_between(rng, 0.02, 0.4)
    return is_found
