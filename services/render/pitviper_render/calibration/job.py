"""The calibrate step: real frames in; a profile and a before-and-after picture out."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from pitviper.arrays import Array, Boxes, Frame
from pitviper.boxes import centres_xy, clip_to_frame, sizes_wh
from pitviper.data import DRONE, Dataset
from pitviper.data.sensor import as_sensor_saw
from pitviper.data.stored import StoredDataset, encode_png
from pitviper.errors import InputError
from pitviper.imaging.drawing import LABEL_BGR, contact_sheet, draw_boxes, to_picture, window_around
from pitviper.jobs import ShardContext, Step
from pitviper.specs.profile import Profile
from pitviper.specs.render import CalibrateSpec
from pitviper.steps.calibrate import PICTURE_FILE, PROFILE_FILE, profile_yaml
from pitviper_render.calibration.fit import fit_profile, measure_real_frames
from pitviper_render.calibration.trial_scenes import TrialBackgrounds, TrialScenes

#: Larger frames are measured on this much around their first drone.
_LARGEST_WH = (640, 512)
_SMALLEST_SIDE_PX = 32
_EXAMPLES = 4
_CELL_PX = 256


def calibrate(context: ShardContext[CalibrateSpec]) -> dict[str, Any]:
    dataset = as_sensor_saw(context.job.input("dataset").dataset())
    backgrounds = TrialBackgrounds(StoredDataset(context.job.input("backgrounds").path))
    indices = [index for index, sample in enumerate(dataset.samples) if DRONE in sample.labels]
    indices = [indices[place] for place in _evenly(len(indices), context.spec.max_frames)]
    raw = dataset.pixels(indices[0]).dtype != np.uint8
    real = measure_real_frames((_real_frame(dataset, index) for index in indices), raw)
    measured = sum(drone.visible_xyxy is not None for drone in real.drones)
    if not measured:
        context.say(f"calibrate: no drone of {dataset.name} stands clear of its background, so boxes stay tight")

    profile = fit_profile(real, backgrounds, context.spec, context.advance)
    rows = {"real": [_real_frame(dataset, indices[place]) for place in _evenly(len(indices), _EXAMPLES)]}
    for title, shown_profile in (("before", Profile()), ("after", profile)):
        rows[title] = _examples(shown_profile, backgrounds, real.size_wh, context.spec.seed)
    context.write_bytes(PICTURE_FILE, encode_png(_comparison(rows)))
    context.write_bytes(PROFILE_FILE, profile_yaml(profile, context.job.id).encode())
    return {
        "frames": real.frames,
        "drones": len(real.drones),
        "drones_measured": measured,
        "profile": profile.model_dump(mode="json"),
    }


def _evenly(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _real_frame(dataset: Dataset, index: int) -> tuple[Frame, Boxes]:
    sample = dataset.samples[index]
    if min(sample.size_wh) < _SMALLEST_SIDE_PX:
        raise InputError(f"{sample.name}: under {_SMALLEST_SIDE_PX} px a side, too small to measure; give whole frames")
    drones_xyxy = sample.boxes_of(DRONE)
    width, height = np.minimum(sample.size_wh, _LARGEST_WH).tolist()
    corner_xy = np.clip(
        centres_xy(drones_xyxy)[0] - [width / 2, height / 2], 0, np.array(sample.size_wh) - [width, height]
    )
    # Compression's blocks must stay on their grid.
    x, y = (corner_xy // 16 * 16).astype(int)
    drones_xyxy = clip_to_frame(drones_xyxy - [x, y, x, y], (width, height))
    frame = np.ascontiguousarray(dataset.frame(index)[y : y + height, x : x + width])
    return frame, drones_xyxy[(sizes_wh(drones_xyxy) > 0).all(axis=1)]


def _examples(
    profile: Profile, backgrounds: TrialBackgrounds, size_wh: tuple[int, int], seed: int
) -> list[tuple[Frame, Boxes]]:
    drones_only = {"drones": [0, 1], "birds": 0, "airplanes": 0, "helicopters": 0}
    profile = profile.changed("calibration", {"targets": drones_only})
    trial_frames = TrialScenes(profile, backgrounds, size_wh, 3 * _EXAMPLES, seed).frames(profile)
    examples = [(trial.pixels, trial.labels_xyxy) for trial in trial_frames]
    return sorted(examples, key=lambda example: not len(example[1]))[:_EXAMPLES]


def _comparison(rows: Mapping[str, Sequence[tuple[Frame, Boxes]]]) -> Array:
    """A row for each title: whole frames, each above an enlargement of its drone."""
    strips = []
    for title, examples in rows.items():
        cells = [_cell(frame, boxes_xyxy) for frame, boxes_xyxy in examples]
        strip = cv2.copyMakeBorder(contact_sheet(cells, _EXAMPLES), 26, 0, 0, 0, cv2.BORDER_CONSTANT, value=(255,) * 3)
        cv2.putText(strip, title, (2, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (30, 30, 30), 1, cv2.LINE_AA)
        strips.append(strip)
    return contact_sheet(strips, 1)


def _cell(frame: Frame, boxes_xyxy: Boxes) -> Array:
    """The frame, with its first drone enlarged in a lower corner."""
    zoom = _CELL_PX / min(frame.shape)
    picture = to_picture(frame, zoom)
    draw_boxes(picture, boxes_xyxy * zoom, LABEL_BGR)
    if len(boxes_xyxy):
        window, corner = window_around(frame, boxes_xyxy[0], least_px=32)
        inset_zoom = _CELL_PX * 3 // 8 / len(window)
        inset = to_picture(window, inset_zoom)
        draw_boxes(inset, (boxes_xyxy[:1] - corner) * inset_zoom, LABEL_BGR)
        inset = cv2.copyMakeBorder(inset, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(255,) * 3)
        left = 0 if centres_xy(boxes_xyxy)[0, 0] > frame.shape[1] / 2 else picture.shape[1] - len(inset)
        picture[-len(inset) :, left : left + len(inset)] = inset
    return picture


CALIBRATE = Step(CalibrateSpec, calibrate)
