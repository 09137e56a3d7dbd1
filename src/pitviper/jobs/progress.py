"""How jobs tell whoever waits for them what is going on."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

Advance = Callable[[int], None]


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
