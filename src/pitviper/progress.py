"""How jobs tell whoever waits for them what is going on."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

Advance = Callable[[int], None]

_LINE_INTERVAL_S = 30


class Progress(Protocol):
    def bar(self, title: str, total: int, done: int = 0) -> AbstractContextManager[Advance]:
        """Track a piece of work. The context gives a function that adds finished units."""

    def say(self, message: str) -> None:
        """Tell the user one line."""


class Silent:
    """Progress for library use: shows nothing."""

    @contextmanager
    def bar(self, title: str, total: int, done: int = 0) -> Iterator[Advance]:
        yield lambda units: None

    def say(self, message: str) -> None:
        pass


@dataclass(frozen=True)
class Lines:
    """Progress for a log, which has no bars."""

    write: Callable[[str], None]

    @contextmanager
    def bar(self, title: str, total: int, done: int = 0) -> Iterator[Advance]:
        said_s = time.monotonic()

        def advance(units: int) -> None:
            nonlocal done, said_s
            done += units
            if time.monotonic() - said_s > _LINE_INTERVAL_S:
                said_s = time.monotonic()
                self.say(f"{title}: {done / max(total, 1):.0%}")

        yield advance
        self.say(f"{title}: done")

    def say(self, message: str) -> None:
        self.write(message)
