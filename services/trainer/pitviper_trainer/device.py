"""Where training runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pitviper.errors import InputError, PitviperError
from pitviper.specs.train import DEVICE_VARIABLE

#: PyTorch raises a plain RuntimeError on a CPU, inside cuBLAS, and when a loader fills /dev/shm.
_MEMORY_WORDS = ("allocate memory", "out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "shared memory")


def choose_devices() -> tuple[torch.device, ...]:
    """The devices that the user named, or else one GPU where there is one."""
    text = os.environ.get(DEVICE_VARIABLE) or "auto"
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    short = {"auto": gpus[:1] or ["cpu"], **({"cuda": gpus[:1], "cuda:all": gpus} if gpus else {})}
    names = short.get(text) or [name.strip() for name in text.split(",")]
    source = f"--device or {DEVICE_VARIABLE}"
    for name in names:
        if name not in ("cpu", *gpus):
            choices = ", ".join(dict.fromkeys(["auto", "cpu", *short, *gpus]))
            raise InputError(f"{source}: there is no {name!r} here; choose from {choices}")
    if set(names) != {"cpu"} and len(set(names) - {"cpu"}) != len(names):
        raise InputError(f"{source}: {text!r} repeats a GPU, or mixes GPUs with the CPU; list them as cuda:0,cuda:1")
    return tuple(torch.device(name) for name in names)


def has_bfloat16(device: torch.device) -> bool:
    """Mixed precision in this type needs no loss scaling, so a loss that is not finite always means divergence."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


@contextmanager
def explaining_memory_errors() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not any(words in str(error) for words in _MEMORY_WORDS):
            raise
        kind = "shared memory (/dev/shm)" if "shared memory" in str(error) else "memory"
        raise PitviperError(
            f"training ran out of {kind}; free some and repeat the command to resume, "
            "or lower batch_size (or input_px, or pitnet's sampling.pool_mb) and add --overwrite"
        ) from None
