"""Target sizes and box style, from what can be seen inside labelled boxes.

What can be seen is not the target's true outline: blur and saturation enlarge it, and cool parts vanish.
So rendered targets, whose outlines are known, are measured in the same way, and the bias cancels.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.boxes import centres_xy, sizes_wh
from pitviper.specs.profile import BoxStyle
from pitviper_render.compositing import extent_xyxy
from pitviper_render.labels import LEAST_SPAN_PX

_ENLARGE = 4
#: The outline is traced at this share of the target's greatest contrast.
_OUTLINE_LEVEL = 0.35
#: Distances from the outline. Detail enhancement darkens these rings, and the lens's glow brightens them.
_RINGS_PX = ((0.5, 1.5), (1.5, 3.0))
_LEAST_CONTRAST_GREYS = 8
_LEAST_CONTRAST_DEVIATIONS = 4
#: A surround that deviates by more than this is clutter, not sky.
_CLUTTER_GREYS = 8
#: Before any evidence, labellers' scale is taken as 1 with this deviation.
_SCALE_PRIOR = 0.2
#: Of the logarithm of a drone's visible width over its height: its scatter, and how far it may tilt the odds.
_FLATNESS_DEVIATION = 0.35
_MOST_TILT = 10.0
_MOST_SCATTER = 0.5
#: Theil and Sen's estimator takes quadratic time.
_MOST_PAIRS = 400


@dataclass(frozen=True, eq=False)
class MeasuredDrone:
    """One drone: its box, and what shows inside it."""

    box_xyxy: Floats
    #: None where nothing stands clear of its surroundings.
    visible_xyxy: Floats | None
    contrast_greys: float
    in_clutter: bool
    #: The level in each of `_RINGS_PX`, as a share of the contrast. Empty without an outline.
    rings: tuple[float, ...] = ()


def measure_drone(frame: Frame, box_xyxy: Floats) -> MeasuredDrone:
    margin = max(3, 0.25 * max(box_xyxy[2:] - box_xyxy[:2]))
    x0, y0 = np.maximum(np.floor(box_xyxy[:2] - margin), 0).astype(int)
    x1, y1 = np.ceil(box_xyxy[2:] + margin).astype(int)
    window = frame[y0:y1, x0:x1].astype(np.float32)
    # Row by row, since the sky's brightness changes with height.
    sides = np.concatenate([window[:, :2], window[:, -2:]], axis=1)
    residual = window - np.median(sides, axis=1, keepdims=True)
    rim = np.concatenate([residual[0], residual[-1], residual[:, 0], residual[:, -1]])
    deviation = float(rim.std())

    left, top = np.maximum(np.floor(box_xyxy[:2]).astype(int) - [x0, y0], 0)
    right, bottom = np.ceil(box_xyxy[2:]).astype(int) - [x0, y0]
    inside = residual[top:bottom, left:right]
    contrast = float(inside.flat[np.abs(inside).argmax()]) if inside.size else 0.0
    visible_xyxy, rings = None, list[float]()
    if abs(contrast) >= max(_LEAST_CONTRAST_GREYS, _LEAST_CONTRAST_DEVIATIONS * deviation):
        fine = cv2.resize(residual / contrast, None, fx=_ENLARGE, fy=_ENLARGE, interpolation=cv2.INTER_LINEAR)
        _, blobs = cv2.connectedComponents((fine > _OUTLINE_LEVEL).astype(np.uint8))
        in_box = blobs[top * _ENLARGE : bottom * _ENLARGE, left * _ENLARGE : right * _ENLARGE]
        # A blob that reaches the window's rim is part of the background, or a target cut by the frame's edge.
        own = np.setdiff1d(in_box, np.concatenate([[0], blobs[0], blobs[-1], blobs[:, 0], blobs[:, -1]]))
        if own.size:
            outline = np.isin(blobs, own)
            visible_xyxy = extent_xyxy(outline) / _ENLARGE + [x0, y0, x0, y0]
            away_px = cv2.distanceTransform((~outline).astype(np.uint8), cv2.DIST_L2, 3) / _ENLARGE
            levels = (fine[(away_px > near) & (away_px <= far)] for near, far in _RINGS_PX)
            rings = [float(ring.mean()) for ring in levels if ring.size]
    return MeasuredDrone(box_xyxy, visible_xyxy, contrast, deviation > _CLUTTER_GREYS, tuple(rings))


def clear_pairs(drones: Sequence[MeasuredDrone]) -> tuple[Floats, Floats]:
    """The boxes and visible outlines of the drones that have both."""
    pairs = [(drone.box_xyxy, drone.visible_xyxy) for drone in drones if drone.visible_xyxy is not None]
    both = np.array(pairs[:: max(1, math.ceil(len(pairs) / _MOST_PAIRS))]).reshape(-1, 2, 4)
    return both[:, 0], both[:, 1]


def fit_box_style(real: Sequence[MeasuredDrone], rendered: Sequence[MeasuredDrone]) -> BoxStyle:
    """The style that gives rendered targets, in tight boxes, the margins that the real labels leave."""
    labels, real_visible = clear_pairs(real)
    tight, rendered_visible = clear_pairs(rendered)
    if not len(labels) or not len(tight):
        return BoxStyle()
    shift_xy = np.median(centres_xy(labels) - centres_xy(real_visible), axis=0)
    shift_xy -= np.median(centres_xy(tight) - centres_xy(rendered_visible), axis=0)
    # A few frames' median is mostly the labels' own scatter.
    shift_xy *= len(labels) / (len(labels) + 10)
    style, variances, rooms_px = {}, [], []
    for axis, name in enumerate("xy"):
        label_line = _line(sizes_wh(real_visible)[:, axis], sizes_wh(labels)[:, axis])
        tight_line = _line(sizes_wh(rendered_visible)[:, axis], sizes_wh(tight)[:, axis])
        trust = _SCALE_PRIOR**2 / (_SCALE_PRIOR**2 + label_line.slope_error**2 + tight_line.slope_error**2)
        scale = float(np.clip(1 + trust * (label_line.slope / max(tight_line.slope, 0.3) - 1), 0.6, 2.5))
        typical_px = float(np.median(sizes_wh(real_visible)[:, axis]))
        style[f"scale_{name}"] = scale
        style[f"margin_{name}_px"] = np.clip(label_line.at(typical_px) - scale * tight_line.at(typical_px), -50, 200)
        style[f"shift_{name}_px"] = np.clip(shift_xy[axis], -20, 20)
        # Rendered boxes are exact, so their deviation about the line is that of tracing the outline.
        # Real drones that are harder to trace than these therefore add to the scatter.
        variances.append(max(label_line.deviation**2 - tight_line.deviation**2, 0))
        rooms_px.append(label_line.at(typical_px) - tight_line.at(typical_px))
    style["scatter"] = min(np.sqrt(variances).sum() / max(sum(rooms_px), 1), _MOST_SCATTER)
    return BoxStyle(**{key: round(float(value), 2) for key, value in style.items()})


def fit_sizes(real: Sequence[MeasuredDrone], style: BoxStyle, span_per_width: float) -> dict[str, object]:
    """The profile's `size_px` and `typical_size_px`, with room for nearer and farther drones than were labelled."""
    widths_px = (sizes_wh(np.array([drone.box_xyxy for drone in real]))[:, 0] - style.margin_x_px) / style.scale_x
    # The visible width is free of the labeller's scatter, so it gives the spread wherever it is known.
    visible_px = np.array(
        [drone.visible_xyxy[2] - drone.visible_xyxy[0] for drone in real if drone.visible_xyxy is not None]
    )
    middle = math.log(max(float(np.median(widths_px)), 1.5) * span_per_width)
    spread = np.log(visible_px if len(visible_px) > len(real) / 2 else np.maximum(widths_px, 1.5))
    below, above = np.abs(np.percentile(spread, [10, 90]) - np.median(spread))
    # A triangle's 10th and 90th percentiles lie about half-way to its ends.
    low, high = middle - max(2 * below, math.log(2.5)), middle + max(2 * above, math.log(2.5))
    typical = middle + (2 * middle - low - high) / 3
    low_px, typical_px, high_px = np.clip(np.exp([low, typical, high]), LEAST_SPAN_PX, 600).round(1).tolist()
    return {"size_px": [low_px, high_px], "typical_size_px": typical_px}


def fit_airframe_odds(
    real: Sequence[MeasuredDrone],
    rendered: Sequence[MeasuredDrone],
    airframes: Sequence[str],
    odds: Mapping[str, float],
) -> dict[str, float]:
    """The odds nearest to `odds` under which rendered drones are, on average, as flat as the real ones.

    Nearest in relative entropy, which tilts each airframe's odds by an exponential of its flatness.
    """
    by_name: dict[str, list[float]] = defaultdict(list)
    for name, drone in zip(airframes, rendered, strict=True):
        by_name[name] += _flatness([drone])
    means = {name: float(np.mean(values)) for name, values in sorted(by_name.items()) if values}
    if not (wanted := _flatness(real)) or not means:
        return dict(odds)
    flatness = np.array(list(means.values()))
    tilts = np.linspace(-_MOST_TILT, _MOST_TILT, 41)
    tilted = [odds.get(name, 1) for name in means] * np.exp(tilts[:, None] * (flatness - flatness.mean()))
    misses = (tilted @ flatness / tilted.sum(axis=1) - np.mean(wanted)) / _FLATNESS_DEVIATION
    # A few drones' mean is mostly their poses, and moves the odds little.
    best = tilted[np.argmin(len(wanted) * misses**2 + (2 * tilts / _MOST_TILT) ** 2)]
    return {**odds, **dict(zip(means, best.clip(0.05, 20).round(2).tolist(), strict=True))}


def _flatness(drones: Sequence[MeasuredDrone]) -> list[float]:
    outlines = sizes_wh(clear_pairs(drones)[1])
    return np.log(outlines[:, 0] / outlines[:, 1]).tolist()


@dataclass(frozen=True)
class _Line:
    slope: float
    intercept: float
    slope_error: float
    #: Of the points about it.
    deviation: float

    def at(self, x: float) -> float:
        return self.slope * x + self.intercept


def _line(x: Floats, y: Floats) -> _Line:
    """A line that outliers do not pull. Too few or too similar sizes give slope 1, with a large error."""
    # SciPy takes longer to import than a render worker takes to start.
    from scipy.stats import median_abs_deviation, theilslopes

    if len(np.unique(x)) < 5:
        return _Line(1, float(np.median(y - x)), 10, 0)
    slope, intercept, low, high = theilslopes(y, x, alpha=0.68, method="joint")
    deviation = median_abs_deviation(y - slope * x, scale="normal")
    return _Line(float(slope), float(intercept), float(high - low) / 2, float(deviation))
