"""K-means, and the frame nearest each centre (Appendix B)."""

import numpy as np

from pitviper.arrays import Array, Floats

#: K-means starts afresh up to ten times, as long as rows x clusters x starts stays under this.
_EFFORT = 2_000_000


def representatives(features: Floats, count: int, seed: int) -> list[int]:
    """The sorted numbers of `count` rows, or of all if there are no more. A repeat is chosen only as a last resort."""
    if len(features) <= count:
        return list(range(len(features)))
    rows, firsts, repeats = np.unique(features, axis=0, return_index=True, return_counts=True)
    chosen = firsts if len(rows) <= count else firsts[_nearest_to_centres(rows, repeats, count, seed)]
    # Different rows go first: rounding can leave K-means with an empty cluster while some are still unused.
    for spare in (firsts, np.arange(len(features))):
        unused = np.setdiff1d(spare, chosen)
        steps = np.linspace(0, len(unused) - 1, min(count - len(chosen), len(unused))).round().astype(int)
        chosen = np.concatenate([chosen, unused[steps]])
    return sorted(chosen.tolist())


def _nearest_to_centres(rows: Floats, weights: Array, count: int, seed: int) -> list[int]:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    starts = min(max(_EFFORT // (len(rows) * count), 1), 10)
    # Threads add up in an order of their own, which would make the choice depend on the number of cores.
    with threadpool_limits(1):
        fitted = KMeans(count, n_init=starts, random_state=seed).fit(rows, sample_weight=weights)
    order = np.argsort(np.linalg.norm(rows - fitted.cluster_centers_[fitted.labels_], axis=1), kind="stable")
    # Each centre takes the nearest of its own members, so no two centres take the same row.
    _, nearest = np.unique(fitted.labels_[order], return_index=True)
    return order[nearest].tolist()
