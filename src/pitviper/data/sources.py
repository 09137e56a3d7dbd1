"""Streaming the frames of whatever a user names as a SOURCE."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pitviper.arrays import Pixels
from pitviper.data import limits
from pitviper.data.images import decode_image
from pitviper.data.opening import open_dataset, tree_of
from pitviper.data.tree import natural_key
from pitviper.data.video import read_video
from pitviper.errors import InputError
from pitviper.manifest import is_output
from pitviper.specs.data import ReadOptions


@dataclass(frozen=True, eq=False)
class SourceFrame:
    #: The file's name, relative to the folder that was given; in a stored dataset, the sample's name.
    source: str
    #: 0-based within a video, and 0 for an image.
    frame: int
    #: White-hot grey at the stored depth, uint8 or uint16 [H, W].
    pixels: Pixels
    #: Frames a second, and seconds since the first frame; None except in a video.
    frame_rate: float | None = None
    time_s: float | None = None
    #: The recording: a video's name, a dataset's sequence, or else the folder that holds the image.
    sequence: str = ""


def read_source(path: Path, options: ReadOptions | None = None) -> Iterator[SourceFrame]:
    """Every frame of an image, a video, a folder or zip archive of either, or a dataset. Labels are not read."""
    options = options or ReadOptions()
    if is_output(path) or not path.exists() or options.split or path.suffix.lower() in (".json", ".yaml", ".yml"):
        dataset = open_dataset(path, options)
        for index, sample in enumerate(dataset.samples):
            yield SourceFrame(sample.name, 0, dataset.pixels(index), sequence=sample.sequence or "")
        return
    tree = tree_of(path)
    if not (names := sorted(tree.images + tree.videos, key=natural_key)):
        raise InputError(f"{path}: holds no images or videos that Pitviper reads; check the path")
    for name in names:
        if not tree.is_video(name):
            pixels = decode_image(tree.read(name, limits.MAX_IMAGE_BYTES), options, tree.where(name))
            yield SourceFrame(name, 0, pixels, sequence=posixpath.dirname(name))
        else:
            for number, frame in enumerate(read_video(tree, name, options)):
                yield SourceFrame(name, number, frame.pixels, frame.frame_rate, frame.time_s, name)
