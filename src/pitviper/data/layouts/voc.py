"""Pascal VOC: an XML file for each image."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ErrorString

from defusedxml.ElementTree import fromstring

from pitviper.data import limits
from pitviper.data.layouts.base import Entry, Part, Reader, number
from pitviper.data.layouts.per_image import count_orphans, listed_images, pair_by_name, parts_of
from pitviper.data.names import is_split_name
from pitviper.data.tree import folded, without_suffix
from pitviper.errors import InputError
from pitviper.specs.data import VocCorners

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
#: What each way of counting adds to a box's first and last edges.
_OFFSETS_PX = {"inclusive": (1, 0), "from-0": (0, 0), "from-1": (1, 1)}


@dataclass(frozen=True)
class _Labels:
    size_wh: tuple[float, float]
    #: Each box's place for a message, its class and its corners as written.
    objects: list[tuple[str, str, list[float]]]


def find(reader: Reader) -> list[Part]:
    files = reader.tree.having(".xml")
    labels = pair_by_name(reader, files)
    used = set(labels.values())
    # A file that is not named after its image says which it means.
    others = [name for name in files if name not in used and re.search(rb"<annotation[\s>]", reader.start_of(name))]
    for name in others:
        written = (_parse(reader, name).findtext("filename") or "").strip()
        if reader.tree.images_called(written):
            image = reader.locate(written, [posixpath.dirname(name)], reader.tree.where(name), quietly=True)
            labels.setdefault(image, name)
    if not labels:
        return []
    count_orphans(reader, others, labels)
    declared = {
        split: listed_images(reader, name)
        for name in reader.tree.having(".txt")
        if re.search(r"(^|/)imagesets(/main)?$", folded(posixpath.dirname(name)))
        and is_split_name(split := without_suffix(posixpath.basename(name)))
    }
    return parts_of(reader, labels, declared, partial(_read, list(labels.values())))


def _parse(reader: Reader, name: str) -> Element:
    where, data = reader.tree.where(name), reader.tree.read(name, limits.MAX_FRAME_LABEL_BYTES)
    try:
        root = fromstring(data.lstrip())
    except ParseError as error:
        line = error.position[0] + data.count(b"\n", 0, len(data) - len(data.lstrip()))
        raise InputError(f"{where}, line {line}: not valid XML ({ErrorString(error.code)}); correct it") from None
    except (ValueError, LookupError) as error:
        raise InputError(f"{where}: XML that cannot be read safely ({error}); save it as plain UTF-8 XML") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "annotation":
        raise InputError(f"{where}: starts with <{root.tag}>, not Pascal VOC's <annotation>; export the labels as VOC")
    return root


def _read(everything: list[str], reader: Reader, pairs: list[tuple[str, str]]) -> Iterator[Entry]:
    files = {name: _labels(reader, name) for _, name in pairs}
    style = reader.options.voc_corners
    if style == "auto":
        # One tool wrote all the splits, and only another one may show how it counts.
        others = (_labels(reader, name) for name in everything if name not in files)
        style, sign, where = _style(chain(files.values(), others))
        reader.notes.count(f"VOC sets read as --voc-corners {style}, as a corner {sign}", where, bool(sign))
    first, last = _OFFSETS_PX[style]
    for image, name in pairs:
        entry = reader.image(image, files[name].size_wh, reader.tree.where(name))
        for where, label, (x0, y0, x1, y1) in files[name].objects:
            entry.add(where, label, x0 - first, y0 - first, x1 - x0 + first - last, y1 - y0 + first - last)
        yield entry


def _style(files: Iterable[_Labels]) -> tuple[VocCorners, str, str]:
    """VOC's own way of counting, unless a corner cannot be a pixel's number from 1; then also why, and where."""
    past = ""
    for file in files:
        width, height = file.size_wh
        for where, _, corners in file.objects:
            if any(value % 1 for value in corners):
                return "from-0", "lies between pixels", where
            if 0 in corners[:2]:
                return "from-0", "is 0", where
            if width and (corners[2] == width + 1 or corners[3] == height + 1):
                past = past or where
    return ("from-1", "lies one past the frame", past) if past else ("inclusive", "", "")


def _labels(reader: Reader, name: str) -> _Labels:
    root, where = _parse(reader, name), reader.tree.where(name)
    width, height = (
        number((root.findtext(f"size/{key}") or "").strip() or 0, where, key) for key in ("width", "height")
    )
    objects = [_object(each, f"{where}, object {index}") for index, each in enumerate(root.iter("object"), 1)]
    return _Labels((width, height), objects)


def _object(element: Element, where: str) -> tuple[str, str, list[float]]:
    if not (label := (element.findtext("name") or "").strip()):
        raise InputError(f"{where}: has no <name>; give it its class")
    return where, label, [number(element.findtext(f"bndbox/{key}"), where, f"<{key}>") for key in _CORNERS]
