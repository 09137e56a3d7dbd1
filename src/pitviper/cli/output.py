"""Results go to stdout; progress and remarks go to stderr."""

import json
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, RenderableType

from pitviper.progress import Advance
from pitviper.store.location import FETCHED, with_names

# Tables and bars take as long to import as a small image takes to search.
if TYPE_CHECKING:
    from rich.progress import Progress
    from rich.table import Table

# Markup and emoji codes are off, since file and class names pass through here.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False)

_LOG_INTERVAL_S = 20


def printable(text: str) -> str:
    """Text with no control characters, by which a file name could command the terminal, and no fetched copy's path."""
    return "\n".join(map(one_line, with_names(text, FETCHED.copy()).split("\n")))


def one_line(text: str) -> str:
    """As `printable`, and without line breaks, by which a name could pass for a line of its own."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def show(result: Any, as_json: bool, *for_people: RenderableType) -> None:
    """Print a command's result: `result` with --json, and otherwise `for_people`."""
    if as_json:
        print(json.dumps(result, allow_nan=False))
        return
    for part in for_people:
        stdout.print(printable(part) if isinstance(part, str) else part, soft_wrap=isinstance(part, str))


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> "Table":
    """Names on the left, figures on the right."""
    from rich.table import Table

    result = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for index, title in enumerate(header):
        result.add_column(printable(title), justify="right" if index else "left", overflow="fold")
    for row in rows:
        result.add_row(*(printable(str(cell)) for cell in row))
    return result


class TerminalProgress:
    """Bars with time estimates on a terminal, and a line now and then in a log. Threads may share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def _display(self) -> "Progress":
        from rich import progress as bars

        return bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn("left"),
            bars.TimeRemainingColumn(),
            console=stderr,
            transient=True,
            # Workers start and stop in bursts, which the default of 30 s would pass on to the estimate.
            speed_estimate_period=600,
            redirect_stdout=False,
            disable=not stderr.is_terminal,
        )

    def say(self, message: str) -> None:
        stderr.print(printable(message), soft_wrap=True)

    @contextmanager
    def bar(self, title: str, total: int, done: int = 0) -> Iterator[Advance]:
        started_s = logged_s = time.monotonic()
        with self._lock:
            display = self._display
            task = display.add_task(printable(title), total=total, completed=done)
            state = display.tasks[-1]
            display.start()

        def advance(units: int) -> None:
            nonlocal logged_s
            display.advance(task, units)
            if display.disable and time.monotonic() - logged_s > _LOG_INTERVAL_S and state.time_remaining:
                logged_s = time.monotonic()
                self.say(f"{title}: {state.percentage:.0f}%, about {_clock(state.time_remaining)} left")

        try:
            yield advance
        finally:
            with self._lock:
                display.remove_task(task)
                if not display.tasks and not display.disable:
                    display.stop()
        self.say(f"{title}: done in {_clock(time.monotonic() - started_s)}")


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
