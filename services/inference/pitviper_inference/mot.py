"""Tracks as MOTChallenge results: `frame, id, x, y, w, h, score, -1, -1, -1`, with frames from 1.

Only drones are written. The format has no class, so a bird's row would be read back as a drone.
The scores are what marks a file as a model's output: labelling tools write 0 or 1 there.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from pitviper.data import DRONE
from pitviper.data.review import EMPTY_RESULT_SUFFIX
from pitviper.data.tree import without_suffix
from pitviper.errors import InputError
from pitviper.store import FolderStore
from pitviper_inference.detecting import FrameResult, is_video
from pitviper_inference.staging import staged

_SUFFIXES = (".txt", ".csv")


class MotOutput:
    """One file, or a folder with a file for each recording. A recording without a drone gets an empty one."""

    def __init__(self, source: Path, out: Path, staging: FolderStore, files: ExitStack) -> None:
        self._source, self._out, self._staging, self._files = source, out, staging, files
        self._file: BinaryIO | None = None
        self._keys: list[str] = []

    def add(self, result: FrameResult) -> None:
        if self._file is None or result.position == 0:
            self._files.close()
            self._file = self._files.enter_context(self._staging.writer(key := self._key(result)))
            self._keys.append(key)
        assert result.tracked is not None
        found = result.detections
        rows = zip(result.tracked.track_ids, found.labels, found.boxes_xyxy.tolist(), found.scores, strict=True)
        for track_id, label, (x0, y0, x1, y1), score in sorted(rows):
            if label == DRONE:
                # A score of 0 would mean "ignore this box", and one of 1 a person's label.
                written_score = min(max(score, 1e-4), 1 - 1e-4)
                numbers = f"{x0:.2f},{y0:.2f},{x1 - x0:.2f},{y1 - y0:.2f},{written_score:.4f}"
                self._file.write(f"{result.position + 1},{track_id},{numbers},-1,-1,-1\n".encode())

    def mark_empty_files(self) -> None:
        """Other tools allow nothing but rows in a MOT file, so the mark of one without rows lies beside it."""
        for key in self._keys:
            if self._staging.exists(key) and not self._staging.path(key).stat().st_size:
                # Only a folder takes further files along when it moves into place.
                store = FolderStore(self._out.parent) if key == self._out.name else self._staging
                store.write_bytes(
                    key + EMPTY_RESULT_SUFFIX, b"A model found no drone here. No person has checked that.\n"
                )

    def _key(self, result: FrameResult) -> str:
        origin, key = result.origin, self._out.name
        name = without_suffix(origin.sequence) if is_video(origin) else origin.sequence or self._source.resolve().stem
        is_file = self._out.suffix.lower() in _SUFFIXES
        if self._staging.exists(key := key if is_file else f"{key}/{name}.txt"):
            if is_file:
                raise InputError(f"{self._source}: holds several recordings; give a folder as --mot")
            raise InputError(f"{self._source}: two recordings are called {name}; rename one, or give each a folder")
        return key


@contextmanager
def mot_output(source: Path, out: Path, overwrite: bool) -> Iterator[MotOutput]:
    with staged(source, out, "--mot", out.suffix.lower() in _SUFFIXES, overwrite) as staging, ExitStack() as files:
        yield (output := MotOutput(source, out.resolve(), staging, files))
        files.close()
        output.mark_empty_files()
