"""One sprite for several frames. Blender is the dearest part of a frame, and a target's pose changes slowly."""

from collections.abc import Sequence

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper_render.blender.sprites import render_sprites
from pitviper_render.targets.airframe import Sprite, View

#: A sprite serves until its outermost parts would lie this far from their places, or this share of its span.
_TOLERANCE_PX = 0.15
_TOLERANCE_SPANS = 0.01


def render_tracks(tracks: Sequence[Sequence[View]]) -> list[list[Sprite]]:
    """A sprite for each view, where each track holds views of one target."""
    drawn: list[View] = []
    sources = [_choose_sources(track, drawn) for track in tracks]
    sprites = dict(zip(drawn, render_sprites(drawn), strict=True))
    return [
        [moved(sprites[source], view.centre_xy - source.centre_xy) for view, source in zip(track, found, strict=True)]
        for track, found in zip(tracks, sources, strict=True)
    ]


def moved(sprite: Sprite, shift_xy: Floats) -> Sprite:
    """The sprite, `shift_xy` pixels further on. Part ids cannot be blended, so it moves by whole samples."""
    if not shift_xy.any():
        return sprite
    samples = sprite.supersample
    whole_samples_xy = np.rint(shift_xy * samples).astype(int)
    pixels_xy, samples_xy = np.divmod(whole_samples_xy, samples)
    # One empty pixel more on each side leaves room for the remainder.
    left, top = (samples + samples_xy).tolist()

    def padded(layer: Array) -> Array:
        return cv2.copyMakeBorder(layer, top, 3 * samples - top, left, 3 * samples - left, cv2.BORDER_CONSTANT, value=0)

    origin_x, origin_y = (sprite.origin_xy + pixels_xy - 1).tolist()
    remainder_x, remainder_y = (shift_xy * samples - whole_samples_xy).tolist()
    layers = padded(sprite.part_ids), padded(sprite.shade), padded(sprite.rotor)
    return Sprite((origin_x, origin_y), samples, *layers, remainder_xy=(remainder_x, remainder_y))


def _choose_sources(track: Sequence[View], drawn: list[View]) -> list[View]:
    """For each view, the one whose sprite it takes. Those that must be drawn are added to `drawn`."""
    latest_by_phase: dict[int, View] = {}
    sources = []
    for view in track:
        if view.phase not in latest_by_phase or not _looks_alike(view, latest_by_phase[view.phase]):
            latest_by_phase[view.phase] = view
            drawn.append(view)
        sources.append(latest_by_phase[view.phase])
    return sources


def _looks_alike(view: View, other: View) -> bool:
    span_m = view.airframe.span_m
    error_px = span_m / 2 * np.linalg.norm(view.body_to_px - other.body_to_px, axis=0).max()
    return bool(error_px <= max(_TOLERANCE_PX, _TOLERANCE_SPANS * span_m * view.focal_px / view.position_m[2]))
