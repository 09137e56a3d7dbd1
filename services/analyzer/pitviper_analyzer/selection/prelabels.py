"""A model's detections as suggestions in a labelling tool. Both formats mark them as made by a model."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from pitviper.boxes import xyxy_to_xywh
from pitviper.data.review import LABELLED_BY, MODEL
from pitviper.detections import Detections
from pitviper.store import json_bytes

#: XML 1.0 cannot hold these, or reads them back as something else.
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Prelabelled(NamedTuple):
    #: The name of a file in `images/`, which needs no escaping in an address.
    file_name: str
    size_wh: tuple[int, int]
    detections: Detections


def prelabel_files(frames: Sequence[Prelabelled], classes: Sequence[str], model_name: str) -> dict[str, bytes]:
    """The content of each file, by its name."""
    # A tool matches class names across its two files, so the JSON ones get the same spelling.
    classes = _for_xml(classes)
    frames = [
        frame._replace(detections=replace(frame.detections, labels=_for_xml(frame.detections.labels)))
        for frame in frames
    ]
    return {
        "cvat.xml": _cvat_annotations(frames, classes),
        "cvat-labels.json": json_bytes([{"name": name, "type": "rectangle", "attributes": []} for name in classes]),
        "label-studio.json": json_bytes([_label_studio_task(frame, model_name) for frame in frames]),
        "label-studio-config.xml": _label_studio_config(classes),
    }


def _for_xml(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(_NOT_IN_XML.sub(lambda match: f"U+{ord(match[0]):04X}", name) for name in names)


def _cvat_annotations(frames: Sequence[Prelabelled], classes: Sequence[str]) -> bytes:
    """CVAT for images 1.1."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    meta = SubElement(root, "meta")
    # For Pitviper's own reader, since a file without boxes has no `source` to go by. CVAT passes over it.
    SubElement(meta, LABELLED_BY).text = MODEL
    task = SubElement(meta, "task")
    SubElement(task, "size").text = str(len(frames))
    SubElement(task, "mode").text = "annotation"
    labels = SubElement(task, "labels")
    for name in classes:
        SubElement(SubElement(labels, "label"), "name").text = name
    # CVAT numbers a task's images in the order of their names.
    for number, (name, (width, height), found) in enumerate(sorted(frames, key=lambda frame: frame.file_name)):
        image = SubElement(root, "image", id=str(number), name=name, width=str(width), height=str(height))
        for label, box in zip(found.labels, found.boxes_xyxy, strict=True):
            corners = {key: f"{value:.2f}" for key, value in zip(("xtl", "ytl", "xbr", "ybr"), box, strict=True)}
            SubElement(image, "box", {"label": label, "source": "auto", "occluded": "0", **corners, "z_order": "0"})
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True) + b"\n"


def _label_studio_task(frame: Prelabelled, model_name: str) -> dict[str, Any]:
    found = frame.detections
    percents = 100 * xyxy_to_xywh(found.boxes_xyxy) / np.tile(frame.size_wh, 2)
    regions = [
        {
            "id": f"box{number}",
            "type": "rectanglelabels",
            "from_name": "label",
            "to_name": "image",
            "original_width": frame.size_wh[0],
            "original_height": frame.size_wh[1],
            "image_rotation": 0,
            "score": float(found.scores[number]),
            "value": {"x": x, "y": y, "width": width, "height": height, "rotation": 0, "rectanglelabels": [label]},
        }
        for number, (label, (x, y, width, height)) in enumerate(zip(found.labels, percents.tolist(), strict=True))
    ]
    return {
        "data": {"image": f"/data/local-files/?d=images/{frame.file_name}"},
        "predictions": [{"model_version": model_name, "result": regions}] if regions else [],
    }


def _label_studio_config(classes: Sequence[str]) -> bytes:
    view = Element("View")
    SubElement(view, "Image", name="image", value="$image", zoom="true", zoomControl="true")
    labels = SubElement(view, "RectangleLabels", name="label", toName="image")
    for name in classes:
        SubElement(labels, "Label", value=name)
    indent(view)
    return tostring(view, "utf-8") + b"\n"
