"""Label layouts. Each module's `find` recognises its own files in a tree and returns the parts that they form.

- COCO boxes are `[x, y, w, h]` in pixels. An image may state its `sequence` or `video_id`, its `frame`, and its `site`
  or `session`. Crowd regions are dropped.
- Pascal VOC boxes are `xmin`, `ymin`, `xmax` and `ymax`. For a box over the first ten columns, `--voc-corners from-0`
  expects 0 and 10, `from-1` 1 and 11, and `inclusive` 1 and 10. By default, a corner at 0 or between pixels means
  `from-0`, one past the frame means `from-1`, and anything else VOC's own `inclusive`.
- YOLO rows are `class x y w h`: the centre and size, as fractions of the frame. A row may add a track id and a
  confidence, or be a polygon or an oriented box.
- CVAT files are "for images" or "for video". A track that lists only keyframes is filled in as CVAT shows it. A project
  must be exported for images.
- In LabelMe, the polygons of one group are one target.
- MATLAB files hold the Video Labeler's `groundTruth`, saved with `-v7`.
- Anti-UAV files have `exist` and `gt_rect` for each frame, beside numbered JPEGs, `IR.mp4` or `infrared.mp4`. The
  visible-light video is left out.

A polygon, ellipse, circle, mask or rotated box becomes the upright box around it. Points and lines have no box, so a
frame that holds nothing else is left out. Boxes are clipped to the frame, and those with no area in it are dropped.
Line ends, backslashes, byte-order marks and letter case make no difference, and hidden files are passed over.

Splits come from folder names, COCO file names, CVAT's subsets, `data.yaml` and VOC's `ImageSets/`. YOLO and MOT classes
keep their numbers if no list names them. A MOT file with no classes, or only class 1, holds drones.

An ignored box keeps its class and track, is not taught, and is neither a miss nor a false alarm. COCO marks it
`"ignored": true`, with `"iscrowd": 1` for other tools, and YOLO leaves it out.
"""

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
