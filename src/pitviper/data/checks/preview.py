"""A contact sheet of a dataset, as detectors see it, for checking by eye that it was read correctly."""

import math
import unicodedata
from pathlib import Path

import cv2
from PIL import Image, PngImagePlugin

from pitviper.arrays import Array
from pitviper.data.checks.splitting import evenly_spaced
from pitviper.data.dataset import DRONE, Dataset
from pitviper.errors import InputError
from pitviper.imaging.drawing import contact_sheet, labelled_picture, window_around
from pitviper.specs.data import PreviewSpec
from pitviper.store import atomic_file

_CELL_PX = 320
_CLOSE_UP_PX = 96
_CAPTION_PX = 16
_CAPTION_LETTERS = 50
_COLUMNS = 4
#: Written into the sheet, so that a later one may replace it while no other file is replaced.
_SOFTWARE = "pitviper data preview"


def write_preview(dataset: Dataset, spec: PreviewSpec, output: Path, overwrite: bool = False) -> tuple[Path, list[int]]:
    """Write the sheet to a PNG file, or to preview.png in a folder. Returns its path and the frames that it shows."""
    path = output / "preview.png" if output.is_dir() or not output.suffix else output
    if path.suffix.lower() != ".png":
        raise InputError(f"--out: {path} must be a .png file or a folder")
    if path.exists() and not overwrite:
        with path.open("rb") as file:
            if _SOFTWARE.encode() not in file.read(200):
                raise InputError(f"{path}: exists and is not a preview; choose another --out, or add --overwrite")
    indices = _shown(dataset, spec.count)
    sheet = contact_sheet([_cell(dataset, index) for index in indices], _COLUMNS)
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", _SOFTWARE)
    with atomic_file(path) as file:
        Image.fromarray(cv2.cvtColor(sheet, cv2.COLOR_BGR2RGB)).save(file, "PNG", pnginfo=text, compress_level=1)
    return path, indices


def _shown(dataset: Dataset, count: int) -> list[int]:
    """Evenly spaced frames, at least half of them with a drone if there are as many."""
    drones = [index for index, sample in enumerate(dataset.samples) if DRONE in sample.labels]
    others = [index for index, sample in enumerate(dataset.samples) if DRONE not in sample.labels]
    drone_count = min(len(drones), max(math.ceil(count / 2), count - len(others)))
    shares = (drones, drone_count), (others, count - drone_count)
    return [indices[place] for indices, share in shares for place in evenly_spaced(len(indices), share)]


def _cell(dataset: Dataset, index: int) -> Array:
    """The frame above its name, and beside it a close-up of its first target."""
    sample, frame = dataset.samples[index], dataset.frame(index)
    picture = labelled_picture(frame, sample.boxes_xyxy, sample.labels, _CELL_PX / max(frame.shape))
    height, width = picture.shape[:2]
    below, beside = max(_CLOSE_UP_PX - height, 0) + _CAPTION_PX, _CELL_PX - width + _CLOSE_UP_PX + 2
    cell = cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    if sample.labels:
        target = sample.labels.index(DRONE) if DRONE in sample.labels else 0
        window, corner = window_around(frame, sample.boxes_xyxy[target], least_px=32)
        close_up = labelled_picture(window, sample.boxes_xyxy - corner, sample.labels, _CLOSE_UP_PX / len(window))
        cell[:_CLOSE_UP_PX, -_CLOSE_UP_PX:] = close_up
    # OpenCV's font has only ASCII.
    caption = unicodedata.normalize("NFKD", sample.name).encode("ascii", "ignore").decode()[-_CAPTION_LETTERS:]
    cv2.putText(cell, caption, (2, len(cell) - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (0, 0, 0), 1, cv2.LINE_AA)
    return cell
