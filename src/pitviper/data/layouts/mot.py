"""MOT CSV: a row for each box, as `frame, id, x, y, w, h`, and optionally `confidence, class, visibility`."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pitviper.data.dataset import DRONE
from pitviper.data.layouts.base import Entry, Reader, fields, number, whole_number
from pitviper.data.layouts.class_lists import ClassList, ClassLists
from pitviper.errors import InputError

#: Each column in its usual place, and what a header may call it.
_COLUMNS = {
    "frame": "frame frameid frameno framenumber frameindex",
    "id": "id track trackid objectid targetid identity",
    "x": "x left bbleft bboxleft xmin x1",
    "y": "y top bbtop bboxtop ymin y1",
    "w": "w width bbwidth bboxwidth",
    "h": "h height bbheight bboxheight",
    "confidence": "conf confidence score flag notignored",
    "class": "class classid classname category categoryid label",
}
_REQUIRED = ("frame", "x", "y", "w", "h")
_IGNORED = "MOT boxes dropped, as their seventh column is 0, which means ignore"
_HALMSTAD_NAME = re.compile(r"(IR|V)_(DRONE|BIRD|AIRPLANE|HELICOPTER)_[0-9]+", re.IGNORECASE)
_HALMSTAD_CLASSES = ClassList("the Halmstad classes", dict(enumerate([DRONE, "bird", "airplane", "helicopter"], 1)))


@dataclass(frozen=True)
class _Row:
    where: str
    frame: int
    track_id: int | None
    box_xywh: tuple[float, ...]
    #: None where the file has no classes.
    category: int | str | None
    is_ignored: bool


class Tables:
    """All of a dataset's files, and how they count frames and classes: one alone may never use the 0 that shows it."""

    def __init__(self, reader: Reader, files: Sequence[str], classes: ClassLists) -> None:
        self.rows = {name: list(_rows(reader, name)) for name in files}
        self.class_lists = {name: _class_list(name, classes) for name in files}
        self.has_frame_0 = False
        #: The classes that are used, for each list of names, by its place.
        self.categories: dict[str | None, set[int | str | None]] = defaultdict(set)
        for name, class_list in self.class_lists.items():
            for row in self.rows[name]:
                if not row.is_ignored:
                    self.has_frame_0 |= row.frame == 0
                    self.categories[class_list.where if class_list else None].add(row.category)


def label(reader: Reader, name: str, entries: list[Entry], tables: Tables) -> list[Entry]:
    """Put the file's boxes on a recording's frames. A frame without a row has no target."""
    for row in tables.rows[name]:
        reader.notes.count(_IGNORED, row.where, row.is_ignored)
    rows, class_list = [row for row in tables.rows[name] if not row.is_ignored], tables.class_lists[name]
    frames = {row.frame for row in rows}
    first_frame = 0 if 0 in frames or (tables.has_frame_0 and len(entries) not in frames) else 1
    reader.notes.count("MOT files whose frames count from 0, not 1", name, first_frame == 0)
    reader.notes.count("MOT files with no box, whose frames are kept as without a target", name, not rows)
    categories = tables.categories[class_list.where if class_list else None]
    first_id = 0
    if class_list and not class_list.states_ids and 0 not in categories:
        first_id = 1
        if len(class_list.names) not in categories and any(isinstance(row.category, int) for row in rows):
            reader.notes.count(f"MOT files whose class 1 is taken to be the first, {class_list.names[0]!r}", name)
    for row in rows:
        if not 0 <= row.frame - first_frame < len(entries):
            raise InputError(
                f"{row.where}: frame {row.frame} is outside the recording's {len(entries):,} frames; "
                "check that the labels belong to it"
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
        x, y, w, h = row.box_xywh
        entries[row.frame - first_frame].add(row.where, class_name, x, y, w, h, row.track_id)
    return entries


def _class_list(name: str, classes: ClassLists) -> ClassList | None:
    return classes.nearest(name) or (_HALMSTAD_CLASSES if _HALMSTAD_NAME.match(posixpath.basename(name)) else None)


def _rows(reader: Reader, name: str) -> Iterator[_Row]:
    columns, started, title = {key: index for index, key in enumerate(_COLUMNS)}, False, None
    for where, line in reader.lines(name):
        if not (words := fields(line)):
            continue
        if not started and not any(re.fullmatch(r"[-+]?[0-9.,]+(e[-+]?[0-9]+)?", word) for word in words):
            # Above the data a spreadsheet may have a title, and then the header.
            if len(words) >= len(_REQUIRED):
                columns, started = _header(words, where), True
            title = title or where
            continue
        started = True
        cells = {key: words[index] for key, index in columns.items() if index < len(words) and words[index]}
        if any(key not in cells for key in _REQUIRED):
            raise InputError(f"{where}: expected `frame, id, x, y, width, height`, found {line!r:.60}; correct it")
        track_id = whole_number(cells.get("id", -1), where, "the id")
        yield _Row(
            where,
            whole_number(cells["frame"], where, "the frame"),
            track_id if track_id >= 0 else None,
            tuple(number(cells[key], where, key) for key in "xywh"),
            _category(cells.get("class", "-1"), where),
            is_ignored=number(cells.get("confidence", 1), where, "the confidence") == 0,
        )
    if title and not started:
        raise InputError(f"{title}: expected `frame, id, x, y, width, height`; correct the file or move it away")


def _header(words: list[str], where: str) -> dict[str, int]:
    plain = [re.sub(r"[^a-z0-9]", "", word.lower()) for word in words]
    columns = {}
    for key, spellings in _COLUMNS.items():
        # MOT's own header ends in the world's x, y and z, so the first that fits is the box's.
        if (index := next((i for i, word in enumerate(plain) if word in spellings.split()), None)) is not None:
            columns[key] = index
    if missing := [key for key in _REQUIRED if key not in columns]:
        raise InputError(f"{where}: the header has no column {missing[0]!r}; MOT needs frame, id, x, y, w and h")
    return columns


def _category(text: str, where: str) -> int | str | None:
    if text[0].isalpha():
        return text
    class_id = whole_number(text, where, "the class")
    return class_id if class_id >= 0 else None
