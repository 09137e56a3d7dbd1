"""Tracks as MOTChallenge results.

`--mot` writes only drones. The format has no class, so a bird's row would be read back as a drone. The scores are what
marks a file as a model's output: labelling tools write 0 or 1 there.

A row is `frame, id, x, y, w, h, score, -1, -1, -1`, with frames from 1 and pixels from 0. A folder gets a file for each
recording. A file without rows has no scores, so `NAME.txt.model` beside it marks it.
"""

from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from pitviper.data import DRONE
from pitviper.data.review import EMPTY_RESULT_SUFFIX
from pitviper.data.sources import SourceFrame
from pitviper.data.tree import without_suffix
from pitviper.errors import InputError
from pitviper.store import FolderStore
from pitviper_inference.detect.atomic_output import Place
from pitviper_inference.detect.reports import FrameReport

_SUFFIXES = (".txt", ".csv")


class MotOutput:
    """One file, or a folder with a file for each recording. A recording without a drone gets an empty one."""

    def __init__(self, source: Path, out: Path, staging: FolderStore, files: ExitStack) -> None:
        self._source, self._out, self._staging, self._files = source, out, staging, files
        self._file: BinaryIO | None = None
        self._keys: list[str] = []
        self._sequence = ""

    def add(self, result: FrameReport) -> None:
        if self._file is None or result.origin.sequence != self._sequence:
            self._sequence = result.origin.sequence
            self._files.close()
            self._file = self._files.enter_context(self._staging.writer(key := self._key(result.origin)))
            self._keys.append(key)
        assert result.tracked is not None
        found = result.detections
        rows = zip(result.tracked.track_ids, found.labels, found.boxes_xyxy.tolist(), found.scores, strict=True)
        for track_id, label, (x0, y0, x1, y1), score in sorted(rows):
            if label == DRONE:
                # A score of 0 would mean "ignore this box", and one of 1 a person's label.
                written_score = min(max(score, 1e-4), 1 - 1e-4)
                numbers = f"{x0:.2f},{y0:.2f},{x1 - x0:.2f},{y1 - y0:.2f},{written_score:.4f}"
                self._file.write(f"{result.origin.position + 1},{track_id},{numbers},-1,-1,-1\n".encode())

    def finish(self) -> None:
        """Other tools allow nothing but rows in a MOT file, so the mark of one without rows lies beside it."""
        self._files.close()
        for key in self._keys:
            if not self._staging.size(key):
                mark = b"A model found no drone here. No person has checked that.\n"
                self._staging.write_bytes(key + EMPTY_RESULT_SUFFIX, mark)

    def _key(self, origin: SourceFrame) -> str:
        if self._out.suffix.lower() in _SUFFIXES:
            if self._staging.exists(self._out.name):
                raise InputError(f"{self._out}: would hold several recordings; give a folder as --mot")
            return self._out.name
        whole_name = origin.sequence or self._source.resolve().stem
        # Recorders often keep a.mp4 beside a.h264.
        for name in (without_suffix(whole_name) if origin.is_video else whole_name, whole_name, f"{whole_name}.stills"):
            if not self._staging.exists(key := f"{self._out.name}/{name}.txt"):
                return key
        raise InputError(f"{self._source}: two recordings are called {whole_name}; rename one, or give each a folder")


def mot_place(out: Path) -> Place:
    return Place(out, "--mot", out.suffix.lower() in _SUFFIXES)
