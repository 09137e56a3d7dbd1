"""Label tables, with a row for each box: which column holds what.

`--columns` says which column holds what, or else a header. Without either the order is MOT's, `frame, id, x, y, w, h`
and optionally `confidence, class`, with a class name allowed anywhere among them, as in DarkLabel's `frame, class, id,
x, y, w, h`.

A header may name its columns in any order, as supervision's CSV does. A box is a corner or the centre with a size, or
two corners, under usual names such as `left`, `x_min`, `cx` or `x2`. Two mix-ups cannot be seen in a file, so state
them with `--columns`: far corners in `w` and `h`, of a target that stays in place, and a YOLO angle that looks like an
id or a confidence.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from pitviper.data.layouts.base import Reader, fields, number, whole_number
from pitviper.data.layouts.shapes import BoxXywh, columns_angle_deg, columns_xywh, rotated_xywh
from pitviper.data.review import EMPTY_RESULT_SUFFIX, is_score
from pitviper.errors import InputError
from pitviper.specs.data import missing_box_column

#: What a header may call each column, the most telling first.
_SPELLINGS = {
    "frame": "frame frameid frameno framenum framenumber frameindex frameidx framenr fn",
    "id": "trackid trackerid track trackingid objectid objid targetid identity id",
    "x": "bbleft bboxleft left xmin x1 xtl bboxx topleftx x",
    "y": "bbtop bboxtop top ymin y1 ytl bboxy toplefty y",
    "x2": "xmax x2 xbr right bbright bboxright",
    "y2": "ymax y2 ybr bottom bbbottom bboxbottom",
    "cx": "cx xc xcenter xcentre centerx centrex",
    "cy": "cy yc ycenter ycentre centery centrey",
    "w": "bbwidth bboxwidth bboxw boxwidth w width",
    "h": "bbheight bboxheight bboxh boxheight h height",
    "degrees": "rotation rotationdeg angledeg degrees",
    "radians": "rotationrad anglerad radians",
    "confidence": "conf confidence score flag notignored",
    "class": "classname cname categoryname class category label classid categoryid cls name",
}
_MOT_ORDER = ("frame", "id", "x", "y", "w", "h", "confidence", "class")
_BOX_COLUMNS = ("x", "y", "x2", "y2", "cx", "cy", "w", "h", "degrees", "radians")
#: A frame and a box.
_FEWEST_COLUMNS = 5
#: MOTChallenge's detections, whose scores have no bounds, have this many columns.
_MOT_RESULT_COLUMNS = 10
_NUMBER = re.compile(r"[-+]?[0-9.,]+(e[-+]?[0-9]+)?", re.IGNORECASE)
#: After any byte-order mark and comments: a row, or nothing, as for a recording without a target.
_ROW_OR_NOTHING = re.compile(rb"(?:[\xef\xbb\xbf\xff\xfe\s]|#.*\n)*+(?:[0-9]|$)")
#: A title, empty rows and the header lie within this many lines of the top.
_TOP_LINES = 8
HOW_TO_STATE_COLUMNS = "state the columns in a header, or as in --columns frame,class,id,x,y,w,h"


@dataclass(frozen=True)
class Row:
    where: str
    frame: int
    track_id: int | None
    box_xywh: BoxXywh
    #: None where the file has no classes.
    category: int | str | None
    #: MOT's flag, where 0 means "ignore this box", or a detector's score.
    confidence: float


@dataclass
class Table:
    rows: list[Row] = field(default_factory=list)
    #: False where the columns were taken to be in MOT's order.
    states_columns: bool = False
    #: True in the forms of DarkLabel and supervision, which call the first frame 0.
    suggests_frame_0: bool = False
    #: True for a tracker's output.
    is_result: bool = False


def looks_like_table(reader: Reader, name: str) -> bool:
    """Cameras put text files of their own beside a video."""
    if _ROW_OR_NOTHING.match(start := reader.start_of(name)):
        return True
    for line in islice(start.decode(errors="replace").splitlines(), _TOP_LINES):
        words = fields(line)
        is_header = len(words) >= _FEWEST_COLUMNS and "frame" in _named(words) and len(_named(words)) > 2
        if is_header or _numbers_among(words) >= _FEWEST_COLUMNS:
            return True
    return False


def read_table(reader: Reader, name: str) -> Table:
    lines = ((where, line, words) for where, line in reader.lines(name) if (words := fields(line)))
    # Above the data a spreadsheet may have a title, the header and a row of units.
    top: list[tuple[str, list[str]]] = []
    first_row = None
    for where, line, words in lines:
        # A row may be split wrongly, and must not pass for a title then.
        if _numbers_among(words) or _numbers_among(re.split("[,;]", line)) >= _FEWEST_COLUMNS - 1:
            first_row = where, line, words
            break
        top.append((where, words))

    table, headers = Table(), [(where, words) for where, words in top if len(words) >= _FEWEST_COLUMNS]
    if "frame" in reader.options.columns:
        columns: dict[str, int] = {key: index for index, key in enumerate(reader.options.columns)}
        table.states_columns = True
    elif headers:
        where, header = max(headers, key=lambda candidate: len(_named(candidate[1])))
        columns, table.states_columns = _header(header, where), True
        table.suggests_frame_0 = _plain(header[columns["frame"]]) in ("frameindex", "frameidx", "fn")
    elif first_row:
        columns = _mot_order(first_row[2], first_row[0])
        table.suggests_frame_0 = columns["class"] == 1
    elif top:
        raise InputError(f"{top[0][0]}: expected `frame, id, x, y, width, height`; correct the file or move it away")

    for where, _, words in chain([first_row], lines) if first_row else ():
        # Files that were joined repeat their header.
        if all(words != header for _, header in headers):
            table.rows.append(row := _row(words, columns, where, table.states_columns))
            if not table.states_columns:
                _check_mot_order(row, len(words), columns["class"])
    if marker := reader.tree.find(name + EMPTY_RESULT_SUFFIX):
        reader.known.add(marker)
    table.is_result = any(is_score(row.confidence) for row in table.rows) if table.rows else marker is not None
    return table


def _numbers_among(words: Sequence[str]) -> int:
    return sum(_NUMBER.fullmatch(word) is not None for word in words)


def _check_mot_order(row: Row, length: int, class_index: int) -> None:
    if row.confidence > 1 and length != _MOT_RESULT_COLUMNS:
        raise InputError(
            f"{row.where}: {row.confidence:g} is no confidence, so its {length} columns are not MOT's "
            f"`frame, id, x, y, w, h, confidence, class`; {HOW_TO_STATE_COLUMNS}"
        )
    if class_index != _MOT_ORDER.index("class") and isinstance(row.category, int):
        raise InputError(
            f"{row.where}: column {class_index + 1} is a number here, but a word in the first row; "
            f"correct that, or {HOW_TO_STATE_COLUMNS}"
        )


def _plain(word: str) -> str:
    return re.sub(r"[^a-z0-9]", "", re.sub(r"[\s_(\[]+(px|pixels)[)\]]?$", "", word.lower()))


def _named(header: Sequence[str]) -> dict[str, int]:
    """MOT's own header ends in the world's x, y and z, so of two that are called alike the first is the box's."""
    plain = [_plain(word) for word in header]
    columns = {}
    for key, spellings in _SPELLINGS.items():
        if found := next((word for word in spellings.split() if word in plain), None):
            columns[key] = plain.index(found)
    return columns


def _header(words: list[str], where: str) -> dict[str, int]:
    columns = _named(words)
    if missing := "frame" if "frame" not in columns else missing_box_column(columns):
        raise InputError(f"{where}: the header has no column {missing!r}; {HOW_TO_STATE_COLUMNS}")
    if "angle" in map(_plain, words) and not columns.keys() & {"degrees", "radians"}:
        raise InputError(f"{where}: the column 'angle' has no unit; call it degrees or radians")
    return columns


def _is_name(word: str) -> bool:
    return word[:1].isalpha() and word.lower() not in ("nan", "inf", "infinity", "n/a", "none", "true", "false")


def _mot_order(words: list[str], where: str) -> dict[str, int]:
    order = list(_MOT_ORDER[:-1])
    names = [index for index, word in enumerate(words[: len(_MOT_ORDER)]) if _is_name(word)]
    # A word in the midst of the box is a broken number.
    class_index = names[0] if names and names[0] not in (3, 4, 5) else len(order)
    if class_index < len(order) and len(words) < len(order):
        raise InputError(
            f"{where}: its {len(words)} columns are not `frame, id, x, y, w, h` and a class; {HOW_TO_STATE_COLUMNS}"
        )
    order.insert(class_index, "class")
    return {key: index for index, key in enumerate(order)}


def _row(words: list[str], columns: dict[str, int], where: str, is_stated: bool) -> Row:
    cells = {key: words[index] for key, index in columns.items() if index < len(words) and words[index]}
    if missing := "frame" if "frame" not in cells else missing_box_column(cells):
        if is_stated:
            raise InputError(f"{where}: has no value in the column {missing!r}; correct it")
        raise InputError(
            f"{where}: expected `frame, id, x, y, width, height`, found {', '.join(words)!r:.60}; "
            f"correct it, or {HOW_TO_STATE_COLUMNS}"
        )
    try:
        track_id = whole_number(cells.get("id", -1), where, "the id")
        box = {key: number(cells[key], where, key) for key in _BOX_COLUMNS if key in cells}
        return Row(
            where,
            whole_number(cells["frame"], where, "the frame"),
            track_id if track_id >= 0 else None,
            rotated_xywh(columns_xywh(box), columns_angle_deg(box)),
            _category(cells.get("class", "-1"), where),
            number(cells.get("confidence", 1), where, "the confidence"),
        )
    except InputError as error:
        raise error if is_stated else InputError(f"{error}, or {HOW_TO_STATE_COLUMNS}") from None


def _category(text: str, where: str) -> int | str | None:
    if not _NUMBER.fullmatch(text):
        return text
    class_id = whole_number(text, where, "the class")
    return class_id if class_id >= 0 else None
