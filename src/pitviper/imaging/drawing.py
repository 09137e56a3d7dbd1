"""Pictures for people: frames with boxes, enlarged crops and contact sheets. All are BGR uint8."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pitviper.arrays import Array, Boxes, Floats, Frame

Colour = tuple[int, int, int]

LABEL_BGR: Colour = (115, 220, 0)
OTHER_CLASS_BGR: Colour = (233, 180, 86)
DETECTION_BGR: Colour = (0, 140, 255)


def to_picture(frame: Frame, zoom: float = 1) -> Array:
    """The frame in BGR. Enlarging repeats pixels, so that each one stays visible."""
    method = cv2.INTER_NEAREST if zoom >= 1 else cv2.INTER_AREA
    size = [max(1, round(side * zoom)) for side in frame.shape[::-1]]
    return cv2.cvtColor(cv2.resize(frame, size, interpolation=method), cv2.COLOR_GRAY2BGR)


def draw_boxes(picture: Array, boxes_xyxy: Boxes, colour: Colour, captions: Sequence[str] = ()) -> None:
    """Draw in place, just outside each box so that a target of a few pixels stays uncovered."""
    for index, (x0, y0, x1, y1) in enumerate(np.rint(boxes_xyxy).astype(int).tolist()):
        cv2.rectangle(picture, (x0 - 1, y0 - 1), (x1, y1), colour)
        if captions:
            corner = (max(x0 - 1, 0), y0 - 4 if y0 > 14 else y1 + 12)
            cv2.putText(picture, captions[index], corner, cv2.FONT_HERSHEY_SIMPLEX, 0.38, colour, 1, cv2.LINE_AA)


def labelled_picture(frame: Frame, boxes_xyxy: Boxes, labels: Sequence[str], zoom: float = 1) -> Array:
    """The frame with its labels: drones in green, other classes in blue and named."""
    picture = to_picture(frame, zoom)
    is_drone = np.array([label == "drone" for label in labels], dtype=bool)
    draw_boxes(picture, boxes_xyxy[is_drone] * zoom, LABEL_BGR)
    draw_boxes(picture, boxes_xyxy[~is_drone] * zoom, OTHER_CLASS_BGR, [label for label in labels if label != "drone"])
    return picture


def window_around(frame: Frame, box_xyxy: Floats, least_px: int = 48) -> tuple[Frame, Floats]:
    """A square of the frame that shows the box with its surroundings, and its corner as [x, y, x, y]."""
    side = int(min(max(least_px, 1.6 * max(box_xyxy[2:] - box_xyxy[:2])), *frame.shape))
    centre = (box_xyxy[:2] + box_xyxy[2:]) / 2
    x, y = np.clip(np.rint(centre - side / 2), 0, np.array(frame.shape[::-1]) - side).astype(int)
    return frame[y : y + side, x : x + side], np.array([x, y, x, y], dtype=float)


def contact_sheet(pictures: Sequence[Array], columns: int, gap_px: int = 4) -> Array:
    """Pictures in a grid of equal cells, on white."""
    height, width = (max(picture.shape[axis] for picture in pictures) + gap_px for axis in (0, 1))
    columns = min(columns, len(pictures))
    rows = math.ceil(len(pictures) / columns)
    sheet = np.full((rows * height - gap_px, columns * width - gap_px, 3), 255, np.uint8)
    for index, picture in enumerate(pictures):
        top, left = index // columns * height, index % columns * width
        sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return sheet
