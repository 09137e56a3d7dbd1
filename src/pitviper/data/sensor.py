"""A dataset at its sensor's resolution, for the steps that learn from frames or measure them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from pitviper.arrays import Frame, Pixels
from pitviper.boxes import clip_to_frame, sizes_wh
from pitviper.conditioning import condition
from pitviper.conditioning.borders import Region
from pitviper.conditioning.enlargement import shrunk
from pitviper.data.dataset import Dataset, Past, Sample

#: So many frames of a recording, and of the stills of one size, vote on where the picture lies.
_RECORDING_VOTES, _STILL_VOTES = 3, 9


class _Geometry(NamedTuple):
    region: Region
    sensor_wh: tuple[int, int]


def as_sensor_saw(dataset: Dataset) -> Dataset:
    """Without bars, telemetry or enlargement, and with the boxes moved to match.

    It is the dataset itself where its frames have none of these. Names, order and the digest stay as they are.
    """
    groups: dict[tuple[tuple[int, int], str | None], list[int]] = defaultdict(list)
    for index, sample in enumerate(dataset.samples):
        if not sample.meta.get("synthetic"):
            groups[sample.size_wh, sample.sequence].append(index)
    geometries: dict[int, _Geometry] = {}
    for (size_wh, sequence), indices in groups.items():
        geometry = _usual_geometry(dataset, indices, _RECORDING_VOTES if sequence else _STILL_VOTES)
        if geometry.sensor_wh != size_wh:
            geometries |= dict.fromkeys(indices, geometry)
    return _SensorDataset(dataset, geometries) if geometries else dataset


def _usual_geometry(dataset: Dataset, indices: list[int], votes: int) -> _Geometry:
    voters = np.unique(np.linspace(0, len(indices) - 1, votes).round().astype(int))
    views = (condition(dataset.pixels(indices[voter])) for voter in voters)
    geometries = Counter(_Geometry(view.region, (view.frame.shape[1], view.frame.shape[0])) for view in views)
    return geometries.most_common(1)[0][0]


class _SensorDataset(Dataset):
    def __init__(self, source: Dataset, geometries: dict[int, _Geometry]) -> None:
        self._source, self._geometries = source, geometries
        self.location, self.options, self.layout = source.location, source.options, source.layout
        self.white_hot, self.labelled, self.notes = source.white_hot, source.labelled, source.notes
        self.samples = [
            _moved(sample, geometries[index]) if index in geometries else sample
            for index, sample in enumerate(source.samples)
        ]

    def pixels(self, index: int) -> Pixels:
        return self._cut(self._source.pixels(index), index)

    def frame(self, index: int) -> Frame:
        return self._cut(self._source.frame(index), index)

    def past(self, index: int, ages_s: Sequence[float]) -> Past:
        frames, actual_ages_s = self._source.past(index, ages_s)
        return Past([self._cut(frame, index) for frame in frames], actual_ages_s)

    def content_digest(self) -> str:
        return self._source.digest

    def _cut(self, pixels: Pixels, index: int) -> Pixels:
        geometry = self._geometries.get(index)
        return pixels if geometry is None else shrunk(geometry.region.of(pixels), geometry.sensor_wh)


def _moved(sample: Sample, geometry: _Geometry) -> Sample:
    region, sensor_wh = geometry
    sample, is_ignored = sample.with_ignored()
    scale_xy = np.divide(sensor_wh, region.size_wh)
    boxes_xyxy = clip_to_frame((sample.boxes_xyxy - np.tile(region[:2], 2)) * np.tile(scale_xy, 2), sensor_wh)
    # A box that lay wholly in a bar showed nothing.
    is_in_picture = (sizes_wh(boxes_xyxy) > 0).all(axis=1).tolist()
    moved = replace(sample, size_wh=sensor_wh, boxes_xyxy=boxes_xyxy).keeping(is_in_picture)
    return moved.ignoring(list(compress(is_ignored, is_in_picture)))
