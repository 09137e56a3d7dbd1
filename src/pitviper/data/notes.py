"""Counting what reading changes, so that the user hears of each kind of change once."""

from collections import Counter


class Notes:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def count(self, what: str, where: str, count: int = 1) -> None:
        """`what` names the things and their fate, such as "boxes clipped to the frame"."""
        if count:
            self._counts[what] += count
            self._first.setdefault(what, where)

    def lines(self) -> list[str]:
        return [f"{what}: {count:,} (first: {self._first[what]})" for what, count in self._counts.items()]


def listed(names: list[str], most: int = 8) -> str:
    """Names for a one-line message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
