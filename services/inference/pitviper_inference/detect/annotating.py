"""Detections drawn on their frames, as a video, a picture or a folder of both."""

from pathlib import Path

import cv2
import numpy as np

from pitviper.arrays import Array
from pitviper.data import DRONE
from pitviper.data.tree import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from pitviper.errors import InputError
from pitviper.imaging.drawing import DETECTION_BGR, OTHER_CLASS_BGR, draw_boxes, to_picture
from pitviper.store import FolderStore
from pitviper_inference.detect.atomic_output import Place
from pitviper_inference.detect.detecting import FrameResult
from pitviper_inference.detect.reports import FrameReport
from pitviper_inference.detect.video import VideoWriter

_VIDEO = ".mp4"
_PICTURES = (".png", ".jpg", ".jpeg")
_FILES = (_VIDEO, *_PICTURES)
_ZONE_BGR = (170, 150, 150)


def annotate(result: FrameResult) -> Array:
    """Drones in orange and other classes in blue, with their trails, and ignored zones in grey."""
    picture, found, tracked = to_picture(result.frame), result.detections, result.tracked
    outlines = [np.rint(np.multiply(zone.corners_xy, result.size_wh) - 0.5).astype(np.int32) for zone in result.zones]
    cv2.polylines(picture, outlines, True, _ZONE_BGR)
    for index in sorted(range(len(found)), key=lambda index: found.labels[index] == DRONE):
        colour, box = DETECTION_BGR if found.labels[index] == DRONE else OTHER_CLASS_BGR, found.boxes_xyxy[index]
        if tracked:
            # The trail stops at the box, so that it covers no target of a few pixels.
            x0, y0, x1, y1 = np.rint(box).astype(int).clip(0)
            target = picture[y0:y1, x0:x1].copy()
            cv2.polylines(picture, [tracked.trails[index].astype(np.int32)], False, colour, 1, cv2.LINE_AA)
            picture[y0:y1, x0:x1] = target
        draw_boxes(picture, box[None], colour, [result.captions[index]])
    return picture


class AnnotatedOutput:
    """Collects the files of `out` in a store of their own. A folder gets a file for each of the source's."""

    def __init__(self, out: Path, staging: FolderStore, unstated_rate_hz: float) -> None:
        self._out, self._staging, self._unstated_rate_hz = out, staging, unstated_rate_hz
        self._video: VideoWriter | None = None
        self._video_key = ""

    def add(self, result: FrameReport) -> None:
        assert isinstance(result, FrameResult), "workers keep no pictures"
        origin, picture = result.origin, annotate(result)
        if self._out.suffix.lower() in _FILES:
            name = self._out.name
        else:
            # Another format's suffix stays in the name, so that a.jpg and a.tif do not meet.
            suffix = _VIDEO if origin.is_video else ".png"
            name = f"{self._out.name}/{origin.source}{'' if origin.source.lower().endswith(suffix) else suffix}"
        if name != self._video_key:
            self.finish()
            if self._staging.exists(name):
                raise InputError(
                    f"{self._out}: several frames would go into the one picture {Path(name).name}; "
                    "give an .mp4 file or a folder as --out"
                )
            path = self._staging.path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix.lower() == _VIDEO:
                rate_hz = origin.frame_rate or (self._unstated_rate_hz if origin.is_video else None)
                self._video, self._video_key = VideoWriter(path, picture, rate_hz), name
        if self._video:
            self._video.add(picture, origin.time_s)
        else:
            self._staging.write_bytes(name, cv2.imencode(Path(name).suffix, picture)[1].tobytes())

    def finish(self) -> None:
        video, self._video, self._video_key = self._video, None, ""
        if video:
            video.close()


def annotated_place(out: Path) -> Place:
    is_file = out.suffix.lower() in _FILES
    if not is_file and out.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES | {".gif", ".json"}:
        raise InputError(f"{out}: cannot be written in this format; give an .mp4, .png or .jpg file, or a folder")
    return Place(out, "--out", is_file)
