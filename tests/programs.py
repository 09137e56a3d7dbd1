"""The outside programs that tests run. `make tools` installs them, and a missing one is a failure."""

import shutil
import socket
import time
from pathlib import Path

TOOLS = Path(__file__).parents[1] / ".tools"


def program(name, folder="*"):
    """The path of a program: from `.tools/FOLDER/bin`, or else from the system."""
    found = next(iter(sorted(TOOLS.glob(f"{folder}/bin/{name}"))), None) or (folder == "*" and shutil.which(name))
    assert found, f"{name} is not installed; run `make tools`"
    return str(found)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, timeout_s=120):
    """The first true value of `condition()`. The limit only ends a hang: it is far above any honest wait."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value
