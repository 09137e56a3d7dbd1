"""Embeddings on disk, by embedder and by the pixels embedded, so that no picture is paid for twice."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from pitviper import store
from pitviper.arrays import Floats, Frame
from pitviper.errors import InputError

CACHE_VARIABLE = "PITVIPER_CACHE"
#: About 2 GB on disk, at one block for each. That holds two sets of the largest default sample.
MAX_EMBEDDINGS = 512_000
#: Pictures fall evenly into this many subfolders, by the first byte of their digest.
_SUBFOLDERS = 256
#: A full subfolder is cut to this share of its limit, so that few workers have to look at its files' times.
_KEPT_SHARE = 0.9
_STORED = np.dtype("<f4")


def cache_folder() -> Path:
    return store.cache_folder() / "embeddings"


class EmbeddingCache:
    """One file a picture, each whole or absent, so any number of workers may share the folder.

    A file's time is that of its last use.
    """

    def __init__(self, embedder_digest: str, dimensions: int) -> None:
        self._folder = cache_folder() / embedder_digest[:20]
        self._dimensions = dimensions
        self._grown: set[str] = set()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(
                f"{cache_folder()}: embeddings cannot be kept here ({error.strerror}); "
                f"set {CACHE_VARIABLE} to another folder"
            ) from None

    def get(self, view: Frame) -> Floats | None:
        """The stored feature; None if there is none, or if it is damaged and no longer a unit vector."""
        path = self._path(view)
        try:
            data = path.read_bytes()
        except FileNotFoundError:
            return None
        # Another user's file, or one that has just been evicted, is no less of a hit.
        with suppress(OSError):
            os.utime(path)
        if len(data) != self._dimensions * _STORED.itemsize:
            return None
        feature = np.frombuffer(data, _STORED)
        return feature if abs(np.linalg.norm(feature) - 1) < 1e-4 else None

    def put(self, view: Frame, feature: Floats) -> None:
        path = self._path(view)
        with store.atomic_file(path) as file:
            file.write(feature.astype(_STORED).tobytes())
        self._grown.add(path.parent.name)

    def evict(self) -> None:
        """Remove the least recently used, of any embedder, from each subfolder that has grown past its share."""
        limit = MAX_EMBEDDINGS // _SUBFOLDERS
        while self._grown:
            paths = list(cache_folder().glob(f"*/{self._grown.pop()}/*"))
            if len(paths) > limit:
                for path in sorted(paths, key=_last_use_ns, reverse=True)[round(_KEPT_SHARE * limit) :]:
                    with suppress(FileNotFoundError, PermissionError):
                        path.unlink()

    def _path(self, view: Frame) -> Path:
        # Views are square, so their bytes also tell their size.
        name = hashlib.sha256(view.tobytes()).hexdigest()
        return self._folder / name[:2] / name[2:]


def _last_use_ns(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0
