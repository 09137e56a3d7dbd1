"""Which new track is an old one's target, found again after a freeze.

In a frozen picture a target stands still, and then is somewhere else. That shows in its track whatever the pixels do,
as under an analogue grabber's noise. No gate is widened for it, since a hovering drone would then lose its track to
any clutter: the new track must be confirmed by itself, and only takes over the old one's id.
"""

import math
from collections.abc import Sequence

import numpy as np

from pitviper.arrays import Array
from pitviper.motion.freezes import LONGEST_FREEZE_S
from pitviper.tracking.assignment import best_pairs
from pitviper.tracking.measurements import Measurements
from pitviper.tracking.track import Track

_SHORTEST_FREEZE_S = 0.1
#: The detector may miss the target for this long as the picture comes back.
_LATEST_RETURN_S = 0.7
_MOST_SIZE_RATIO = 2.5
_IMPOSSIBLE_PX = 1e9
_REACH_SPANS = 2.0
#: A target may gather speed this fast all through a freeze. For a drone of 0.35 m it is 2 m/s2.
_ACCELERATION_SPANS_S2 = 6.0


def out_of_reach(tracks: Sequence[Track], objects: Measurements, threshold: float) -> Array:
    """bool [T, N]: the detections that lie away from a track that has stood still, and score quite unlike it.

    After a freeze a drone may come out beside a cloud. The cloud's track would hide it under its low score, and the
    drone's track would stay behind on the cloud.
    """
    barred = np.zeros((len(tracks), len(objects.scores)), bool)
    is_strong, centres_xy = objects.scores >= threshold, objects.centres_xy
    for row, track in enumerate(tracks):
        if track.frozen_s < _SHORTEST_FREEZE_S:
            continue
        score = track.verdict()[1]
        is_fainter, is_stronger = objects.scores < min(threshold, score / 2), is_strong & (score < threshold)
        is_unlike = is_fainter if track.track_id else is_stronger
        if is_unlike.any():
            barred[row] = is_unlike & (np.hypot(*(centres_xy - track.rest_xy).T) > _REACH_SPANS * track.span_px)
    return barred


def successions(lost: Sequence[Track], new: Sequence[Track], max_speed_px_s: float) -> list[tuple[Track, Track]]:
    """Pairs of a reported track that is missed, and a confirmed one that continues it."""
    if not (lost and new):
        return []
    misses_px = np.array([[_miss_px(old, track, max_speed_px_s) for track in new] for old in lost])
    pairs = zip(*best_pairs(misses_px), strict=True)
    return [(lost[row], new[column]) for row, column in pairs if misses_px[row, column] < _IMPOSSIBLE_PX]


def _miss_px(old: Track, new: Track, max_speed_px_s: float) -> float:
    """How far `new` lies from where the target would be, had it flown straight on through the freeze."""
    flown_s = min(new.seen_s - old.rest_s, LONGEST_FREEZE_S)
    is_possible = (
        old.frozen_s >= _SHORTEST_FREEZE_S
        and 0 < new.first_s - old.seen_s <= old.blind_s + _LATEST_RETURN_S
        and new.verdict()[0] == old.label
        and 1 / _MOST_SIZE_RATIO <= new.span_px / old.span_px <= _MOST_SIZE_RATIO
        and math.dist(old.rest_xy, new.mean[0]) <= min(max_speed_px_s * flown_s, _reach_px(old, flown_s))
    )
    return math.dist(old.rest_xy + old.rest_velocity * flown_s, new.mean[0]) if is_possible else _IMPOSSIBLE_PX


def _reach_px(old: Track, flown_s: float) -> float:
    """A speck that stands and fades looks frozen too. Its leap to any new speck would pass for a drone's flight."""
    spans = _REACH_SPANS + _ACCELERATION_SPANS_S2 * flown_s**2 / 2
    return math.hypot(*old.rest_velocity) * flown_s + spans * old.span_px
