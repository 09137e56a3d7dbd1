"""What a user must hear after a batch of footage: what was not searched, and how the rest was read."""

from pathlib import Path

from pitviper.data.notes import listed
from pitviper.errors import PitviperError

#: A remark may hold for each of a million stills, but whoever must mend files needs their names.
_MOST_REMARKED_NAMES, _MOST_FAILED_NAMES = 3, 100
_MOST_REMARKS = 30


class Findings:
    def __init__(self) -> None:
        #: The files that frames were to come from.
        self.paths: list[Path] = []
        self._remarks: dict[str, list[str]] = {}
        self._failures: dict[str, list[str]] = {}

    def remark(self, where: str, sentence: str) -> None:
        """The frames of one recording may repeat it."""
        places = self._remarks.setdefault(sentence, [])
        if places[-1:] != [where]:
            places.append(where)

    def fail(self, where: str, error: PitviperError) -> None:
        """Footage that was not searched, or not all of it."""
        if (message := str(error)).startswith(f"{where}: "):
            self._failures.setdefault(message.removeprefix(f"{where}: "), []).append(where)
        else:
            self._failures.setdefault(message, [])

    def merge(self, later: "Findings") -> None:
        self.paths += later.paths
        for sentence, places in later._remarks.items():
            for where in places:
                self.remark(where, sentence)
        for cause, places in later._failures.items():
            self._failures.setdefault(cause, []).extend(places)

    def remarks(self) -> list[str]:
        lines = [_line(places, sentence, _MOST_REMARKED_NAMES) for sentence, places in self._remarks.items()]
        if len(lines) <= _MOST_REMARKS:
            return lines
        # Sentences that differ only in a number, such as a size, are then told by their first.
        kinds: dict[str, tuple[str, list[str]]] = {}
        for sentence, places in self._remarks.items():
            kind = "".join(character for character in sentence if not character.isdigit())
            kinds.setdefault(kind, (sentence, []))[1].extend(places)
        return [
            _line(places, sentence if places == self._remarks[sentence] else f"such as: {sentence}", 1)
            for sentence, places in kinds.values()
        ]

    def failures(self) -> list[str]:
        return [_line(places, cause, _MOST_FAILED_NAMES) for cause, places in self._failures.items()]


def _line(places: list[str], sentence: str, most_names: int) -> str:
    if len(places) > 1:
        return f"{len(places):,} files ({listed(places, most_names)}): {sentence}"
    return ": ".join([*places, sentence])
