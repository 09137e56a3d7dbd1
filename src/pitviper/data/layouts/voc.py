"""Pascal VOC: an XML file for each image."""

import math
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from xml.etree.ElementTree import Element

from pitviper.data import limits
from pitviper.data.layouts.base import Entry, Part, Reader, number
from pitviper.data.layouts.per_image import count_orphans, listed_images, pair_by_name, parts_of
from pitviper.data.layouts.shapes import centred_xywh, outline_xywh, rotated_xywh
from pitviper.data.layouts.xml_files import read_xml, text_of
from pitviper.data.names import is_split_name
from pitviper.data.tree import folded, without_suffix
from pitviper.errors import InputError
from pitviper.specs.data import VocCorners

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
#: What each way of counting adds to a box's first and last edges.
_OFFSETS_PX = {"inclusive": (1, 0), "from-0": (0, 0), "from-1": (1, 1)}


@dataclass(frozen=True)
class _Object:
    where: str
    label: str
    #: As written, and before the box is turned.
    corners: list[float]
    angle_deg: float
    #: Other shapes count from 0, whatever the tool.
    is_bndbox: bool = True


@dataclass(frozen=True)
class _Labels:
    size_wh: tuple[float, float]
    objects: list[_Object]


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
    where, root = reader.tree.where(name), read_xml(reader, name, limits.MAX_FRAME_LABEL_BYTES)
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
    for image, name in pairs:
        entry = reader.image(image, files[name].size_wh, reader.tree.where(name))
        for target in files[name].objects:
            first, last = _OFFSETS_PX[style if target.is_bndbox else "from-0"]
            x0, y0, x1, y1 = target.corners
            box_xywh = x0 - first, y0 - first, x1 - x0 + first - last, y1 - y0 + first - last
            reader.notes.count("rotated boxes read as the box around them", image, target.angle_deg % 180 != 0)
            entry.add(target.where, target.label, *rotated_xywh(box_xywh, target.angle_deg))
        yield entry


def _style(files: Iterable[_Labels]) -> tuple[VocCorners, str, str]:
    """VOC's own way of counting, unless a corner cannot be a pixel's number from 1; then also why, and where."""
    past = ""
    for file in files:
        width, height = file.size_wh
        for where, corners in ((target.where, target.corners) for target in file.objects if target.is_bndbox):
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
    elements = (element for element in root.iter("object") if text_of(element, "deleted") != "1")
    objects = [_object(element, f"{where}, object {index}") for index, element in enumerate(elements, 1)]
    return _Labels((width, height), objects)


def _object(element: Element, where: str) -> _Object:
    def values(parent: Element, *paths: str) -> list[float]:
        return [number(parent.findtext(path), where, f"<{posixpath.basename(path)}>") for path in paths]

    if not (label := text_of(element, "name")):
        raise InputError(f"{where}: has no <name>; give it its class")
    # CVAT keeps the angle among the attributes.
    angle_deg = number(text_of(element, "attributes/attribute[name='rotation']/value") or 0, where, "rotation")
    if (turned := element.find("robndbox")) is not None:
        # roLabelImg's box, with its angle in radians.
        centre_x, centre_y, w, h, angle_rad = values(turned, "cx", "cy", "w", "h", "angle")
        x, y, w, h = centred_xywh(centre_x, centre_y, w, h)
        return _Object(where, label, [x, y, x + w, y + h], math.degrees(angle_rad), is_bndbox=False)
    if element.find("bndbox") is None and (points := element.findall("polygon/pt")):
        # LabelMe's XML.
        x, y, w, h = outline_xywh([value for point in points for value in values(point, "x", "y")])
        return _Object(where, label, [x, y, x + w, y + h], angle_deg, is_bndbox=False)
    return _Object(where, label, values(element, *(f"bndbox/{key}" for key in _CORNERS)), angle_deg)
