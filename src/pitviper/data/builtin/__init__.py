"""Rendered frames that come with Pitviper, and so need no Blender. `scripts/builtin_frames.py` makes them."""

import json
import zipfile
from pathlib import Path

import cv2
import numpy as np

from pitviper.arrays import Pixels
from pitviper.data.dataset import Dataset
from pitviper.data.stored import sample_from_json
from pitviper.specs.data import ReadOptions
from pitviper.store.manifest import file_digest

#: One plain drone in each frame, from a dot to a near one. A detector that misses nearly all of them is blind.
CLEAR_DRONES = Path(__file__).with_name("clear-drones.zip")
#: Crowded scenes of many sites and cameras, like those that the shipped detector was trained on.
MANY_SITES = Path(__file__).with_name("many-sites.zip")

SAMPLES_FILE = "samples.json"


def image_name(index: int) -> str:
    return f"{index:04d}.jpg"


class BuiltinDataset(Dataset):
    """One of the two archives. Its boxes are tight."""

    white_hot = True

    def __init__(self, location: Path) -> None:
        self.location, self.options = location, ReadOptions()
        with zipfile.ZipFile(location) as archive:
            self.samples = [sample_from_json(values) for values in json.loads(archive.read(SAMPLES_FILE))]
            self._jpegs = [archive.read(image_name(index)) for index in range(len(self.samples))]

    def pixels(self, index: int) -> Pixels:
        pixels = cv2.imdecode(np.frombuffer(self._jpegs[index], np.uint8), cv2.IMREAD_GRAYSCALE)
        assert pixels is not None
        return pixels

    def content_digest(self) -> str:
        return file_digest(self.location)
