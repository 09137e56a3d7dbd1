"""Datasets: Pitviper's stored format, and users' own folders read in place.

from pitviper.data import open_dataset

dataset = open_dataset(Path("footage"))
sample = dataset.samples[60]  # name, time_s, labels, track_ids, and boxes_xyxy as float [N, 4] in pixels
earlier_frames, ages_s = dataset.past(60, [0.3, 1.0])  # oldest first; none for a still
frame = dataset.frame(60)  # uint8 [H, W], as detectors see it; `pixels` gives the stored depth
"""

from pitviper.data.dataset import DRONE, UNIDENTIFIED, Dataset, Ignored, Past, Sample
from pitviper.data.opening import open_dataset

__all__ = ["DRONE", "UNIDENTIFIED", "Dataset", "Ignored", "Past", "Sample", "open_dataset"]
