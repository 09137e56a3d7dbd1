"""Pascal VOC: an XML file for each image."""

import posixpath
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ErrorString

from defusedxml.ElementTree import fromstring

from pitviper.data import limits
from pitviper.data.layouts.base import Entry, Part, Reader, number
from pitviper.data.layouts.per_image import count_orphans, listed_images, pair_by_name, parts_of
from pitviper.data.names import is_split_name
from pitviper.data.tree import folded, without_suffix
from pitviper.errors import InputError

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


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
    return parts_of(reader, labels, declared, _read)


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


def _read(reader: Reader, pairs: list[tuple[str, str]]) -> Iterator[Entry]:
    found = []
    for image, name in pairs:
        root, where = _parse(reader, name), reader.tree.where(name)
        width, height = (
            number((root.findtext(f"size/{key}") or "").strip() or 0, where, key) for key in ("width", "height")
        )
        objects = [_object(each, f"{where}, object {index}") for index, each in enumerate(root.iter("object"), 1)]
        found.append((reader.image(image, (width, height), where), objects))

    # VOC counts pixels from 1 and includes the last. Some tools count from 0, which shows in a corner at 0.
    at_zero = next((where for _, objects in found for where, _, corners in objects if 0 in corners[:2]), None)
    if at_zero:
        reader.notes.count("VOC corners at 0, so all are taken to count from 0 and not 1", at_zero)
    first = 0 if at_zero else 1
    for entry, objects in found:
        for where, label, (x0, y0, x1, y1) in objects:
            entry.add(where, label, x0 - first, y0 - first, x1 - x0 + first, y1 - y0 + first)
        yield entry


def _object(element: Element, where: str) -> tuple[str, str, list[float]]:
    if not (label := (element.findtext("name") or "").strip()):
        raise InputError(f"{where}: has no <name>; give it its class")
    return where, label, [number(element.findtext(f"bndbox/{key}"), where, f"<{key}>") for key in _CORNERS]
