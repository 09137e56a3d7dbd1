"""Which frames train, and which choose the threshold."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from pitviper.arrays import Array, Frame
from pitviper.data import Dataset, Sample
from pitviper.motion import PAST_AGES_S, STACK_DEPTH, stack_with_past

HELD_OUT_SHARE = 0.05
#: The most sequences that are held out, and the most frames of one kind that choose the threshold.
MAX_HELD_OUT = 200
#: Fewer cannot spare one.
_FEWEST_SEQUENCES = 4

T = TypeVar("T")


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

    @property
    def is_video(self) -> bool:
        return self.dataset.times_s[self.position] is not None

    def read_stack(self, history: int = STACK_DEPTH) -> Array:
        """uint8 [3, H, W], as a detector gets it of video, or [1, H, W] if there is no past or none is wanted."""
        earlier_frames, ages_s = self.dataset.past(self.position, PAST_AGES_S if history > 1 else ())
        return stack_with_past(self.read(), earlier_frames, ages_s) if earlier_frames else self.read()[None]


def split_frames(datasets: Sequence[Dataset]) -> tuple[list[FrameRef], list[FrameRef]]:
    """The frames to train on, and a few synthetic ones that are held out. Real frames are too scarce for that.

    Whole sequences are held out, since the frames of one are nearly alike. The choice depends on the dataset alone,
    so what pre-training held out is not replayed in fine-tuning.
    """
    training, held_out = [], []
    for dataset in datasets:
        frames = [FrameRef(dataset, position) for position in range(len(dataset))]
        aside = _held_out([frame for frame in frames if frame.synthetic])
        held_out += aside
        positions = {frame.position for frame in aside}
        training += [frame for frame in frames if frame.position not in positions]
    return training, held_out


def _held_out(frames: list[FrameRef]) -> list[FrameRef]:
    sequences: dict[str | int, list[FrameRef]] = defaultdict(list)
    for frame in frames:
        sequences[frame.sample.sequence or frame.position].append(frame)
    count = min(int(len(sequences) * HELD_OUT_SHARE), MAX_HELD_OUT)
    if not count and len(sequences) >= _FEWEST_SEQUENCES and len(frames) * HELD_OUT_SHARE >= 1:
        count = 1
    return [frame for sequence in spread(list(sequences.values()), count) for frame in sequence]


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of the items, evenly spaced and in order."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
