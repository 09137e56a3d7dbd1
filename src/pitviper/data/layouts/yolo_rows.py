"""The rows of YOLO's text files: `class x y w h` or a class and an outline, with what trackers and detectors add.

One row cannot tell an id from a coordinate, so rows of one length are judged together.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pitviper.data.layouts.base import LARGEST_FRACTION, number, whole_number
from pitviper.data.layouts.class_lists import ClassList
from pitviper.data.layouts.shapes import BoxXywh, columns_angle_deg, columns_xywh, outline_xywh, rotated_xywh
from pitviper.data.review import is_score
from pitviper.errors import InputError

_BOX = ("cx", "cy", "w", "h")
_PLAIN = ("class", *_BOX)
_FRACTIONS = (*_BOX, "x", "y", "x2", "y2")
#: So many triangles do not all begin on the frame's edge.
_ROWS_THAT_SHOW_AN_ID = 3


@dataclass(frozen=True)
class Row:
    where: str
    file: str
    words: list[str]
    class_list: ClassList | None

    def value(self, index: int) -> float:
        return number(self.words[index], self.where, "each coordinate")


@dataclass(frozen=True)
class Target:
    class_id: int
    box_xywh: BoxXywh
    is_outline: bool
    has_score: bool
    has_other_columns: bool


def columns_by_length(rows: Sequence[Row], stated: Sequence[str]) -> dict[int, list[str]]:
    """What each column holds, for each length of row. An outline's columns are all called `point`."""
    by_length = defaultdict(list)
    for row in rows:
        if len(row.words) < len(_PLAIN):
            raise InputError(
                f"{row.where}: expected `class x y width height`, found {len(row.words)} values; correct it"
            )
        by_length[len(row.words)].append(row)
    # Columns with a frame are meant for a command's label tables.
    if "frame" in stated:
        stated = ()
    if "x2" not in stated:
        # In YOLO's terms, x and y are the centre.
        stated = [{"x": "cx", "y": "cy"}.get(column, column) for column in stated]
    return {
        length: list(stated) if 0 < len(stated) <= length else _columns(alike) for length, alike in by_length.items()
    }


def target_of(row: Row, columns: list[str], size_wh: tuple[int, int]) -> Target:
    cells = dict(zip(columns, row.words, strict=False))
    class_id = whole_number(cells.get("class", 0), row.where, "the class")
    values = {column: row.value(index) for index, column in enumerate(columns) if column not in ("class", "id", "skip")}
    outline = [row.value(index) for index, column in enumerate(columns) if column == "point"]
    fractions = outline or [values[column] for column in _FRACTIONS if column in values]
    if abs(largest := max(fractions, key=abs)) > LARGEST_FRACTION:
        raise InputError(
            f"{row.where}: {largest:g} is not a fraction of the frame; divide pixels by its width or height or, "
            "if it is no coordinate, state the columns, as in --columns class,id,x,y,w,h"
        )
    width, height = size_wh
    x, y, w, h = outline_xywh(outline) if outline else columns_xywh(values)
    box_xywh = rotated_xywh((x * width, y * height, w * width, h * height), columns_angle_deg(values))
    has_other_columns = not {"id", "confidence"}.isdisjoint(columns)
    return Target(class_id, box_xywh, bool(outline), is_score(values.get("confidence")), has_other_columns)


def _columns(rows: list[Row]) -> list[str]:
    first, length = rows[0], len(rows[0].words)
    if length == len(_PLAIN) or (first.class_list and "kpt_shape" in (first.class_list.settings or {})):
        return list(_PLAIN)
    for row in rows if length % len(_PLAIN) == 0 else ():
        if all(word.isdigit() for word in row.words[:: len(_PLAIN)]):
            raise InputError(f"{row.where}: holds {length // len(_PLAIN)} boxes; put each on a line of its own")
    start = _class_and_id(rows) if _has_id_second(rows) else ["class"]
    rest = length - len(start)
    if rest == len(_BOX):
        return [*start, *_BOX]
    if rest == len(_BOX) + 1:
        return _box_and_one_more(rows, start)
    if rest == len(_BOX) + 2:
        # Ultralytics ends a tracked box in its confidence and its id, where a triangle has a fraction.
        for ending in (["confidence", "id"], ["id", "confidence"]):
            index = length - 2 + ending.index("id")
            if all(row.words[index].isdigit() for row in rows) and any(row.value(index) >= 1 for row in rows):
                return [*start, *_BOX, *ending]
    if rest % 2 == 0:
        ends_in_id = all(row.words[-1].isdigit() for row in rows) and any(row.value(-1) > 1 for row in rows)
        return [*start, *["point"] * (rest - 2), *(["confidence", "id"] if ends_in_id else ["point", "point"])]
    return [*start, *["point"] * (rest - 1), "id" if _is_whole(rows, -1) else "confidence"]


def _is_whole(rows: list[Row], index: int) -> bool:
    return all(row.value(index) % 1 == 0 for row in rows)


def _has_id_second(rows: list[Row]) -> bool:
    """A box's centre never lies on the frame's edge, though an outline's first point may."""
    if not _is_whole(rows, 1):
        return False
    length = len(rows[0].words)
    # An outline has an odd number of values, with its class.
    if length % 2 == 0 or any(row.value(1) not in (0, 1) for row in rows):
        return True
    if length == len(_PLAIN) + 2 and len(rows) < _ROWS_THAT_SHOW_AN_ID:
        raise InputError(
            f"{rows[0].where}: could be `class id x y w h confidence` or a triangle; state the columns, as in "
            "--columns class,id,x,y,w,h,confidence"
        )
    return length == len(_PLAIN) + 2


def _box_and_one_more(rows: list[Row], start: list[str]) -> list[str]:
    if _is_whole(rows, -1):
        return [*start, *_BOX, "id"]
    for place in range(1, len(_BOX)):
        if all(row.words[len(start) + place].isdigit() for row in rows):
            return [*start, *_BOX[:place], "id", *_BOX[place:]]
    if odd := next((row for row in rows if not 0 <= row.value(-1) <= 1 and row.value(-1) % 1), None):
        raise InputError(
            f"{odd.where}: its last column, {odd.words[-1]}, is neither a confidence nor an id; state the columns, "
            "as in --columns class,x,y,w,h,degrees (or radians, confidence or skip)"
        )
    return [*start, *_BOX, "confidence"]


def _class_and_id(rows: list[Row]) -> list[str]:
    """Which of the first two columns is the class: the one whose values are named, while the other's are distinct."""

    def could_be_class(index: int) -> bool:
        return all(
            row.value(index) in row.class_list.names if row.class_list else row.value(index) >= 0 for row in rows
        )

    def could_be_id(index: int) -> bool:
        return len({(row.file, row.value(index)) for row in rows}) == len(rows)

    if all(row.value(0) == row.value(1) for row in rows):
        return ["class", "id"]
    class_indices = [index for index in (0, 1) if could_be_class(index)]
    if len(class_indices) == 2:
        class_indices = [index for index in class_indices if could_be_id(1 - index)] or class_indices
    if len(class_indices) == 2 and rows[0].class_list:
        raise InputError(
            f"{rows[0].where}: could be `class id x y w h` or `id class x y w h`; state the columns, as in "
            "--columns class,id,x,y,w,h"
        )
    return ["id", "class"] if class_indices == [1] else ["class", "id"]
