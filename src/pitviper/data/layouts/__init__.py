"""Label layouts. Each module's `find` recognises its own files in a tree and returns the parts that they form."""

from collections.abc import Callable

from pitviper.data.layouts import bare, coco, recordings, voc, yolo
from pitviper.data.layouts.base import Part, Reader

UNLABELLED = "unlabelled"

#: Where a folder holds its labels in several layouts, the first is read: it says the most.
_LAYOUTS: dict[str, Callable[[Reader], list[Part]]] = {
    "COCO": coco.find,
    "Pascal VOC": voc.find,
    "YOLO": yolo.find,
    "MATLAB, Anti-UAV or MOT": recordings.find,
    UNLABELLED: bare.find,
}
#: Among them are FLIR's radiometric recordings and NumPy's arrays.
_OTHER_PICTURES = (".avif", ".csq", ".dng", ".exr", ".fff", ".flv", ".gif", ".heic", ".jp2", ".npy", ".raw", ".seq")


def recognise(reader: Reader) -> tuple[str, list[Part]]:
    """The layout's name and its parts. There are none if the tree holds no frames."""
    for layout, find in _LAYOUTS.items():
        parts = find(reader)
        if reader.chosen_file:
            parts = [part for part in parts if part.source == reader.chosen_file]
        if parts:
            _count_unread(reader, has_videos=find in (recordings.find, bare.find))
            return layout, parts
    return UNLABELLED, []


def _count_unread(reader: Reader, has_videos: bool) -> None:
    for name in reader.tree.having(*_OTHER_PICTURES):
        reader.notes.count("pictures and recordings left out, as Pitviper does not read their format", name)
    for name in () if has_videos else reader.tree.videos:
        reader.notes.count("videos left out, as the labels are of images", name)
