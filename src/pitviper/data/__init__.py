"""Datasets: Pitviper's stored format, and users' own folders read in place."""

from pitviper.data.dataset import DRONE, Dataset, Sample
from pitviper.data.opening import open_dataset

__all__ = ["DRONE", "Dataset", "Sample", "open_dataset"]
