"""Where training runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pitviper.errors import PitviperError
from pitviper.gpu import device_names
from pitviper.jobs.launchers import Say

#: PyTorch raises a plain RuntimeError on a CPU, inside cuBLAS, and when a loader fills /dev/shm.
_MEMORY_WORDS = ("allocate memory", "out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "shared memory")


def choose_devices(say: Say = lambda line: None) -> tuple[torch.device, ...]:
    return tuple(torch.device(name) for name in device_names(torch.cuda, say))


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
