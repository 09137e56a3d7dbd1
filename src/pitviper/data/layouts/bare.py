"""Images and videos without labels."""

from collections.abc import Iterable
from functools import partial

from pitviper.data.layouts.base import Entry, Part, Reader
from pitviper.data.names import split_of


def find(reader: Reader) -> list[Part]:
    return parts_of_files(reader.tree.images + reader.tree.videos)


def parts_of_files(names: Iterable[str]) -> list[Part]:
    return [Part(split_of(name), partial(_read, name)) for name in names]


def _read(name: str, reader: Reader) -> list[Entry]:
    entries = reader.video(name) if reader.tree.is_video(name) else [reader.image(name)]
    for entry in entries:
        entry.labelled = False
    return entries
