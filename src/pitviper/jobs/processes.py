"""The pool of worker processes, of a command and of a server alike."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, Executor, wait
from typing import Any

Process = subprocess.Popen[str]


class Batch:
    """One job's processes. Each takes a thread of the `pool` while it runs, and the first to fail ends the others.

    `follow` waits for a process, and raises if it failed. Each process is told to end with its parent, through stdin.
    """

    def __init__(
        self,
        pool: Executor,
        commands: Iterable[tuple[Sequence[str], Mapping[str, str]]],
        follow: Callable[[Process], None],
        stop_signal: int = signal.SIGKILL,
        **popen_options: Any,
    ) -> None:
        """Each command comes with its environment."""
        self._follow, self._stop_signal, self._options = follow, stop_signal, popen_options
        self._lock = threading.Lock()
        self.running: set[Process] = set()
        #: What ended the batch early.
        self.error: BaseException | None = None
        self._futures = [pool.submit(self._run, *command) for command in commands]

    @property
    def is_waiting(self) -> bool:
        return self.error is None and not all(future.done() for future in self._futures)

    def wait(self) -> None:
        wait(self._futures)
        if self.error:
            raise self.error

    def cancel(self, error: BaseException | None = None) -> None:
        """From any thread: end the processes that run, and start no more."""
        with self._lock:
            self.error = self.error or error or CancelledError()
            for process in self.running:
                process.send_signal(self._stop_signal)

    def _run(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        process = None
        try:
            with self._lock:
                if self.error:
                    return
                arguments = [*command, "--while-stdin-open"]
                process = subprocess.Popen(arguments, stdin=subprocess.PIPE, env=environment, **self._options)
                self.running.add(process)
            self._follow(process)
        except BaseException as error:
            self.cancel(error)
        if process:
            with process, self._lock:
                self.running.remove(process)


def when_parent_ends(stop: Callable[[], object]) -> None:
    """A worker that outlived a killed command would hold its cores, and write beside the command that resumes."""

    def wait_and_stop() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop()

    threading.Thread(target=wait_and_stop, daemon=True).start()


def how_it_ended(code: int) -> str:
    return f"was stopped by {signal.Signals(-code).name}" if code < 0 else f"failed with exit code {code}"
