"""Counting what reading changes, so that the user hears of each kind of change once."""

from collections import Counter

_MOST_NAMES = 8


class Notes:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, list[str]] = {}

    def count(self, what: str, where: str, count: int = 1) -> None:
        """`what` names the things and their fate, such as "boxes clipped to the frame"."""
        if count:
            self._counts[what] += count
            self._first.setdefault(what, [where])

    def name(self, what: str, file: str) -> None:
        """Count a file, and name it unless many of its kind have been."""
        self._counts[what] += 1
        if len(named := self._first.setdefault(what, [])) < _MOST_NAMES:
            named.append(file)

    def lines(self) -> list[str]:
        return [f"{what}: {count:,} (first: {', '.join(self._first[what])})" for what, count in self._counts.items()]


def listed(names: list[str], most: int = _MOST_NAMES) -> str:
    """Names for a one-line message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
