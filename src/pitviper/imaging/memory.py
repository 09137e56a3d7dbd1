"""The memory of a process that makes one picture after another."""

import gc

import numpy as np

#: Just under the largest block by which glibc adjusts its thresholds; see M_MMAP_THRESHOLD in mallopt(3).
_LARGE_BLOCK_BYTES = 30 * 2**20


def prepare_for_many_pictures() -> None:
    """Call it once, after the process's imports."""
    # What was imported stays to the end, so no collection need search it, not even the one at exit.
    gc.freeze()
    # Once glibc has freed a large block, it keeps one picture's memory for the next and need not fault it in again.
    np.empty(_LARGE_BLOCK_BYTES, np.uint8)
