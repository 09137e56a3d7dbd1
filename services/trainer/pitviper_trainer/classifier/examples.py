"""Stretches of labelled tracks as the classifier would have met them, through other cameras and at other moments."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.data import DRONE
from pitviper.identification.features import PATH_SPANS_S, Features, features_of
from pitviper.identification.measures import measure
from pitviper.rng import log_uniform
from pitviper.tracklets import PATCH_PX, LabelledTracklet, Tracklet

#: Measuring a varied track costs more than cutting a stretch from it, so each gives several.
_STRETCHES = 4
#: Of the examples. The other classes share the rest equally.
_DRONE_SHARE = 0.4
#: A class with fewer recordings than this gets less than its share, or the few would be learnt by heart.
_ENOUGH_RECORDINGS = 8
#: A track shorter than this counts for less, as the classifier meets it for less long.
_FULL_TRACK_S = 3.0
#: Of the stretches, those of a track's first moments, and the shortest of the others.
_BRIEF_SHARE, _BRIEF_S = 0.15, 0.6
_SLOW_CAMERA_SHARE, _LOW_RATES_HZ = 0.2, (3, 25)
_MOST_TIME_STRETCH = 1.2


def track_odds(tracks: Sequence[LabelledTracklet]) -> Floats:
    """The chance of drawing each track. Classes are balanced, and so are the recordings within a class."""
    lengths = [min(track.tracklet.duration_s / _FULL_TRACK_S + 0.02, 1) for track in tracks]
    # A rendered track has a scene of its own.
    groups = [(track.labels, row if track.is_synthetic else track.recording) for row, track in enumerate(tracks)]
    group_lengths: Counter[object] = Counter()
    for group, length in zip(groups, lengths, strict=True):
        group_lengths[group] += length  # type: ignore[assignment]
    odds = np.array([length / max(group_lengths[group], 1) for group, length in zip(groups, lengths, strict=True)])
    classes = {track.labels for track in tracks}
    for labels in classes:
        members = np.array([track.labels == labels for track in tracks])
        share = _DRONE_SHARE if labels == (DRONE,) else (1 - _DRONE_SHARE) / len(classes - {(DRONE,)})
        odds[members] *= share / max(odds[members].sum(), _ENOUGH_RECORDINGS)
    return odds / odds.sum()


def draw_examples(
    tracks: Sequence[LabelledTracklet], count: int, rng: np.random.Generator
) -> Iterator[tuple[Features, tuple[str, ...]]]:
    """`count` stretches, each with the classes that it may be."""
    for drawn, row in enumerate(rng.choice(len(tracks), -(-count // _STRETCHES), p=track_odds(tracks))):
        track = tracks[row]
        tracklet = _retimed(_some_seconds(track.tracklet, rng), rng)
        # The renderer has varied its own cameras.
        measures = measure(_mirrored(tracklet if track.is_synthetic else _through_another_camera(tracklet, rng), rng))
        for _ in range(min(_STRETCHES, count - drawn * _STRETCHES)):
            yield features_of(measures[_stretch(measures.times_s, rng)]), track.labels


def _some_seconds(tracklet: Tracklet, rng: np.random.Generator) -> Tracklet:
    """No more than the classifier sees at once."""
    start_s = tracklet.times_s[0] + rng.uniform(0, max(tracklet.duration_s - PATH_SPANS_S[-1], 0))
    first = min(int(np.searchsorted(tracklet.times_s, start_s)), len(tracklet) - 1)
    return tracklet[first : np.searchsorted(tracklet.times_s, tracklet.times_s[first] + PATH_SPANS_S[-1], "right")]


def _stretch(times_s: Floats, rng: np.random.Generator) -> slice:
    is_brief = rng.random() < _BRIEF_SHARE
    duration_s = rng.uniform(0, _BRIEF_S) if is_brief else log_uniform(rng, _BRIEF_S, 1.5 * PATH_SPANS_S[-1])
    start_s = times_s[0] + rng.uniform(0, max(times_s[-1] - times_s[0] - duration_s, 0))
    first = min(int(np.searchsorted(times_s, start_s)), len(times_s) - 1)
    return slice(first, int(np.searchsorted(times_s, times_s[first] + duration_s, "right")))


def _retimed(tracklet: Tracklet, rng: np.random.Generator) -> Tracklet:
    """A slower camera or one that drops frames, and a somewhat faster or slower flier."""
    if rng.random() < _SLOW_CAMERA_SHARE:
        ticks = (tracklet.times_s * rng.uniform(*_LOW_RATES_HZ)).astype(int)
        tracklet = tracklet[np.unique(ticks, return_index=True)[1]]
    stretch = log_uniform(rng, 1 / _MOST_TIME_STRETCH, _MOST_TIME_STRETCH) if rng.random() < 0.5 else 1
    return replace(tracklet, times_s=tracklet.times_s * stretch)


def _mirrored(tracklet: Tracklet, rng: np.random.Generator) -> Tracklet:
    if rng.random() < 0.5:
        return tracklet
    return replace(
        tracklet,
        patches=tracklet.patches[:, :, ::-1],
        centres_xy=tracklet.centres_xy * (-1, 1),
        ground_shifts_xy=tracklet.ground_shifts_xy * (-1, 1),
    )


def _through_another_camera(tracklet: Tracklet, rng: np.random.Generator) -> Tracklet:
    """A site has one or two classes and its own gain and noise, so those must say nothing. Some become further off."""
    levels = tracklet.patches.astype(np.float32)
    if rng.random() < 0.5:
        tracklet, levels = _further_off(tracklet, levels, log_uniform(rng, 1, 3))
    background = np.median(levels[:, 0])
    peak = max(float(np.median(levels.max(axis=(1, 2))) - background), 8.0)
    rise = (levels - background) / peak
    rise = np.sign(rise) * np.abs(rise) ** np.float32(log_uniform(rng, 0.75, 1.3))
    if rng.random() < 0.5:
        rise += _noise(levels.shape, rng) * np.float32(log_uniform(rng, 0.005, 0.1))
    # Gains of over 1 saturate the target, as a camera does that looks at empty sky.
    patches = (40 + 215 * log_uniform(rng, 0.3, 2) * rise).clip(0, 255).astype(np.uint8)
    return replace(tracklet, patches=patches)


def _further_off(tracklet: Tracklet, levels: Floats, factor: float) -> tuple[Tracklet, Floats]:
    """The same flight, `factor` times as far away."""
    scale = float(np.median(tracklet.sides_px)) / PATCH_PX
    sides_px = np.maximum(tracklet.sides_px / factor, PATCH_PX)
    shrunk = replace(
        tracklet,
        centres_xy=tracklet.centres_xy / factor,
        sides_px=sides_px,
        ground_shifts_xy=tracklet.ground_shifts_xy / factor,
    )
    # A large target's patch was shrunk already.
    zoom = max(factor / scale, 1)
    offsets_px = np.arange(PATCH_PX, dtype=np.float32) - (PATCH_PX - 1) / 2
    distances_px = (offsets_px[:, None] * zoom).clip(offsets_px[0], offsets_px[-1]) - offsets_px
    # The lens blurs the smaller picture as much as it did the larger.
    weights = np.exp(-np.square(distances_px / (0.3 + 0.6 * np.sqrt(zoom**2 - 1))) / 2).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    return shrunk, weights @ levels @ weights.T


def _noise(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """With a standard deviation of 1, and a grain that a codec has smoothed."""
    noise = rng.standard_normal(shape, np.float32).reshape(-1, shape[-1])
    noise = cv2.GaussianBlur(noise, (3, 3), rng.uniform(0.3, 1))
    return (noise / noise.std()).reshape(shape)
