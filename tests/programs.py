"""The outside programs that tests run. `make tools` installs them, and a missing one is a failure."""

import os
import shutil
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from pathlib import Path

TOOLS = Path(__file__).parents[1] / ".tools"
#: False while a test runs that `make test` would run, on a machine that may have nothing from conda-forge.
conda_is_allowed = True


def program(name, folder="*"):
    """The path of a program: from `.tools/FOLDER/bin`, or else from the system."""
    installed = sorted(TOOLS.glob(f"{folder}/bin/{name}"))
    allowed = [path for path in installed if conda_is_allowed or not (path.parents[1] / "conda-meta").is_dir()]
    found = next(iter(allowed), None) or (folder == "*" and shutil.which(name))
    assert found or not installed, f"{name} is from conda-forge; mark this test with pytest.mark.conda"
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
        time.sleep(0.05)
    return value


class Server(ABC):
    """A program on a loopback port, which a test can kill and start again. Its files and its log are in `folder`."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    @abstractmethod
    def command(self):
        """The command line, and the variables to add."""

    @abstractmethod
    def answers(self): ...

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        command, variables = self.command()
        name = Path(command[0]).name
        with (log := self.folder / f"{name}.log").open("ab") as file:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=os.environ | variables, stdout=file, stderr=file
            )
        try:
            wait_for(lambda: self.process.poll() is not None or self.answers(), name)
            assert self.process.poll() is None, log.read_text()
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()
