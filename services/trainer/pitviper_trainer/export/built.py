"""What each runtime hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pitviper.arrays import Array

#: uint8 [N, 1, H, W] in; boxes, scores and classes out.
Run = Callable[[Array], Sequence[Array]]


@dataclass(frozen=True)
class Built:
    #: The network's files by name.
    files: dict[str, bytes]
    #: Runs those very bytes, loaded again.
    run: Run
    runtime: str
    device: str
    #: What the check runs, where `run` is more exact than the hardware that the files are meant for.
    strict_run: Run | None = None


def first_line(error: BaseException) -> str:
    return next((line.strip() for line in str(error).splitlines() if line.strip()), type(error).__name__)
