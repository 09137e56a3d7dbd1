"""What the readers of label layouts have in common."""

import csv
import json
import math
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pitviper.data import limits
from pitviper.data.media.images import Header, read_header
from pitviper.data.media.video import VideoIndex, index_video
from pitviper.data.names import same_split, split_of
from pitviper.data.notes import Notes, listed
from pitviper.data.review import LABELLED_BY, MODEL
from pitviper.data.tree import IMAGE_SUFFIXES, Tree, folded, suffix_of, without_suffix
from pitviper.errors import InputError
from pitviper.specs.data import ReadOptions

#: A box in fractions of the frame may hang over its edge, but a larger value is in pixels or per cent.
LARGEST_FRACTION = 1.5
#: How to tell a YOLO, VOC or LabelMe file that holds a box. LabelImg switches between layouts with one click.
_FRAME_LABEL_STARTS = {
    ".txt": re.compile(rb"(?m)^\W*[0-9]+(\s+[0-9.]+){4}"),
    ".xml": re.compile(rb"<bndbox>"),
    ".json": re.compile(rb'"shape_type"'),
}
#: A row may begin with a spreadsheet's error, such as #DIV/0! or #N/A.
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)")


@dataclass
class Entry:
    """One frame as its layout gives it, before classes are renamed and boxes checked."""

    #: The image or video in the tree, and for a video the frame's number in it.
    file: str
    size_wh: tuple[int, int]
    video_frame: int | None = None
    #: False where the labels were drawn without regard to the image's EXIF orientation.
    upright: bool = True
    boxes_xyxy: list[tuple[float, float, float, float]] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    track_ids: list[int | None] = field(default_factory=list)
    sequence: str | None = None
    frame: int | None = None
    site: str | None = None
    #: Of a video's frame, where the file states it.
    time_s: float | None = None
    #: The id that a COCO file gives the image.
    image_id: str | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    #: False where no label mentions the frame, so that nothing says whether it is empty.
    labelled: bool = True
    #: Points, lines and the like, which mark something but give it no box.
    boxless_shapes: int = 0
    #: The indices of the boxes whose targets are too faint or hidden to count.
    ignored_boxes: tuple[int, ...] = ()
    #: Unlabelled images of the same sequence that go with this one, each after its time in seconds.
    past: tuple[tuple[float, str], ...] = ()

    @property
    def title(self) -> str:
        return self.file if self.video_frame is None else f"{self.file}#{self.video_frame}"

    def mark_model_labelled(self) -> None:
        self.meta[LABELLED_BY] = MODEL

    def without_labels(self) -> "Entry":
        meta = {key: value for key, value in self.meta.items() if key != LABELLED_BY}
        return replace(self, boxes_xyxy=[], labels=[], track_ids=[], ignored_boxes=(), meta=meta, labelled=False)

    def add(self, where: str, label: str, x: float, y: float, w: float, h: float, track_id: int | None = None) -> None:
        """Add a box by its 0-based corner and its size, in pixels."""
        if w < 0 or h < 0:
            raise InputError(f"{where}: the box has a negative size ({w:g} by {h:g} pixels); correct it")
        if len(self.labels) >= limits.MAX_BOXES_PER_FRAME:
            raise InputError(f"{where}: over {limits.MAX_BOXES_PER_FRAME:,} boxes in one frame; check the file")
        self.boxes_xyxy.append((x, y, x + w, y + h))
        self.labels.append(label)
        self.track_ids.append(track_id)


class Reader:
    """Reads a tree's files for a layout, and keeps what must be told to the user."""

    def __init__(self, tree: Tree, options: ReadOptions, chosen_file: str = "") -> None:
        self.tree, self.options = tree, options
        #: The label file, if the user named one.
        self.chosen_file = chosen_file
        self.notes = Notes()
        #: The files that were read or counted, or that label another split. Any others are named as unread.
        self.known: set[str] = set()
        #: All of the layout's splits, of which only one may be read.
        self.splits: set[str | None] = set()
        self.videos: dict[str, VideoIndex] = {}
        #: The class names of a COCO file, as written, by id.
        self.categories: dict[str, str] = {}

    def image(self, name: str, stated_wh: tuple[float, float] | None = None, where: str = "") -> Entry:
        """An entry without boxes. `stated_wh` is the size that the label file at `where` gives the image."""
        header = self._header(name)
        self.known.add(name)
        self.notes.count(
            "radiometric JPEGs read as their picture; their raw counts go unused", name, header.is_radiometric
        )
        entry = Entry(name, header.size_wh)
        if stated_wh is None or 0 in stated_wh or stated_wh == header.size_wh:
            self.notes.count("images turned upright, as their EXIF orientation asks", name, header.turned)
        elif header.turned and stated_wh == header.size_wh[::-1]:
            entry.size_wh, entry.upright = header.size_wh[::-1], False
            self.notes.count("EXIF orientations ignored, as the labels were drawn without them", name)
        else:
            raise InputError(
                f"{where}: gives {name} as {stated_wh[0]:g}x{stated_wh[1]:g}, but the image is "
                f"{header.size_wh[0]}x{header.size_wh[1]};"
                " use the images that were labelled, or export the labels again"
            )
        return entry

    def video(self, name: str) -> list[Entry]:
        """An entry without boxes for each frame."""
        index = self.videos[name] = index_video(self.tree, name)
        self.known.add(name)
        return [
            Entry(name, index.size_wh, video_frame=number, frame=number, time_s=time_s)
            for number, time_s in enumerate(index.times_s or [None] * index.frames)
        ]

    def leave_out(self, what: str, name: str) -> None:
        """`what` names the kind of file, and why it is not read."""
        self.known.add(name)
        self.notes.name(what, name)

    def unlisted(self, names: Iterable[str]) -> Iterator[Entry]:
        """Images among the labelled ones that no label mentions."""
        for name in names:
            for suffix, start in _FRAME_LABEL_STARTS.items():
                if (other := self.tree.find(without_suffix(name) + suffix)) and start.search(self.start_of(other)):
                    raise InputError(
                        f"{self.tree.where(other)}: labels its image in another layout than the rest, so it would "
                        "pass for a frame without labels; save all labels in one layout"
                    )
            yield replace(self.image(name), labelled=False)

    def locate(self, written: str, folders: Iterable[str], where: str, quietly: bool = False, split: str = "") -> str:
        """The image that a label file means by `written`: in `folders`, or else anywhere but in another `split`."""
        path = written.strip().replace("\\", "/")
        for folder in folders:
            if (found := self.tree.find(folder, path)) and suffix_of(found) in IMAGE_SUFFIXES:
                return found
        # Tools write paths of the machine where the labelling was done. Their ends still tell the image.
        wanted = folded(path).split("/")[::-1]
        ranked = [
            (_shared_folders(wanted, name), suffix_of(name) == suffix_of(path), name)
            for name in self.tree.images_called(path)
            if not split or same_split(split_of(name) or split, split)
        ]
        if not ranked:
            outside = re.match(r"/|[A-Za-z]:", path) or ".." in wanted
            cause = "leads outside the dataset" if outside else "is not in the dataset"
            raise InputError(
                f"{where}: the image {written!r:.200} {cause}; export the images with the labels, or remove the entry"
            )
        top = max(ranked)[:2]
        best = [name for *rank, name in ranked if tuple(rank) == top]
        if len(best) > 1:
            raise InputError(f"{where}: {written!r:.200} could be {listed(best, 3)}; write its folder too")
        self.notes.count("images found by name, as they are not at the path that the labels give", best[0], not quietly)
        return best[0]

    def aligned(self, entries: list[Entry], rows: int, where: str, slack: float) -> list[Entry]:
        """The frames that a file with a row for each frame covers. The counts may differ by the share `slack`."""
        if abs(rows - len(entries)) > slack * len(entries):
            raise InputError(
                f"{where}: labels {rows:,} frames, but the recording has {len(entries):,}; check that the two match"
            )
        self.notes.count("last frames left out, as the labels end before them", where, max(len(entries) - rows, 0))
        self.notes.count("last label rows left out, as the video ends before them", where, max(rows - len(entries), 0))
        return entries[:rows]

    def start_of(self, name: str) -> bytes:
        """Enough of a file to tell what it is, with UTF-16's zero bytes taken out."""
        with self.tree.open(name) as file:
            return file.read(65_536).replace(b"\0", b"")

    def json(self, name: str) -> Any:
        self.known.add(name)
        try:
            return json.loads(self.tree.read(name, limits.MAX_LABEL_FILE_BYTES))
        except (ValueError, RecursionError) as error:
            line = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            cause = getattr(error, "msg", None) or getattr(error, "reason", "nested too deeply, or a number too long")
            raise InputError(
                f"{self.tree.where(name)}{line}: not valid JSON ({cause}); correct it and save it as UTF-8"
            ) from None

    def lines(self, name: str, limit: int = limits.MAX_LABEL_FILE_BYTES) -> Iterator[tuple[str, str]]:
        """Each line that is not blank or a comment, after its place for a message."""
        data, where = self.tree.read(name, limit), self.tree.where(name)
        self.known.add(name)
        try:
            # JSON's rule for telling UTF-8 from UTF-16, with or without a mark, suits any text that starts in ASCII.
            text = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"{where}, line {line}: not UTF-8 text; save the file as UTF-8") from None
        for number, line_text in enumerate(text.splitlines(), 1):
            if (stripped := line_text.strip()) and not _COMMENT.match(stripped):
                yield f"{where}, line {number}", stripped

    def _header(self, name: str) -> Header:
        with self.tree.open(name) as file:
            return read_header(file, self.tree.where(name))


@dataclass(frozen=True)
class Part:
    """Frames that are read together, such as those of one COCO file or one video."""

    split: str | None
    read: Callable[[Reader], Iterable[Entry]]
    #: The label file or folder, by which a user may name the part.
    source: str = ""


def fields(line: str) -> list[str]:
    """A line's values, between semicolons, tabs, commas or spaces. Other commas are decimal commas."""
    if ";" in line:
        delimiter = ";"
    elif "\t" in line and " " not in line and ",\t" not in line:
        delimiter = "\t"
    elif re.search(r",\s|\s,|^[^\s,]*,|[^\W\d],", line):
        delimiter = ","
    else:
        return [word.strip('"') for word in line.split()]
    words = [
        word.strip()
        for word in next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
    ]
    while words and not words[-1]:
        words.pop()
    return words


def number(value: Any, where: str, what: str) -> float:
    """A finite number from JSON or text. Text may have a decimal comma."""
    try:
        result = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not abs(result) < 1e15 or isinstance(value, bool):
        raise InputError(f"{where}: {what} must be a number (got {value!r:.60}); correct it")
    return result


def whole_number(value: Any, where: str, what: str) -> int:
    if (result := number(value, where, what)) % 1:
        raise InputError(f"{where}: {what} must be a whole number (got {value!r:.60}); correct it")
    return int(result)


def four_numbers(value: Any, where: str, what: str) -> tuple[float, float, float, float]:
    if not isinstance(value, list) or len(value) != 4:
        raise InputError(f"{where}: {what} must be [x, y, width, height] (got {value!r:.60}); correct it")
    x, y, w, h = (number(coordinate, where, f"each value of {what}") for coordinate in value)
    return x, y, w, h


def parents(name: str) -> list[str]:
    """The folders that hold a file, from its own up to the tree's root, which is ''."""
    folder = posixpath.dirname(name)
    return [folder, *parents(folder)] if folder else [""]


def _shared_folders(wanted_backwards: list[str], name: str) -> int:
    pairs = zip(wanted_backwards[1:], folded(name).split("/")[-2::-1], strict=False)
    return sum(wanted == found for wanted, found in pairs)
