"""Opening whatever a user names as a DATASET."""

from pathlib import Path

from pitviper.data.dataset import Dataset
from pitviper.data.stored import StoredDataset
from pitviper.specs.data import ReadOptions


def open_dataset(location: Path, options: ReadOptions | None = None) -> Dataset:
    return StoredDataset(location)
