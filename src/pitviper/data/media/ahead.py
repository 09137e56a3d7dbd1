"""Decoding a few frames ahead, on a core that would otherwise wait."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

from pitviper.cpu import usable_cores

Item = TypeVar("Item")

#: Enough to last through one search of a whole frame.
_AHEAD = 6


def read_ahead(items: Generator[Item]) -> Iterator[Item]:
    """The same items and errors in the same order. The generator, which gives no None, runs in another thread."""
    if usable_cores() == 1:
        yield from items
        return
    with closing(items), ThreadPoolExecutor(1, "decode") as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
