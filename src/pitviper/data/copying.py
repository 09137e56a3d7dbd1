"""Chosen frames of a dataset, with their times and their past, ready to be written elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

from pitviper.data.dataset import Dataset, Sample, footage_times_s
from pitviper.data.folder import subset_digest
from pitviper.data.recordings import past_to_keep
from pitviper.data.stored import ShardWriter
from pitviper.data.timeline import Moment
from pitviper.store.manifest import digest_of


class Subset:
    """These frames, in this order. A place counts within them."""

    def __init__(self, dataset: Dataset, indices: Sequence[int]) -> None:
        self._dataset, self._indices = dataset, indices
        self._past = past_to_keep(dataset, indices)
        samples = [dataset.samples[index] for index in indices]
        times_s = [dataset.times_s[index] for index in indices]
        #: A time that was assumed is written down where the copy's frames lie too far apart to assume it again.
        self.samples: list[Sample] = [
            sample if time_s is None or time_s == own_time_s else replace(sample, time_s=time_s)
            for sample, time_s, own_time_s in zip(samples, times_s, footage_times_s(samples), strict=True)
        ]

    def past(self, place: int) -> list[Moment]:
        """The unlabelled frames that go with this one. Read them first, and video is read forwards, once."""
        return self._past.get(self._indices[place], [])

    def digest(self) -> str:
        """Identifies the frames, their labels and their past, whatever else the dataset holds."""
        own = subset_digest(self._dataset, self._indices)
        past = [[moment.time_s, moment.pixel_digest()] for moments in self._past.values() for moment in moments]
        return digest_of([own, past]) if past else own

    def store(self, place: int, shard: ShardWriter) -> None:
        """Add a frame and its past to a shard, under the key `place`."""
        for moment in self.past(place):
            shard.add_earlier(place, moment.time_s, moment.pixels())
        shard.add(place, self.samples[place], self._dataset.pixels(self._indices[place]))
