"""Embeddings on disk, by embedder and by the pixels embedded, so that no picture is paid for twice."""

import hashlib
import os
from pathlib import Path

import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.errors import InputError
from pitviper.store import atomic_file

CACHE_VARIABLE = "PITVIPER_CACHE"
_STORED = np.dtype("<f4")


def cache_folder() -> Path:
    user_caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get(CACHE_VARIABLE) or user_caches / "pitviper") / "embeddings"


class EmbeddingCache:
    """One file a picture, each whole or absent, so any number of workers may share the folder."""

    def __init__(self, embedder_digest: str, dimensions: int) -> None:
        self._folder = cache_folder() / embedder_digest[:20]
        self._dimensions = dimensions
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(
                f"{cache_folder()}: embeddings cannot be kept here ({error.strerror}); "
                f"set {CACHE_VARIABLE} to another folder"
            ) from None

    def get(self, view: Frame) -> Floats | None:
        """The stored feature; None if there is none, or if it is damaged and no longer a unit vector."""
        try:
            data = self._path(view).read_bytes()
        except FileNotFoundError:
            return None
        if len(data) != self._dimensions * _STORED.itemsize:
            return None
        feature = np.frombuffer(data, _STORED)
        return feature if abs(np.linalg.norm(feature) - 1) < 1e-4 else None

    def put(self, view: Frame, feature: Floats) -> None:
        with atomic_file(self._path(view)) as file:
            file.write(feature.astype(_STORED).tobytes())

    def _path(self, view: Frame) -> Path:
        # Views are square, so their bytes also tell their size.
        name = hashlib.sha256(view.tobytes()).hexdigest()
        return self._folder / name[:2] / name[2:]
