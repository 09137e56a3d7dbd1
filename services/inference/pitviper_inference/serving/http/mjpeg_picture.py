"""The pictures of the MJPEG stream. Its viewer gets nothing else, so each picture says all that is known."""

import time

import cv2
import numpy as np

from pitviper.arrays import Array
from pitviper.data import DRONE
from pitviper.imaging.drawing import DETECTION_BGR, OTHER_CLASS_BGR, Colour, draw_boxes, to_picture
from pitviper_inference.serving.pipeline.answers import FrameResponse

ALARM_BGR: Colour = (0, 0, 230)
FAULT_BGR: Colour = (0, 200, 255)
_BLACK_BGR: Colour = (0, 0, 0)
_WHITE_BGR: Colour = (255, 255, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
#: Lower qualities blur targets of a few pixels.
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 88)


def live_jpeg(name: str, answer: FrameResponse, has_alarm: bool, is_blind: bool) -> bytes:
    """The frame with its tracks. An alarm or blindness adds a border, which shows even in a small tile."""
    picture, found = to_picture(answer.result.frame), answer.detections
    for index in sorted(range(len(found)), key=lambda index: found.labels[index] == DRONE):
        label = found.labels[index]
        draw_boxes(
            picture, found.boxes_xyxy[index, None], DETECTION_BGR if label == DRONE else OTHER_CLASS_BGR, [label]
        )
    words = [word for word, holds in (("DRONE", has_alarm), ("BLIND", is_blind)) if holds]
    if words:
        height, width = picture.shape[:2]
        colour = ALARM_BGR if has_alarm else FAULT_BGR
        cv2.rectangle(picture, (0, 0), (width - 1, height - 1), colour, max(4, width // 80))
        _write(picture, ", ".join(words), 0.91, 0.055, _WHITE_BGR if has_alarm else _BLACK_BGR, colour)
    return _stamped_jpeg(picture, name)


def down_jpeg(name: str, size_wh: tuple[int, int]) -> bytes:
    """Nothing of the last frame is kept, as an old sky looks just like an empty one."""
    picture = np.zeros((size_wh[1], size_wh[0], 3), np.uint8)
    _write(picture, "NO PICTURE", 0.55, 0.1, _BLACK_BGR, FAULT_BGR, is_centred=True)
    return _stamped_jpeg(picture, name)


def _stamped_jpeg(picture: Array, name: str) -> bytes:
    """The clock stops if the stream does, which a viewer that holds the last picture would not show otherwise."""
    _write(picture, f"{time.strftime('%H:%M:%S %Z')}  {name}", 0.975, 0.025, _WHITE_BGR, _BLACK_BGR)
    return cv2.imencode(".jpg", picture, _JPEG)[1].tobytes()


def _write(
    picture: Array, text: str, base: float, size: float, ink: Colour, ground: Colour, is_centred: bool = False
) -> None:
    """The line's `base` and `size` are in shares of the picture's height."""
    height, width = picture.shape[:2]
    size_px = max(7, round(size * height))
    thickness, margin_px = max(1, size_px // 12), max(1, size_px // 5)
    scale = cv2.getFontScaleFromHeight(_FONT, size_px, thickness)
    (text_width, text_height), _ = cv2.getTextSize(text, _FONT, scale, thickness)
    x, y = (width - text_width) // 2 if is_centred else width // 50, round(base * height)
    cv2.rectangle(
        picture, (x - margin_px, y - text_height - margin_px), (x + text_width + margin_px, y + margin_px), ground, -1
    )
    cv2.putText(picture, text, (x, y), _FONT, scale, ink, thickness, cv2.LINE_AA)
