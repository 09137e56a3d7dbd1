"""Which tracks are worth a look in a frame that is not searched whole, and what becomes of the others."""

from typing import NamedTuple

import numpy as np

from pitviper.arrays import Array, Boxes, Floats
from pitviper.tracking.pan import Pan
from pitviper.tracking.track import Track

#: A track is worth a window from this share of the threshold on.
_WORTHWHILE_SHARE = 0.6
#: What has shown for this long neither motion nor anything else of a target is a lamp, until it changes.
_SETTLING_S = 1.0
#: A new target that the detector is sure of is sought as far as this share of the top speed takes it.
_NEW_SPEED_SHARE = 0.6
#: Others lie within this of where they are expected, and as much again for each miss in a row, up to a limit.
_REACH_PX, _MOST_MISSES = 4, 4


class Expected(NamedTuple):
    """Where a track's target should be in the next frame."""

    #: It holds the whole target, wherever that has gone.
    box_xyxy: tuple[float, float, float, float]
    span_px: float
    is_reported: bool
    #: Of its detection in the frame before. 0 if it had none.
    latest_score: float


def expected_targets(
    tracks: list[Track], threshold: float, pan: Pan, step_s: float, max_speed_px_s: float, judges_movement: bool
) -> list[Expected]:
    """The reported tracks, and then the likeliest of the others."""
    tracks = [track for track in tracks if track.track_id or _is_worthwhile(track, threshold, judges_movement)]
    if not tracks:
        return []
    tracks.sort(key=lambda track: (not track.track_id, -_promise(track)))
    means, is_new = np.array([track.mean for track in tracks]), np.array([track.hits == 1 for track in tracks])
    followed_xy = means[:, 0] + step_s * means[:, 1]
    with_ground_xy = followed_xy + step_s * pan.kicks_px_s(means[:, 0], is_new)
    lows_xy, highs_xy = np.minimum(followed_xy, with_ground_xy), np.maximum(followed_xy, with_ground_xy)
    expected = []
    for track, (left, top), (right, bottom) in zip(tracks, lows_xy.tolist(), highs_xy.tolist(), strict=True):
        reach_px = _REACH_PX * (1.0 + min(track.misses_in_a_row, _MOST_MISSES) * bool(track.track_id))
        latest_score = 0 if track.misses_in_a_row or track.is_held else track.latest_score
        if track.hits == 1 and latest_score >= threshold:
            reach_px = max(reach_px, _NEW_SPEED_SHARE * max_speed_px_s * step_s)
        margin_px = reach_px + track.span_px / 2
        box_xyxy = (left - margin_px, top - margin_px, right + margin_px, bottom + margin_px)
        expected.append(Expected(box_xyxy, track.span_px, bool(track.track_id), latest_score))
    return expected


def _promise(track: Track) -> float:
    return max(track.latest_score, track.verdict()[1])


def _is_worthwhile(track: Track, threshold: float, judges_movement: bool) -> bool:
    if _promise(track) < _WORTHWHILE_SHARE * threshold:
        return False
    is_settled = judges_movement and track.seen_s - track.first_s > _SETTLING_S
    return not is_settled or track.movement.has_moved or track.movement.may_be_target


def lie_within(points_xy: Floats, parts_xyxy: Boxes) -> Array:
    """bool [N]: whether each point lies in any of the parts."""
    points_xy = points_xy[:, None]
    return ((points_xy >= parts_xyxy[:, :2]) & (points_xy <= parts_xyxy[:, 2:])).all(axis=2).any(axis=1)


def rest(tracks: list[Track], shifts_xy: Floats, step_s: float) -> None:
    """Carry tracks that nobody looked for over a frame. They are scenery, so they go with the ground or the sensor."""
    for track, shift_xy in zip(tracks, shifts_xy, strict=True):
        shift_xy = shift_xy * (track.followed_odds <= 0.5)
        track.mean = np.array([track.mean[0] + shift_xy, shift_xy / step_s])
        track.unsearched_s += step_s
