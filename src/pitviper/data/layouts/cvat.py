"""CVAT's own XML, version 1.1: "for images", with shapes in each <image>, and "for video", with <track>s of shapes."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from xml.etree.ElementTree import Element

from pitviper.data import limits
from pitviper.data.layouts.base import Entry, Part, Reader, number, whole_number
from pitviper.data.layouts.shapes import BoxXywh, ellipse_xywh, outline_xywh, rotated_xywh
from pitviper.data.layouts.xml_files import read_xml, text_of
from pitviper.data.names import cvat_frame, is_split_name, label_home, short_name, split_of
from pitviper.data.review import LABELLED_BY, MODEL
from pitviper.data.tree import folded, without_suffix
from pitviper.errors import InputError

_START = re.compile(rb"<annotations[\s>]")
_SHAPES = ("box", "polygon", "ellipse", "mask", "polyline", "points", "cuboid", "skeleton")


@dataclass(frozen=True)
class _Shape:
    where: str
    #: Before it is turned; None for a shape without an area.
    box_xywh: BoxXywh | None
    angle_deg: float = 0
    #: In a track, its frame, and whether the target is gone from there on.
    frame: int = 0
    is_outside: bool = False


def find(reader: Reader) -> list[Part]:
    parts = []
    for name in reader.tree.having(".xml"):
        if not _START.search(reader.start_of(name)):
            continue
        root = read_xml(reader, name, limits.MAX_LABEL_FILE_BYTES)
        # A project's export holds several subsets.
        subsets: dict[str, list[Element]] = defaultdict(list)
        for image in root.iterfind("image"):
            subsets[image.get("subset", "")].append(image)
        for subset, images in (subsets or {"": []}).items():
            split = subset if is_split_name(subset) else split_of(name)
            parts.append(Part(split, partial(_read, name, root, subset, images), name))
    return parts


def _read(name: str, root: Element, subset: str, images: list[Element], reader: Reader) -> list[Entry]:
    where = reader.tree.where(name)
    if images and root.find("track") is not None:
        raise InputError(f"{where}: has both <image> and <track>; export it again, for images or for video")
    entries = _of_images(reader, name, root, subset, images) if images else _of_tracks(reader, name, root)
    # CVAT calls a model's shape `auto` until a person changes it.
    if text_of(root, f"meta/{LABELLED_BY}") == MODEL or root.find(".//*[@source='auto']") is not None:
        for entry in entries:
            entry.mark_model_labelled()
    return entries


def _of_images(reader: Reader, name: str, root: Element, subset: str, images: list[Element]) -> list[Entry]:
    home = label_home(name)
    folders = [posixpath.join(home, folder) for folder in (f"images/{subset}", "images", subset, "")]
    written = [image.get("name", "") for image in images]
    # A video's frames are listed like images, whether or not they were saved.
    is_video = all(cvat_frame(path) is not None for path in written)
    video = _video(reader, name, root) if is_video and not reader.tree.images_called(written[0]) else None
    video_frames = _video_frames(reader, name, root, video) if video else []
    for entry in video_frames:
        entry.labelled = False
    entries = []
    for index, (image, path) in enumerate(zip(images, written, strict=True), 1):
        place = f"{reader.tree.where(name)}, image {index}"
        if video:
            if (frame := cvat_frame(path) or 0) >= len(video_frames):
                raise _outside(place, frame)
            entry = video_frames[frame]
            entry.labelled = True
        else:
            width, height = (number(image.get(key) or 0, place, key) for key in ("width", "height"))
            entry = reader.image(reader.locate(path, folders, place, quietly=is_video), (width, height), place)
            if is_video and root.find("meta/project") is None:
                entry.sequence, entry.frame = _sequence(name, root), cvat_frame(path)
        for count, element in enumerate((child for child in image if child.tag in _SHAPES), 1):
            _add(reader, entry, _shape(element, f"{place}, shape {count}"), element, None)
        entries.append(entry)
    if video:
        return video_frames
    listed = {entry.file for entry in entries}
    listed_folders = {posixpath.dirname(file) for file in listed}
    in_other_subsets = {image.get("name") for image in root.iterfind("image") if image.get("subset", "") != subset}
    beside = (file for file in reader.tree.images if posixpath.dirname(file) in listed_folders and file not in listed)
    return [*entries, *reader.unlisted(file for file in beside if posixpath.basename(file) not in in_other_subsets)]


def _of_tracks(reader: Reader, name: str, root: Element) -> list[Entry]:
    where = reader.tree.where(name)
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise InputError(f"{where}: holds the tracks of several tasks; export each task, or the project for images")
    entries = _task_frames(reader, name, root)
    by_frame = {entry.frame: entry for entry in entries if entry.labelled and entry.frame is not None}
    frames = sorted(by_frame)
    for index, track in enumerate(root.iterfind("track"), 1):
        place = f"{where}, track {index}"
        track_id = whole_number(track.get("id", index), place, "id")
        elements = [child for child in track if child.tag in _SHAPES]
        shapes = [_tracked(element, f"{place}, shape {count}") for count, element in enumerate(elements, 1)]
        shapes.sort(key=lambda shape: shape.frame)
        if stray := next((shape for shape in shapes if not shape.is_outside and shape.frame not in by_frame), None):
            raise _outside(stray.where, stray.frame)
        filled = list(_between_keyframes(shapes, frames))
        reader.notes.count("boxes filled in from their track's keyframes", place, len(filled))
        for shape in (*shapes, *filled):
            if not shape.is_outside:
                _add(reader, by_frame[shape.frame], shape, track, track_id)
    return entries


def _task_frames(reader: Reader, name: str, root: Element) -> list[Entry]:
    """The saved images or the video's frames, numbered as the tracks do. Those outside the task are unlabelled."""
    where, home = reader.tree.where(name), label_home(name)
    first = whole_number(_setting(root, "start_frame") or 0, where, "start_frame")
    step = max(1, whole_number(_setting(root, "frame_filter").removeprefix("step=") or 1, where, "frame_filter"))
    within = [file for file in reader.tree.images if file.startswith(posixpath.join(home, ""))]
    images = [file for file in within if file.startswith(posixpath.join(home, "images", ""))]
    images = images or [file for file in within if cvat_frame(file) is not None]
    if not images and (video := _video(reader, name, root)):
        entries = _video_frames(reader, name, root, video)
        last = whole_number(_setting(root, "stop_frame") or len(entries), where, "stop_frame")
        for frame, entry in enumerate(entries):
            entry.labelled = frame in range(first, last + 1, step)
        return entries
    if not (images := images or [file for file in within if posixpath.dirname(file) == home]):
        raise InputError(f"{where}: has no video or images beside it; add the video, or export it with Save images")
    is_video = all(cvat_frame(file) is not None for file in images)
    size = whole_number(_setting(root, "size") or len(images), where, "size")
    # Other images go by CVAT's order, that of their names, so a missing one would shift the labels.
    if not is_video and size != len(images):
        raise InputError(f"{where}: labels {size:,} frames, but there are {len(images):,} images; export it again")
    if is_video and len({cvat_frame(file) for file in images}) < len(images):
        raise InputError(f"{where}: has the frames of several videos beside it; give each export a folder of its own")
    entries = [reader.image(file, _stated_size(root, where), where) for file in sorted(images)]
    for position, entry in enumerate(entries):
        entry.frame = cvat_frame(entry.file) if is_video else first + position * step
        entry.sequence = _sequence(name, root)
    return entries


def _setting(root: Element, key: str) -> str:
    """From the <task> or <job> that was exported, or beside it."""
    places = ("meta/job", "meta/task", "meta/project/tasks/task", "meta")
    return next(filter(None, (text_of(root, f"{place}/{key}") for place in places)), "")


def _stated_size(root: Element, where: str) -> tuple[float, float]:
    width, height = (number(_setting(root, f"original_size/{key}") or 0, where, key) for key in ("width", "height"))
    return width, height


def _sequence(name: str, root: Element) -> str:
    return without_suffix(_setting(root, "source")) or _setting(root, "name") or without_suffix(name)


def _video(reader: Reader, name: str, root: Element) -> str | None:
    """The video beside the file that is called as it is, or as the task's source; or else the only one."""
    beside = [video for video in reader.tree.videos if posixpath.dirname(video) == label_home(name)]
    for wanted in (name, _sequence(name, root) + ".xml"):
        for video in beside:
            if folded(without_suffix(posixpath.basename(video))) == folded(without_suffix(posixpath.basename(wanted))):
                return video
    return beside[0] if len(beside) == 1 else None


def _video_frames(reader: Reader, name: str, root: Element, video: str) -> list[Entry]:
    where, entries = reader.tree.where(name), reader.video(video)
    stated_wh, (width, height) = _stated_size(root, where), entries[0].size_wh
    if 0 not in stated_wh and stated_wh != (width, height):
        raise InputError(
            f"{where}: labels frames of {stated_wh[0]:g}x{stated_wh[1]:g}, but {video} is {width}x{height}; "
            "use the video that was labelled"
        )
    for entry in entries:
        entry.sequence = without_suffix(short_name(video))
    return entries


def _outside(place: str, frame: int) -> InputError:
    return InputError(f"{place}: frame {frame} is not among the task's frames; check that the labels belong to them")


def _shape(element: Element, where: str) -> _Shape:
    def values(*keys: str) -> list[float]:
        return [number(element.get(key), where, key) for key in keys]

    angle_deg = number(element.get("rotation") or 0, where, "rotation")
    if element.tag == "box":
        x0, y0, x1, y1 = values("xtl", "ytl", "xbr", "ybr")
        return _Shape(where, (x0, y0, x1 - x0, y1 - y0), angle_deg)
    if element.tag == "ellipse":
        centre_x, centre_y, radius_x, radius_y = values("cx", "cy", "rx", "ry")
        return _Shape(where, ellipse_xywh(centre_x, centre_y, radius_x, radius_y, angle_deg))
    if element.tag == "mask":
        x, y, w, h = values("left", "top", "width", "height")
        return _Shape(where, (x, y, w, h))
    if element.tag != "polygon":
        return _Shape(where, None)
    outline = [number(value, where, "each of the points") for value in re.split("[,;]", element.get("points", ""))]
    if len(outline) < 6 or len(outline) % 2:
        raise InputError(f"{where}: a polygon needs three points, as x,y;x,y;x,y; correct it")
    return _Shape(where, outline_xywh(outline))


def _tracked(element: Element, where: str) -> _Shape:
    frame = whole_number(element.get("frame"), where, "frame")
    is_outside = element.get("outside", "0").strip().lower() in ("1", "true")
    return replace(_shape(element, where), frame=frame, is_outside=is_outside)


def _between_keyframes(shapes: list[_Shape], frames: list[int]) -> Iterator[_Shape]:
    """What CVAT shows on the frames that a track does not list: it moves evenly, and after its last shape it stays.

    CVAT's own exports list every frame, and a track of theirs ends with its last shape.
    """
    lists_keyframes_only = False
    for earlier, later in pairwise(shapes):
        for frame in frames[bisect_left(frames, earlier.frame + 1) : bisect_left(frames, later.frame)]:
            if earlier.is_outside:
                break
            lists_keyframes_only = True
            yield _interpolated(earlier, later, frame)
    if lists_keyframes_only and not shapes[-1].is_outside:
        yield from (replace(shapes[-1], frame=frame) for frame in frames[bisect_left(frames, shapes[-1].frame + 1) :])


def _interpolated(earlier: _Shape, later: _Shape, frame: int) -> _Shape:
    if earlier.box_xywh is None or later.box_xywh is None:
        return replace(earlier, frame=frame)
    share = (frame - earlier.frame) / (later.frame - earlier.frame)
    x, y, w, h = (start + share * (end - start) for start, end in zip(earlier.box_xywh, later.box_xywh, strict=True))
    shortest_turn_deg = (later.angle_deg - earlier.angle_deg + 180) % 360 - 180
    return _Shape(earlier.where, (x, y, w, h), earlier.angle_deg + share * shortest_turn_deg, frame)


def _add(reader: Reader, entry: Entry, shape: _Shape, labelled: Element, track_id: int | None) -> None:
    """`labelled` is the element that names the class: the shape's own, or its track's."""
    if not (label := labelled.get("label", "").strip()):
        raise InputError(f"{shape.where}: has no label; give it its class")
    if shape.box_xywh is None:
        entry.boxless_shapes += 1
        return
    is_upright_box = shape.angle_deg % 180 == 0 and (labelled[0] if labelled.tag == "track" else labelled).tag == "box"
    reader.notes.count("polygons and other shapes read as the box around them", shape.where, not is_upright_box)
    entry.add(shape.where, label, *rotated_xywh(shape.box_xywh, shape.angle_deg), track_id)
