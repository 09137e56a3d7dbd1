"""Anti-UAV: one JSON file a sequence, with `exist` and `gt_rect` for each frame."""

import re

from pitviper.data.dataset import DRONE
from pitviper.data.layouts.base import Entry, Reader, four_numbers
from pitviper.errors import InputError

#: A decoder can find a frame or two more or fewer in a long video than the labelling tool did.
_VIDEO_SLACK = 0.01
#: The published sequences are cuts of longer videos, and their names end in the cut's number or its range of frames.
_CUT = re.compile(r"_\d+(-\d+)?$")


def label(reader: Reader, name: str, entries: list[Entry]) -> list[Entry]:
    where, document = reader.tree.where(name), reader.json(name)
    if not isinstance(document, dict) or not isinstance(rectangles := document.get("gt_rect"), list):
        raise InputError(f"{where}: has no `gt_rect` list, so it holds no Anti-UAV labels; correct it or move it away")
    flags = document.get("exist", [None] * len(rectangles))
    if not isinstance(flags, list) or len(flags) != len(rectangles):
        raise InputError(
            f"{where}: `exist` must have a value for each of the {len(rectangles):,} in `gt_rect`; correct it"
        )
    # One missing image would put every later box on the wrong frame.
    entries = reader.aligned(entries, len(flags), where, 0 if entries[0].video_frame is None else _VIDEO_SLACK)
    kept = []
    for index, (entry, exists, rectangle) in enumerate(zip(entries, flags, rectangles, strict=False)):
        place = f"{where}, gt_rect[{index}]"
        entry.site = entry.sequence and _CUT.sub("", entry.sequence)
        if exists not in (0, 1, "0", "1", None):
            raise InputError(f"{where}, exist[{index}]: must be 0 or 1 (got {exists!r:.60}); correct it")
        x, y, w, h = box_xywh = (
            (0, 0, 0, 0) if rectangle in ([], [0], None) else four_numbers(rectangle, place, "the box")
        )
        if exists in (0, "0"):
            reader.notes.count("boxes dropped, as `exist` is 0 for their frame", place, any(box_xywh))
        elif any(box_xywh):
            entry.add(place, DRONE, x, y, w, h, track_id=1)
        elif exists is not None:
            reader.notes.count("frames left out, as their target exists but has no box", place)
            continue
        kept.append(entry)
    return kept
