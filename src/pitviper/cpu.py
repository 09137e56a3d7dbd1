"""How many cores this process may use."""

import math
import os
import sys
from pathlib import Path

CPU_QUOTA_FILE = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """A container sees all of its host's cores, and a worker for each would exhaust its memory, so quotas count."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if not CPU_QUOTA_FILE.is_file():
        return cores
    quota_us, period_us = CPU_QUOTA_FILE.read_text().split()
    return cores if quota_us == "max" else min(cores, math.ceil(int(quota_us) / int(period_us)))
