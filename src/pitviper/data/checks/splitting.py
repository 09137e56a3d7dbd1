"""Dividing a dataset so that no recording lies on both sides, and thinning it out evenly.

Where the labels state no sequences, recordings are told apart by file names, and then by views. Both sides get drones,
so a single recording is refused.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from pitviper.arrays import Array
from pitviper.data.checks.leaks import SAME_VIEW, Fingerprints, LeakFinder
from pitviper.data.checks.similarity import nearest
from pitviper.data.dataset import DRONE, Dataset, Sample
from pitviper.data.names import SEQUENCE_INFERRED
from pitviper.errors import InputError
from pitviper.progress import Progress, Silent
from pitviper.rng import rng_for
from pitviper.specs.data import SamplingSpec

Split = tuple[list[int], list[int]]
#: Two frames that must lie on the same side.
Link = tuple[int, int]

#: As a last resort, frames of one view are cut into no more than this many stretches.
_MOST_STRETCHES = 8
_ALIKE_FRAMES = 8


def split_by_sequence(dataset: Dataset, val_share: float, seed: int, progress: Progress | None = None) -> Split:
    """Indices for training and for validation, between which `refuse_leaks` finds nothing.

    If the dataset has drones, both sides get some. Where it names no sequences they are inferred, and `progress`
    is told how.
    """
    progress = progress or Silent()
    prints = Fingerprints(dataset, progress)
    for links, remark in _groupings(prints):
        if split := _split(prints, links, val_share, seed):
            if remark:
                progress.say(f"{dataset.location}: {remark}")
            return split
    raise InputError(
        f"{dataset.location}: its {_what(dataset)} are all of one recording, or of recordings that share frames, so it "
        "cannot be split without a leak; add a second recording, in a folder or under a name of its own"
    )


def split_by_site(dataset: Dataset, val_share: float, seed: int, progress: Progress | None = None) -> Split:
    """Like `split_by_sequence`, with each site on one side too."""
    samples = dataset.samples
    if unplaced := next((sample for sample in samples if sample.site is None), None):
        raise InputError(
            f"{dataset.location}: {unplaced.name} has no site; give each COCO image a `site`, or split by sequence"
        )
    links = [*_same(sample.site for sample in samples), *_same(_stated(sample) for sample in samples)]
    if split := _split(Fingerprints(dataset, progress), links, val_share, seed):
        return split
    raise InputError(
        f"{dataset.location}: its {_what(dataset)} are of one site, or of sites that share frames; split by sequence"
    )


def spaced_frames(samples: Sequence[Sample], spec: SamplingSpec) -> list[int]:
    """The indices of frames at even intervals within each sequence."""
    sequences = defaultdict(list)
    for index, sample in sorted(
        enumerate(samples), key=lambda numbered: (numbered[1].sequence or "", numbered[1].frame or 0)
    ):
        sequences[sample.sequence].append(index)
    kept = [index for indices in sequences.values() for index in indices[:: spec.every]]
    return sorted(kept if spec.count is None else (kept[place] for place in evenly_spaced(len(kept), spec.count)))


def evenly_spaced(total: int, count: int) -> list[int]:
    """The middles of `count` equal stretches of range(total); all of it, if it has no more."""
    count = min(count, total)
    return [(2 * stretch + 1) * total // (2 * count) for stretch in range(count)]


def _what(dataset: Dataset) -> str:
    return "drone frames" if any(DRONE in sample.labels for sample in dataset.samples) else "frames"


def _stated(sample: Sample) -> str | None:
    return None if sample.meta.get(SEQUENCE_INFERRED) else sample.sequence


def _same(keys: Iterable[Hashable | None]) -> list[Link]:
    first: dict[Hashable, int] = {}
    return [(first.setdefault(key, index), index) for index, key in enumerate(keys) if key is not None]


def _groupings(prints: Fingerprints) -> Iterator[tuple[list[Link], str]]:
    """Ways to link the frames of a recording, from the most cautious, each with what the user should know of it."""
    samples = prints.samples
    stated = _same(_stated(sample) for sample in samples)
    if not (unstated := [index for index, sample in enumerate(samples) if _stated(sample) is None]):
        yield stated, ""
        return
    # A name that no other frame shares, as one with the time in it, tells nothing of the recording.
    uses = Counter(sample.sequence for sample in samples if sample.sequence)
    unnamed = [index for index in unstated if uses[samples[index].sequence or ""] < 2]
    by_name = _same(sample.sequence for sample in samples) + _same_view(prints, unnamed)
    told_by = "file names" if not unnamed else "views" if unnamed == unstated else "file names and views"
    yield by_name, f"the labels name no sequences, so recordings were told apart by their {told_by}"
    # A name such as drone_001.png may cover many recordings. Copies of one picture still belong together.
    copies = _same((sample.sequence, sample.frame) if sample.sequence else None for sample in samples)
    yield stated + copies + _same_view(prints, unstated), "recordings were told apart by their views, as names did not"

    stretches, start = [], unstated[0]
    for index in unstated[1:]:
        if index - start >= len(unstated) / _MOST_STRETCHES and not prints.target_follows(index):
            start = index
        stretches.append((start, index))
    remark = (
        "neither names nor views tell its recordings apart, so it was cut where the target jumps; "
        "if it is all one recording, the scores will be too high"
    )
    yield stated + copies + stretches, remark


def _same_view(prints: Fingerprints, indices: list[int]) -> list[Link]:
    """Links each frame to those that look like it, and to the one before it if it follows on from that."""
    if not indices:
        return []
    ranks, scores = nearest(prints.thumbnails[indices], prints.thumbnails[indices], _ALIKE_FRAMES)
    links = [(indices[row], indices[ranks[row, column]]) for row, column in np.argwhere(scores >= SAME_VIEW)]
    return links + [
        (before, index) for before, index in pairwise(indices) if before + 1 == index and prints.follows(index)
    ]


def _split(prints: Fingerprints, links: list[Link], val_share: float, seed: int) -> Split | None:
    """Deal out the linked groups. Where the sides leak, link those frames too and deal again."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, finder = len(prints.samples), LeakFinder(prints, prints)
    has_drone = np.array([DRONE in sample.labels for sample in prints.samples])
    draws = rng_for(seed, "split").random(count)
    while True:
        graph = coo_array((np.ones(len(links)), np.reshape(links, (-1, 2)).astype(int).T), shape=(count, count))
        groups = connected_components(graph, directed=False)[1]
        # Each group goes by its first frame's draw, so that joining two leaves the others' order as it was.
        order = np.argsort(draws[np.unique(groups, return_index=True)[1]])
        sizes = np.bincount(groups)
        drone_frames = np.bincount(groups, has_drone if has_drone.any() else None)
        with_drones, without = order[drone_frames[order] > 0], order[drone_frames[order] == 0]
        if len(with_drones) < 2:
            return None
        chosen = _deal(with_drones, drone_frames, val_share) or [
            min(with_drones, key=lambda group: drone_frames[group])
        ]
        chosen = chosen[: len(with_drones) - 1] + _deal(without, sizes, val_share)
        in_val = np.isin(groups, chosen)
        train, val = np.flatnonzero(~in_val).tolist(), np.flatnonzero(in_val).tolist()
        if not (leaks := finder.between(train, val)):
            return train, val
        links = links + [(leak.real, leak.val) for leak in leaks]


def _deal(groups: Array, weights: Array, share: float) -> list[int]:
    """Take each group in turn if that brings the total nearer to its share."""
    missing, chosen = share * weights[groups].sum(), []
    for group in groups.tolist():
        if weights[group] < 2 * missing:
            chosen.append(group)
            missing -= weights[group]
    return chosen
