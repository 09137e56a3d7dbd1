"""Where a folder or a file lies, and how messages name it."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pitviper.errors import as_user_error

#: `Path("s3://bucket")` drops a slash, so that form counts too.
_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*)://(?P<path>.*)|(?P<short_scheme>s3|file):/(?P<rest>.*)", re.DOTALL)


@dataclass(frozen=True)
class Location:
    """A path on this machine, or a URL: `s3://BUCKET/KEY`, or `file:///PATH` in a server's store."""

    #: For a URL, all that follows `://`.
    path: Path
    scheme: str = ""

    @classmethod
    def parse(cls, given: "LocationLike") -> "Location":
        if isinstance(given, Location):
            return given
        url = _URL.fullmatch(str(given))
        if url is None:
            return cls(Path(given))
        if url["scheme"]:
            return cls(Path(url["path"]), url["scheme"])
        return cls(Path("/" if url["short_scheme"] == "file" else "", url["rest"]), url["short_scheme"])

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path.as_posix()}" if self.scheme else str(self.path)

    def __truediv__(self, key: str | Path) -> "Location":
        return Location(self.path / key, self.scheme)

    @property
    def is_remote(self) -> bool:
        return bool(self.scheme)

    @property
    def parents(self) -> list["Location"]:
        """The nearest first. In a bucket, the last is the bucket itself."""
        return [Location(parent, self.scheme) for parent in self.path.parents if parent.parts]

    def resolved(self) -> "Location":
        """With links followed, so that two names of one file are equal."""
        return Location(Path(os.path.realpath(self.path))) if self.scheme in ("", "file") else self


#: What the command line and the Python API accept.
LocationLike = str | Path | Location

#: The folders that this process has fetched into its cache, each with the location that it is a copy of.
FETCHED: dict[Path, Location] = {}


def is_remote(given: LocationLike) -> bool:
    return Location.parse(given).is_remote


def with_names(message: str, names: Mapping[Path, Location]) -> str:
    """The message, with the user's name for each of these copies in place of the copy's path or URL.

    Readers and libraries name the files that they open, and a fetched or uploaded copy means nothing to the user.
    """
    # A file is copied with those beside it that belong to it, such as a video's labels or a mesh's buffers.
    folders = {
        copy.parent: Location(name.path.parent, name.scheme)
        for copy, name in names.items()
        if name.scheme != "file" and copy.suffix and copy.name == name.path.name
    }
    by_text = {str(copy): str(name) for copy, name in {**folders, **names}.items()}
    if not by_text:
        return message
    copies = "|".join(map(re.escape, sorted(by_text, key=len, reverse=True)))
    return re.sub(rf"(?:\b\w+://\S*?)?({copies})", lambda match: by_text[match[1]], message)


@contextmanager
def naming_errors(names: Mapping[Path, Location]) -> Iterator[None]:
    """Errors for the user leave this block `with_names`."""
    try:
        yield
    except Exception as error:
        if not names or (known := as_user_error(error)) is None:
            raise
        known.args = (with_names(str(known), names),)
        raise known from None
