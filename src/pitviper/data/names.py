"""What file and folder names tell of splits, recordings and frame numbers."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from pitviper.data.tree import folded, without_suffix

#: Marks, in a sample's `meta`, a sequence that was read from the file's name and not stated.
SEQUENCE_INFERRED = "sequence_inferred"

_SPLIT = re.compile(r"(train|training|trainval|val|valid|validation|test|testing|test-dev|eval)([_-]?(set|[0-9]{4}))?")
_SPLIT_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
#: Folders that say what their files are, not where they were recorded.
IMAGE_FOLDERS = frozenset({"images", "image", "img", "imgs", "img1", "jpegimages", "frames", "data"})
LABEL_FOLDERS = frozenset({"labels", "annotations", "imagesets"})
#: Words that anyone might call a recording by.
_COMMON_WORD = re.compile(
    "seq|sequence|vid|video|clip|scene|rec|recording|take|flight|run|session|cam|camera|capture|footage|output|out|"
    "thermal|ir|infrared|flir|dji|mov|mvi|gopr|img|images?|frames?|file|data|dataset|default|sample|test|train|val|"
    "drones?|uav|birds?|sky|empty|background|negative|positive|day|night|part|track|mp|avi"
)
_ROBOFLOW_COPY = re.compile(r"(_(jpe?g|png|bmp|tiff?|webp))?\.rf\.[0-9a-z]{6,}$", re.IGNORECASE)
#: Label Studio puts eight random hexadecimal digits before a name at each upload, and at the export of a local file.
_UPLOAD_TAG = re.compile(r"(?<![^/])[0-9a-f]{8}(-|__)((?![0-9]{8})[0-9a-f]{8}(-|__))*(?=[^/]+$)")
_FRAME_WORD = re.compile(r"(^|(?<=[\W_0-9]))(f|fr|frame|img|image|im)$", re.IGNORECASE)
_NUMBERED = re.compile(r"(?<![0-9])([0-9]{1,18})([^0-9]{0,12})$")


def is_split_name(name: str) -> bool:
    return _SPLIT.fullmatch(folded(name)) is not None


def same_split(first: str, second: str) -> bool:
    return _SPLIT_SPELLINGS.get(folded(first), folded(first)) == _SPLIT_SPELLINGS.get(folded(second), folded(second))


def split_of(path: str) -> str | None:
    """The split that one of the path's folders is named after."""
    return next((folder for folder in path.split("/")[:-1] if is_split_name(folder)), None)


def label_home(label_file: str) -> str:
    """The folder whose frames a label file describes."""
    folder = posixpath.dirname(label_file)
    return posixpath.dirname(folder) if folded(posixpath.basename(folder)) in LABEL_FOLDERS else folder


def cvat_frame(path: str) -> int | None:
    """The 0-based number in the name that CVAT gives a video's frame, such as frame_000012.PNG."""
    found = re.fullmatch(r"frame_([0-9]{6,9})(\.\w+)?", posixpath.basename(path))
    return int(found[1]) if found else None


def is_distinctive(sequence: str, is_stated: bool) -> bool:
    """Whether two people would be unlikely to give this name to different recordings.

    The start of a file's name, such as `harbour` of harbour_12.png, may name a collection, so it needs a number too.
    """
    words = [word for word in re.findall(r"[^\W\d_]+", folded(sequence)) if len(word) > 1]
    digits = max(map(len, re.findall(r"[0-9]+", sequence)), default=0)
    has_own_word = any(not _COMMON_WORD.fullmatch(word) for word in words)
    return digits >= 8 or (digits >= 3 and len(words) > 1) or (has_own_word and (is_stated or digits > 0))


def short_name(path: str) -> str:
    """The path without the folders that only its layout calls for, so that it is the same in every layout."""
    *folders, name = unicodedata.normalize("NFC", path).split("/")
    kept = [
        folder
        for folder in folders
        if not (folded(folder) in IMAGE_FOLDERS or is_split_name(folder) or re.fullmatch(r"obj_\w+_data", folder))
    ]
    return "/".join([*kept, name])


def untagged(names: Collection[str]) -> dict[str, str]:
    """Each name as it was before a labelling tool tagged it, which would make every frame a recording of its own.

    A start that several files share is a recording's name, and starts that are all digits are dates or counts.
    """
    tags = {name: found[0] for name in names if (found := _UPLOAD_TAG.search(name))}
    own = {tag for tag, count in Counter(tags.values()).items() if count == 1}
    is_tagged = any(re.search("[a-f]", tag) for tag in own)
    return {name: _UPLOAD_TAG.sub("", name) if is_tagged and tags.get(name) in own else name for name in names}


def sequence_and_frame(name: str) -> tuple[str | None, int | None]:
    """`pier_f0012.png` and `pier/12.png` are both frame 12 of `pier`. `frame_12.png` is of no known sequence."""
    folder, _, stem = without_suffix(name).rpartition("/")
    original = _ROBOFLOW_COPY.sub("", stem)
    if not (number := _NUMBERED.search(original)):
        # Roboflow's augmented copies of one picture belong together.
        return (f"{folder}/{original}".lstrip("/") if original != stem else None), None
    prefix = _FRAME_WORD.sub("", original[: number.start()].rstrip(" _-.(#")).rstrip(" _-.")
    return f"{folder}/{prefix}".strip("/") or None, int(number[1])
