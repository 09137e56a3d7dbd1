"""Where a model runs. Every back end gives sessions like ONNX Runtime's, so all share the code around them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from pitviper.arrays import Array
from pitviper.jobs.launchers import usable_cores
from pitviper.versions import Version, local_session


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

    def check(self, version: Version | None, reload: bool = False) -> None:
        """Make sure that the back end answers and still has this model."""

    def close(self, version: Version) -> None:
        """Free what the model holds."""


class InProcess:
    name = "onnxruntime"

    def __init__(self, threads: int | None) -> None:
        self._threads = threads or usable_cores()
        # With a second lane, a large or slow frame does not hold up all others.
        self.lanes = max(2, self._threads)

    def open(self, version: Version, folder: Path) -> Session:
        return local_session(folder, self._threads)

    def check(self, version: Version | None, reload: bool = False) -> None:
        pass

    def close(self, version: Version) -> None:
        pass
