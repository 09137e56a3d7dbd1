"""Images and videos without labels."""

from functools import partial

from pitviper.data.layouts.base import Entry, Part, Reader
from pitviper.data.names import split_of


def find(reader: Reader) -> list[Part]:
    tree = reader.tree
    return [Part(split_of(name), partial(_image, name)) for name in tree.images] + [
        Part(split_of(name), partial(Reader.video, name=name)) for name in tree.videos
    ]


def _image(name: str, reader: Reader) -> list[Entry]:
    return [reader.image(name)]
