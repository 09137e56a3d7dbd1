"""Where a model runs. Every back end gives sessions like ONNX Runtime's, so all share the code around them."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from pitviper.arrays import Array
from pitviper.cpu import usable_cores
from pitviper.model import INT8_FILE, has_int8_copy
from pitviper.registry.version import Version
from pitviper.runtime import model_session


class Session(Protocol):
    def run(self, names: Sequence[str], feed: Mapping[str, Array], /) -> Sequence[Array]:
        """The named outputs. Several threads call this at once."""


class Backend(Protocol):
    """Raises UnavailableError if it cannot be reached, and another PitviperError if the model is at fault."""

    name: str
    #: How many frames it should be given at once.
    lanes: int

    def open(self, version: Version, folder: Path) -> Session:
        """Load a model, of which `folder` is a copy."""

    def open_int8(self, folder: Path) -> Session | None:
        """Load the model's INT8 copy, if it has one and that is faster here."""

    def check(self, version: Version | None, reload: bool = False) -> None:
        """Make sure that the back end answers and still has this model."""

    def close(self, version: Version) -> None:
        """Free what the model holds."""


class InProcess:
    name = "onnxruntime"

    def __init__(self, threads: int | None) -> None:
        cores = threads or usable_cores()
        # Frames side by side use cores better than threads within one frame do, and a large one holds up no other.
        self.lanes = max(2, cores // 2)
        # Each lane's own thread computes, and all lanes share the session's further ones.
        self._threads = max(1, cores - self.lanes + 1)

    def open(self, version: Version, folder: Path) -> Session:
        return _InLanes(model_session(folder, self._threads), self.lanes)

    def open_int8(self, folder: Path) -> Session | None:
        return _InLanes(model_session(folder, self._threads, INT8_FILE), self.lanes) if has_int8_copy(folder) else None

    def check(self, version: Version | None, reload: bool = False) -> None:
        pass

    def close(self, version: Version) -> None:
        pass


class _InLanes:
    """A service that waits for Triton's first model has Triton's many lanes, and each frame under way takes memory."""

    def __init__(self, session: Session, lanes: int) -> None:
        self._session, self._lanes = session, threading.Semaphore(lanes)

    def run(self, names: Sequence[str], feed: Mapping[str, Array], /) -> Sequence[Array]:
        with self._lanes:
            return self._session.run(names, feed)
