"""The unlabelled frames that a model sees of a dataset, as the past of its labelled ones."""

from collections.abc import Iterator, Sequence

from pitviper.arrays import Frame
from pitviper.data.dataset import Dataset
from pitviper.data.recordings import recordings_of
from pitviper.tonemap import tone_map


def past_frames(dataset: Dataset, indices: Sequence[int] | None = None) -> Iterator[tuple[int, Frame]]:
    """Each such frame once, tone-mapped, after the index of the first of the labelled ones that follows it."""
    for recording in recordings_of(dataset, indices):
        following = iter(recording.indices)
        index = next(following)
        for moment, own_index in recording.thinned().frames:
            if own_index is None:
                yield index, tone_map(moment.pixels())
            else:
                index = next(following, index)
