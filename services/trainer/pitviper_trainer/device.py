"""Where training runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pitviper.errors import InputError, PitviperError
from pitviper.specs.train import DEVICE_VARIABLE


def choose_device() -> torch.device:
    """The device that the user named, or else CUDA where there is one."""
    name = os.environ.get(DEVICE_VARIABLE) or "auto"
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name == "cpu":
        return torch.device(name)
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["auto", "cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in present:
        raise InputError(f"--device or {DEVICE_VARIABLE}: there is no {name!r} here; choose from {', '.join(present)}")
    return torch.device(name)


@contextmanager
def explaining_memory_errors() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU, PyTorch raises a plain RuntimeError.
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "allocate memory" not in str(error):
            raise
        raise PitviperError(
            "training ran out of memory; free some and repeat the command to resume, "
            "or lower batch_size or sampling.pool_mb and add --overwrite"
        ) from None
