"""Images and videos without labels."""

from functools import partial

from pitviper.data.layouts.base import Entry, Part, Reader
from pitviper.data.names import split_of


def find(reader: Reader) -> list[Part]:
    for name in reader.tree.having(".csv", ".json", ".mat", ".xml"):
        reader.notes.count("files not read, as they are not labels in a known layout for these frames", name)
    readers = [(name, _image) for name in reader.tree.images] + [(name, Reader.video) for name in reader.tree.videos]
    return [Part(split_of(name), partial(read, name=name), labelled=False) for name, read in readers]


def _image(reader: Reader, name: str) -> list[Entry]:
    return [reader.image(name)]
