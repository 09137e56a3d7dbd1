"""Two corrections to the examples, each against a way in which the classifier would come to miss far drones."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pitviper.arrays import Array
from pitviper.data import DRONE
from pitviper.identification.features import LOG_SIZE_COLUMNS, ROUGHNESS_COLUMN
from pitviper.tracklets import CLUTTER, TRACK_CLASSES

#: A target whose light has a standard deviation under this is a dot, and has no shape to tell.
_DOT_PX = 1.1
#: What a bird or an aircraft counts for before the roughest ground.
_HIDDEN_FLYER_WEIGHT = 0.2


def with_lent_looks(
    inputs: Sequence[Array], may_be: Array, is_lender: Array, rng: np.random.Generator
) -> tuple[list[Array], Array]:
    """Adds a twin for each dot among the lenders: its look, with the flicker and path of a dot of the opposite answer.

    At most sites the drones are near and all that is far is something else. The look of that camera's dots would then
    mean "no drone". The twins' flicker, path and label come from the other examples.
    """
    looks, flickers, paths = inputs
    is_dot = paths[:, LOG_SIZE_COLUMNS].max(axis=1) < np.log(_DOT_PX)
    is_drone = may_be[:, TRACK_CLASSES.index(DRONE)]
    lenders = borrowers = np.zeros(0, int)
    for side in (is_drone, ~is_drone):
        own, opposite = np.flatnonzero(is_dot & is_lender & side), np.flatnonzero(is_dot & ~is_lender & ~side)
        if len(opposite):
            lenders, borrowers = np.append(lenders, own), np.append(borrowers, rng.choice(opposite, len(own)))
    if not len(lenders):
        return list(inputs), may_be
    twins = looks[lenders], flickers[borrowers], paths[borrowers]
    return [np.concatenate(pair) for pair in zip(inputs, twins, strict=True)], np.concatenate(
        [may_be, may_be[borrowers]]
    )


def example_odds(paths: Tensor, may_be: Tensor) -> Tensor:
    """How often to draw each example.

    Rough ground drowns wing beats, so whatever flies there would stay in doubt for ever, and a drone with it. A missed
    drone costs more than a false alarm. Clutter keeps its weight, since land is where it is.
    """
    is_other_flyer = ~may_be[:, [TRACK_CLASSES.index(DRONE), TRACK_CLASSES.index(CLUTTER)]].any(dim=1)
    return torch.where(is_other_flyer, 1 - (1 - _HIDDEN_FLYER_WEIGHT) * paths[:, ROUGHNESS_COLUMN], 1)
