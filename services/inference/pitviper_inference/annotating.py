"""Detections drawn on their frames, as a video, a picture or a folder of both."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2

from pitviper.arrays import Array
from pitviper.data import DRONE
from pitviper.data.tree import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from pitviper.errors import InputError
from pitviper.jobs.submit import exclusive
from pitviper.manifest import is_empty
from pitviper.pictures import DETECTION_BGR, OTHER_CLASS_BGR, draw_boxes, to_picture
from pitviper.store import PARTIAL_SUFFIX, FolderStore
from pitviper_inference.detecting import FrameResult, is_video
from pitviper_inference.video import VideoWriter

_VIDEO = ".mp4"
_PICTURES = (".png", ".jpg", ".jpeg")
_FILES = (_VIDEO, *_PICTURES)


def annotate(result: FrameResult) -> Array:
    """Drones in orange, and other classes in blue."""
    picture = to_picture(result.frame)
    for label in sorted(set(result.detections.labels), key=lambda label: (label == DRONE, label)):
        found = result.detections.of(label)
        captions = [f"{label} {score:.2f}" for score in found.scores]
        draw_boxes(picture, found.boxes_xyxy, DETECTION_BGR if label == DRONE else OTHER_CLASS_BGR, captions)
    return picture


class AnnotatedOutput:
    """Collects the files of `out` in a store of their own. A folder gets a file for each of the source's."""

    def __init__(self, out: Path, staging: FolderStore) -> None:
        self._out, self._staging = out, staging
        self._video: VideoWriter | None = None
        self._video_key = ""

    def add(self, result: FrameResult) -> None:
        origin, picture = result.origin, annotate(result)
        if self._out.suffix.lower() in _FILES:
            name = self._out.name
        else:
            # Another format's suffix stays in the name, so that a.jpg and a.tif do not meet.
            suffix = _VIDEO if is_video(origin) else ".png"
            name = f"{self._out.name}/{origin.source}{'' if origin.source.lower().endswith(suffix) else suffix}"
        if name != self._video_key:
            self.close()
            if self._staging.exists(name):
                raise InputError(
                    f"{self._out}: several frames would go into the one picture {Path(name).name}; "
                    "give an .mp4 file or a folder as --out"
                )
            path = self._staging.path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix.lower() == _VIDEO:
                self._video, self._video_key = VideoWriter(path, picture, origin.frame_rate), name
        if self._video:
            self._video.add(picture, origin.time_s)
        else:
            self._staging.write_bytes(name, cv2.imencode(Path(name).suffix, picture)[1].tobytes())

    def close(self) -> None:
        video, self._video, self._video_key = self._video, None, ""
        if video:
            video.close()


@contextmanager
def annotated_output(source: Path, out: Path, overwrite: bool) -> Iterator[AnnotatedOutput]:
    """Nothing appears at `out` unless the block ends without an error."""
    _check_place(source, out, overwrite)
    out = out.resolve()
    # A fixed name, so that repeating a killed command clears what it left.
    work = out.with_name(f".{out.name}{PARTIAL_SUFFIX}")
    work.mkdir(parents=True, exist_ok=True)
    with exclusive(out, work / "lock"):
        staging = work / "files"
        shutil.rmtree(staging, ignore_errors=True)
        try:
            with closing(AnnotatedOutput(out, FolderStore(staging))) as output:
                yield output
            _move(staging / out.name, out)
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _check_place(source: Path, out: Path, overwrite: bool) -> None:
    one, other = source.resolve(), out.resolve()
    if one.is_relative_to(other) or other.is_relative_to(one) or (out.exists() and one.exists() and out.samefile(one)):
        raise InputError(f"{out}: would replace {source}, or mix with its frames; choose another --out")
    is_file = out.suffix.lower() in _FILES
    if not is_file and out.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES | {".gif", ".json"}:
        raise InputError(f"{out}: cannot be written in this format; give an .mp4, .png or .jpg file, or a folder")
    if out.exists() and out.is_dir() == is_file:
        raise InputError(f"{out}: is a {'folder' if is_file else 'file'} already; choose another --out")
    if not overwrite and (out.exists() if is_file else not is_empty(out)):
        raise InputError(f"{out}: exists already; choose another --out, or add --overwrite")


def _move(staged: Path, out: Path) -> None:
    """In one step, unless a folder is there already: then its other files stay."""
    if out.is_dir():
        for path in list(staged.iterdir()):
            _move(path, out / path.name)
    elif staged.exists():
        shutil.move(staged, out)
