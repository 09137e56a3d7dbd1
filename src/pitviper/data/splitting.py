"""Dividing a dataset so that no recording lies on both sides."""

from collections import defaultdict

from pitviper.data.dataset import DRONE, Dataset
from pitviper.errors import InputError
from pitviper.rng import rng_for


def split_by_sequence(dataset: Dataset, val_share: float, seed: int) -> tuple[list[int], list[int]]:
    """Indices for training and for validation. Both sides get drone frames."""
    by_name = defaultdict(list)
    for index, sample in enumerate(dataset.samples):
        by_name[sample.sequence or sample.name].append(index)
    groups = list(by_name.values())
    val: list[int] = []
    for wanted in (True, False):
        kind = [g for g in groups if any(DRONE in dataset.samples[i].labels for i in g) == wanted]
        if wanted and len(kind) < 2:
            raise InputError(f"{dataset.location}: its drone frames are all of one recording; label a second one")
        count = min(max(round(val_share * len(kind)), wanted), len(kind) - wanted)
        val += [index for each in rng_for(seed, "split").permutation(len(kind))[:count] for index in kind[each]]
    return sorted(set(range(len(dataset))) - set(val)), sorted(val)
