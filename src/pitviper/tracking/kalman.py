"""Where targets are and how they move: a Kalman filter on their centres, for all tracks at once.

Boxes of a few pixels do not overlap from one frame to the next, so only centres count. Between two frames a target
flies on calmly, turns hard, or jumps, as when the camera is jerked in front of bare sky. Each is a Kalman step with
its own noise, and the three are merged by how well they explain the detection (a first-order generalised
pseudo-Bayesian filter). So a hovering drone gets a narrow gate, and is not lost when it darts off.

When the camera jerks, a target moves with the ground, unless the camera is following it. Both are forecast, and each
track learns which holds.
"""

from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Array, Floats

#: In spans a second squared, so they hold at any range. For a drone of 0.35 m they are 1 and 10 m/s2.
_CALM_AND_HARD = np.array([3.0, 30.0])
#: The odds of calm flight, a hard turn and a jump. A track's first step is a jump unless the target is slow.
_ODDS = np.array([0.7, 0.28, 0.02])
_FIRST_ODDS = np.array([0.2, 0.3, 0.5])
#: However small the frame or high its rate, a target may move this many spans between two frames.
_LEAST_JUMP_SPANS = 4.0
#: The largest jump is this many standard deviations.
_JUMP_SIGMAS = 2.5
#: A camera may begin or cease to follow a target at any frame.
_LEAST_FOLLOWED_ODDS = 0.05
#: A detector's scatter about the true centre.
_SCATTER_PX, _SCATTER_SPANS = 0.7, 0.06


@dataclass(frozen=True, eq=False)
class Forecast:
    """Of T tracks, for one frame. Both axes share a covariance."""

    #: [T, 2, 2, 2]: for a target that moves with the ground and one that is followed, position and velocity by x and y.
    means: Floats
    #: [T]
    followed_odds: Floats
    #: [T, 3, 2, 2]: of position and velocity, for each kind of motion.
    covariances: Floats
    #: [T, 3]
    odds: Floats
    #: [T, 3]: of a detection about the position.
    variances: Floats

    @property
    def likelier_means(self) -> Floats:
        """[T, 2, 2]"""
        return self.means[np.arange(len(self.means)), (self.followed_odds > 0.5).astype(int)]

    def densities(self, centres_xy: Floats) -> Floats:
        """[T, N, 2, 3]: how likely each track is to be detected at each centre, a square pixel, by each hypothesis."""
        squares = np.square(centres_xy[:, None] - self.means[:, None, :, 0]).sum(axis=3)[..., None]
        variances = self.variances[:, None, None]
        odds = np.column_stack([1 - self.followed_odds, self.followed_odds])[..., None] * self.odds[:, None]
        return odds[:, None] * np.exp(-squares / (2 * variances)) / (2 * np.pi * variances)

    def unseen(self) -> Floats:
        """[T, 2, 2]: the covariances without a detection. Jumps are left out, or a gate would soon fill the frame."""
        odds = np.where(self.odds[:, 2:] == _ODDS[2], self.odds * [1, 1, 0], self.odds)
        return np.einsum("tk,tkij->tij", odds / odds.sum(axis=1, keepdims=True), self.covariances)

    def corrected(self, rows: Array, centres_xy: Floats, densities: Floats) -> tuple[Floats, Floats, Floats]:
        """The means, covariances and `followed_odds` of the tracks `rows`, each given a centre and its densities."""
        followed_odds = densities[:, 1].sum(axis=1) / densities.sum(axis=(1, 2))
        likelier = (followed_odds > 0.5).astype(int)
        expected, densities = self.means[rows, likelier], densities[np.arange(len(rows)), likelier]
        weights = densities / densities.sum(axis=1, keepdims=True)
        before, variances = self.covariances[rows], self.variances[rows]
        gains = before[..., 0] / variances[..., None]
        gain = np.einsum("tk,tki->ti", weights, gains)
        surprise_xy = centres_xy - expected[:, 0]
        within = before - variances[..., None, None] * _outer(gains)
        between = _outer(gains - gain[:, None]) * np.square(surprise_xy).mean(axis=1)[:, None, None, None]
        means = expected + gain[..., None] * surprise_xy[:, None]
        covariances = np.einsum("tk,tkij->tij", weights, within + between)
        return means, covariances, followed_odds.clip(_LEAST_FOLLOWED_ODDS, 1 - _LEAST_FOLLOWED_ODDS)


def first_covariance(span_px: float) -> Floats:
    """The velocity's share comes with the first step."""
    return np.diag([(_SCATTER_PX + _SCATTER_SPANS * span_px) ** 2, 0])


def forecast(
    means: Floats,
    covariances: Floats,
    spans_px: Floats,
    is_new: Array,
    step_s: float,
    max_speed_px_s: float,
    pan_kicks_px_s: Floats,
    followed_odds: Floats,
) -> Forecast:
    """`is_new` marks tracks that were seen only once. `pan_kicks_px_s` [T, 2] are as `Pan.kicks_px_s` gives them."""
    step = np.array([[1, step_s], [0, 1]])
    jump_px_s = np.maximum(max_speed_px_s, _LEAST_JUMP_SPANS * spans_px / step_s) / _JUMP_SIGMAS
    kicks_px_s = np.column_stack([spans_px[:, None] * _CALM_AND_HARD * step_s, jump_px_s])
    spreads = (step @ covariances @ step.T)[:, None] + np.square(kicks_px_s)[..., None, None] * _outer(step[:, 1])
    variances = spreads[..., 0, 0] + np.square(_SCATTER_PX + _SCATTER_SPANS * spans_px)[:, None]
    with_ground = means + pan_kicks_px_s[:, None] * [[0], [1]]
    both = step @ np.stack([with_ground, means], axis=1)
    return Forecast(both, followed_odds, spreads, np.where(is_new[:, None], _FIRST_ODDS, _ODDS), variances)


def _outer(vectors: Floats) -> Floats:
    return vectors[..., :, None] * vectors[..., None, :]
