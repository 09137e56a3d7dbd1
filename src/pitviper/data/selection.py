"""Some frames of a dataset as a dataset of their own, with no copy made."""

from collections.abc import Sequence
from functools import cached_property

from pitviper.arrays import Pixels
from pitviper.data.dataset import Dataset, Sample
from pitviper.data.folder import subset_digest
from pitviper.data.timeline import Moment
from pitviper.specs.data import ReadOptions


class Selection(Dataset):
    """These frames as stills, with their own labels or with those of `samples`."""

    def __init__(self, source: Dataset, indices: Sequence[int], samples: Sequence[Sample] | None = None) -> None:
        self._source, self._indices = source, indices
        self.location, self.options, self.white_hot = source.location, ReadOptions(), source.white_hot
        self.labelled = source.labelled or samples is not None
        self.samples = [source.samples[index] for index in indices] if samples is None else samples

    def pixels(self, index: int) -> Pixels:
        return self._source.pixels(self._indices[index])

    def pixel_digest(self, index: int) -> str:
        return self._source.pixel_digest(self._indices[index])

    def content_digest(self) -> str:
        return subset_digest(self, range(len(self)))


class SelectionWithPast(Selection):
    """Each frame still has the earlier ones of its recording."""

    def timeline(self, index: int) -> Sequence[Moment]:
        return self._source.timeline(self._indices[index])

    @cached_property
    def times_s(self) -> Sequence[float | None]:
        return [self._source.times_s[index] for index in self._indices]
