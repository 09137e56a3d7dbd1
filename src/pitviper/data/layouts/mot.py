"""MOT files and other label tables: which frame and which class each row means.

Pixels count from 0, as in CVAT's exports, so MOTChallenge's own boxes come out a pixel off. A row with confidence 0 is
dropped. Frames count from 1, unless a row of the dataset has frame 0, or the table is in DarkLabel's or supervision's
form. Where both ways fit, a note says which was taken, and `--mot-frames` chooses. Rows of numbered images go by the
images' numbers or, if those do not fit, by their order.

The lines of `classes.txt` or `labels.txt` count from 1, unless a row has class 0. The ids in a `data.yaml` are taken as
they stand.
"""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median_low

import numpy as np

from pitviper.data.dataset import DRONE
from pitviper.data.layouts.base import Entry, Reader
from pitviper.data.layouts.class_lists import ClassList, ClassLists
from pitviper.data.layouts.tables import HOW_TO_STATE_COLUMNS, Row, Table
from pitviper.data.names import cvat_frame
from pitviper.errors import InputError

_IGNORED = "MOT boxes dropped, as their seventh column is 0, which means ignore"
_HALMSTAD_NAME = re.compile(r"(IR|V)_(DRONE|BIRD|AIRPLANE|HELICOPTER)_[0-9]+", re.IGNORECASE)
_HALMSTAD_CLASSES = ClassList("the Halmstad classes", dict(enumerate([DRONE, "bird", "airplane", "helicopter"], 1)))
#: Boxes on this many frames, all a step apart, show that the frames between were never looked at.
_FRAMES_THAT_SHOW_A_STEP = 4


class Tables:
    """All of a dataset's files, and how they count frames and classes: one alone may never use the 0 that shows it."""

    def __init__(self, by_name: Mapping[str, Table], classes: ClassLists) -> None:
        self.by_name = by_name
        self.class_lists = {name: _class_list(name, classes) for name in by_name}
        self.has_frame_0 = False
        #: The classes that are used, for each list of names, by its place.
        self.categories: dict[str | None, set[int | str | None]] = defaultdict(set)
        for name, class_list in self.class_lists.items():
            for row in by_name[name].rows:
                if row.confidence != 0:
                    self.has_frame_0 |= row.frame == 0
                    self.categories[class_list.where if class_list else None].add(row.category)


def label(reader: Reader, name: str, entries: list[Entry], tables: Tables) -> list[Entry]:
    """Put the file's boxes on a recording's frames. A frame without a row has no target."""
    table, class_list = tables.by_name[name], tables.class_lists[name]
    for row in table.rows:
        reader.notes.count(_IGNORED, row.where, row.confidence == 0)
    rows = [row for row in table.rows if row.confidence != 0]
    reader.notes.count("MOT files with no box, whose frames are kept as without a target", name, not rows)
    # `detect` writes MOT's columns, and a near drone at the frame's edge must not cast doubt on that.
    if rows and not table.states_columns and not table.is_result:
        _refuse_far_corners(rows, entries[0].size_wh)
    by_number = _by_number(reader, name, {row.frame for row in rows}, entries, tables)
    categories = tables.categories[class_list.where if class_list else None]
    first_id = 0
    if class_list and not class_list.states_ids and 0 not in categories:
        first_id = 1
        if len(class_list.names) not in categories and any(isinstance(row.category, int) for row in rows):
            reader.notes.count(f"MOT files whose class 1 is taken to be the first, {class_list.names[0]!r}", name)
    for row in rows:
        if row.frame not in by_number:
            raise InputError(
                f"{row.where}: frame {row.frame} is outside the recording's {len(entries):,} frames; "
                "check that the labels belong to it, and that no image is missing"
            )
        if isinstance(row.category, str):
            class_name = row.category
        elif class_list and row.category is not None:
            class_name = class_list.name(row.category, row.where, first_id)
        elif row.category is None or categories <= {1, None}:
            class_name = DRONE
            reader.notes.count("boxes with no named class, read as drones", row.where)
        else:
            class_name = str(row.category)
            reader.notes.count("boxes whose class keeps its number, for want of labels.txt or classes.txt", row.where)
        by_number[row.frame].add(row.where, class_name, *row.box_xywh, row.track_id)
    if table.is_result:
        for entry in entries:
            entry.mark_model_labelled()
    else:
        _pass_over_steps(entries)
    return entries


def _class_list(name: str, classes: ClassLists) -> ClassList | None:
    return classes.nearest(name) or (_HALMSTAD_CLASSES if _HALMSTAD_NAME.match(posixpath.basename(name)) else None)


def _by_number(reader: Reader, name: str, used: set[int], entries: list[Entry], tables: Tables) -> dict[int, Entry]:
    """The frames by the numbers that the table calls them. Where several ways of counting fit, the user is told."""
    from_0 = {entry.frame: entry for entry in entries if entry.frame is not None}
    ways = {
        "from-1": {number + 1: entry for number, entry in from_0.items()},
        "from-0": from_0,
        "in-order": dict(enumerate(entries, 1)),
    }
    if reader.options.mot_frames != "auto":
        return ways[reader.options.mot_frames]
    likeliest = ["from-1", "from-0"]
    if tables.has_frame_0 or tables.by_name[name].suggests_frame_0:
        likeliest.reverse()
    # CVAT's exports number a task's frames by their order, whatever its step or its first frame.
    if ways["in-order"].keys() != ways["from-1"].keys() and cvat_frame(entries[0].file) is not None:
        likeliest = ["from-1", "in-order", "from-0"]
    taken, *others = [way for way in likeliest if used <= ways[way].keys()] or likeliest[:1]
    others = [way for way in others if any(ways[way][number] is not ways[taken][number] for number in used)]
    # MOTChallenge's own folders count from 1 by definition.
    if others and not (taken == "from-1" and others == ["from-0"] and posixpath.basename(name) == "gt.txt"):
        what = f"label tables read as --mot-frames {taken}, though {others[0]} would fit too; check a preview"
        reader.notes.count(what, name)
    else:
        reader.notes.count("MOT files whose frames count from 0, not 1", name, taken == "from-0" and bool(used))
    return ways[taken]


def _refuse_far_corners(rows: Sequence[Row], size_wh: tuple[int, int]) -> None:
    """`x1, y1, x2, y2` would pass for `x, y, w, h`, with boxes that leave the frame, or grow as fast as they move."""
    boxes = np.array([row.box_xywh for row in rows])
    corners, sizes, frame_wh = boxes[:, :2], boxes[:, 2:], np.add(size_wh, 1)
    if not ((corners < sizes) & (sizes <= frame_wh)).all():
        return
    grows_as_it_moves = (2 * np.ptp(sizes - corners, axis=0) < np.ptp(corners, axis=0)).any()
    if grows_as_it_moves or (corners + sizes > frame_wh).any():
        raise InputError(
            f"{rows[0].where}: its boxes look like two corners, x,y,x2,y2, and not like MOT's x,y,w,h; "
            + HOW_TO_STATE_COLUMNS
        )


def _pass_over_steps(entries: list[Entry]) -> None:
    """Where only every Nth frame was labelled, those between are no negatives."""
    boxed = [index for index, entry in enumerate(entries) if entry.labels]
    gaps = [later - earlier for earlier, later in pairwise(boxed)]
    if len(boxed) >= _FRAMES_THAT_SHOW_A_STEP and (step := math.gcd(*gaps)) == median_low(gaps):
        for index, entry in enumerate(entries):
            entry.labelled = (index - boxed[0]) % step == 0
