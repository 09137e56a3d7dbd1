"""Label layouts. Each module's `find` recognises its own files in a tree and returns the parts that they form."""

from collections.abc import Callable

from pitviper.data.layouts import bare, coco, cvat, labelme, recordings, voc, yolo
from pitviper.data.layouts.base import Part, Reader

UNLABELLED = "unlabelled"

#: Where a folder holds its labels in several layouts, the first is read: it says the most.
_LAYOUTS: dict[str, Callable[[Reader], list[Part]]] = {
    "COCO": coco.find,
    "Pascal VOC": voc.find,
    "YOLO": yolo.find,
    "CVAT": cvat.find,
    "LabelMe": labelme.find,
    "MATLAB, Anti-UAV or MOT": recordings.find,
    UNLABELLED: bare.find,
}


def recognise(reader: Reader) -> tuple[str, list[Part]]:
    """The layout's name and its parts. There are none if the tree holds no frames."""
    for layout, find in _LAYOUTS.items():
        parts = find(reader)
        reader.known.update(part.source for part in parts)
        reader.splits = {part.split for part in parts}
        if reader.chosen_file:
            parts = [part for part in parts if part.source == reader.chosen_file]
        if parts:
            return layout, parts
    return UNLABELLED, []
