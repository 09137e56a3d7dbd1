"""Datasets: Pitviper's stored format, and users' own folders read in place."""

from pitviper.data.dataset import DRONE, UNIDENTIFIED, Dataset, Ignored, Past, Sample
from pitviper.data.opening import open_dataset

__all__ = ["DRONE", "UNIDENTIFIED", "Dataset", "Ignored", "Past", "Sample", "open_dataset"]
