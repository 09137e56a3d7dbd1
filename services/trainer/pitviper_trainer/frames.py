"""Which frames train, and which choose the threshold."""

from collections.abc import Sequence
from typing import NamedTuple

from pitviper.arrays import Frame
from pitviper.data import Dataset, Sample

HELD_OUT_SHARE = 0.05
MAX_HELD_OUT = 200


class FrameRef(NamedTuple):
    dataset: Dataset
    position: int

    @property
    def sample(self) -> Sample:
        return self.dataset.samples[self.position]

    @property
    def synthetic(self) -> bool:
        return bool(self.sample.meta.get("synthetic"))

    def read(self) -> Frame:
        return self.dataset.frame(self.position)


def split_frames(datasets: Sequence[Dataset]) -> tuple[list[FrameRef], list[FrameRef]]:
    """The frames to train on, and a few synthetic ones that are held out. Real frames are too scarce for that.

    The choice depends on the dataset alone, so what pre-training held out is not replayed in fine-tuning.
    """
    training, held_out = [], []
    for dataset in datasets:
        frames = [FrameRef(dataset, position) for position in range(len(dataset))]
        synthetic = [frame for frame in frames if frame.synthetic]
        aside = spread(synthetic, min(int(len(synthetic) * HELD_OUT_SHARE), MAX_HELD_OUT))
        held_out += aside
        positions = {frame.position for frame in aside}
        training += [frame for frame in frames if frame.position not in positions]
    return training, held_out


def spread(frames: list[FrameRef], count: int) -> list[FrameRef]:
    """At most `count` of the frames, evenly spaced and in order."""
    count = min(count, len(frames))
    return [frames[index * len(frames) // count] for index in range(count)]
