"""How many cores this process and its workers may use."""

import math
import os
import sys
from pathlib import Path

CPU_QUOTA_FILE = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """A container sees all of its host's cores, and a worker for each would exhaust its memory.

    So its quota counts, and so does OMP_NUM_THREADS, by which the chart tells a pod without a quota what it reserved.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    threads = os.environ.get("OMP_NUM_THREADS", "").strip()
    if threads.isdecimal() and int(threads) > 0:
        cores = min(cores, int(threads))
    if not CPU_QUOTA_FILE.is_file():
        return cores
    quota_us, period_us = CPU_QUOTA_FILE.read_text().split()
    return cores if quota_us == "max" else min(cores, math.ceil(int(quota_us) / int(period_us)))


def threads_each(cores: int, processes: int) -> int:
    """For processes that share the `cores` that were asked for, which may be more than there are."""
    return max(1, min(cores, usable_cores()) // processes)


def thread_limits(threads: int) -> dict[str, str]:
    """The environment variables that hold a worker process and its libraries to so many threads."""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
    return dict.fromkeys(names, str(threads))
