"""Opening whatever a user names as a DATASET."""

import posixpath
from pathlib import Path

from pitviper.data.dataset import Dataset
from pitviper.data.folder import FolderDataset
from pitviper.data.layouts import UNLABELLED, recognise
from pitviper.data.layouts.base import Part, Reader
from pitviper.data.layouts.class_lists import is_class_list
from pitviper.data.layouts.recordings import VIDEO_LABEL_ENDINGS
from pitviper.data.names import LABEL_FOLDERS, is_split_name, same_split
from pitviper.data.notes import listed
from pitviper.data.review import EMPTY_RESULT_SUFFIX, settle_review
from pitviper.data.reviews import open_state
from pitviper.data.stored import StoredDataset
from pitviper.data.tree import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Tree, ZipTree, folded, suffix_of
from pitviper.data.unread import unread_files
from pitviper.errors import InputError
from pitviper.history import is_state_folder
from pitviper.specs.data import ReadOptions
from pitviper.store import Location, is_remote
from pitviper.store.fetching import local_copy
from pitviper.store.location import naming_errors
from pitviper.store.manifest import is_output

_NO_SPLIT = "unsplit"


def open_dataset(location: str | Path, options: ReadOptions | None = None) -> Dataset:
    """A stored dataset, a state folder, or a user's folder, zip archive, label file, video or image; here or on S3.

    `FOLDER/SPLIT` names one split in every layout, whether or not such a folder exists.

    Args:
        location: The path, or an s3:// location.
        options: What the files cannot say about themselves, such as that they are black-hot.

    Returns:
        Its labels in `samples`, with boxes as float [N, 4] of x0, y0, x1, y1 in pixels, and its frames on demand.

    Raises:
        InputError: Naming the file that cannot be read, the cause and the fix.

    Example:
        >>> dataset = open_dataset(Path("data/halmstad/val"))
        >>> frame, drones_xyxy = dataset.frame(0), dataset.samples[0].boxes_of("drone")
    """
    path = local_copy(location)
    with naming_errors({path: Location.parse(location)} if is_remote(location) else {}):
        dataset = _open(path, options or ReadOptions())
    settle_review(dataset)
    return dataset


def _open(location: Path, options: ReadOptions) -> Dataset:
    if is_state_folder(location):
        return open_state(location, options)
    if is_output(location):
        return StoredDataset(location, options)
    reader, layout, parts = _whole(location, options) if location.exists() else (None, UNLABELLED, [])
    if layout == UNLABELLED and (split := _split_of_parent(location, options)):
        return FolderDataset(location, options, *split)
    if reader is None:
        raise InputError(f"{location}: no such folder or file; check the path")
    _refuse_outputs_within(location, options)
    if options.split and (stored := location / options.split).is_dir() and is_output(stored):
        return StoredDataset(stored, options)
    if not parts:
        _refuse_unread_footage(reader.tree)
        raise InputError(f"{location}: holds no images or videos that Pitviper reads; check the path")
    return FolderDataset(location, options, reader, layout, _choose(location, parts, options.split, reader))


def tree_of(location: Path) -> Tree:
    """The files of a folder or archive; for an image or video, itself and the label files beside it."""
    suffix = location.suffix.lower()
    if location.is_dir():
        return Tree(location)
    if suffix == ".zip":
        return ZipTree(location)
    if suffix not in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        _refuse_unread_footage(Tree(location.parent, [location.name]))
        raise InputError(f"{location}: not an image, video, zip archive or folder; if it is another archive, unpack it")
    names = [path.name for path in location.parent.iterdir()]
    wanted = {folded(location.stem + ending) for ending in (*VIDEO_LABEL_ENDINGS, ".xml")} | {"gt.txt", "gt.csv"}
    if [name for name in names if suffix_of(name) in VIDEO_SUFFIXES] == [location.name]:
        wanted.add("annotations.xml")
    beside = [name for name in names if folded(name).removesuffix(EMPTY_RESULT_SUFFIX) in wanted or is_class_list(name)]
    return Tree(location.parent, [location.name, *beside])


def _refuse_unread_footage(tree: Tree) -> None:
    if unread := next((unread for unread in unread_files(tree) if unread.is_footage), None):
        raise InputError(f"{tree.where(unread.name)}: {unread.cause}")


def _whole(location: Path, options: ReadOptions) -> tuple[Reader, str, list[Part]]:
    if location.is_dir() or location.suffix.lower() not in (".json", ".xml", ".yaml", ".yml"):
        reader = Reader(tree_of(location), options)
        return reader, *recognise(reader)
    # A label file stands for the frames that it describes.
    folder = location.absolute().parent
    root = folder.parent if folded(folder.name) in LABEL_FOLDERS else folder
    reader = Reader(Tree(root), options, location.absolute().relative_to(root).as_posix())
    layout, parts = recognise(reader)
    if not parts:
        raise InputError(f"{location}: not a COCO, CVAT, YOLO or Anti-UAV label file; give the dataset's folder")
    return reader, layout, parts


def _split_of_parent(location: Path, options: ReadOptions) -> tuple[Reader, str, list[Part]] | None:
    """The split that `location` names in the dataset above it, if that is what it does."""
    name, root = location.absolute().name, location.absolute().parent
    if folded(root.name) in ("images", "labels"):
        root = root.parent
    elif folded(name) == "images" and location.is_dir() and is_split_name(root.name):
        name, root = root.name, root.parent
    if root.suffix.lower() != ".zip" or not root.is_file():
        if not root.is_dir() or location.is_file():
            return None
        # Only a folder that looks like a dataset is searched: the parent of a mistyped path may be anything.
        children = [folded(path.name) for path in root.iterdir()]
        has_labels = any(child in LABEL_FOLDERS for child in children)
        has_splits = any(is_split_name(posixpath.splitext(child)[0]) or child == "data.yaml" for child in children)
        if not (has_labels or (has_splits and is_split_name(name))):
            return None
    reader = Reader(tree_of(root), options)
    layout, parts = recognise(reader)
    if chosen := _in_split(parts, name):
        return reader, layout, chosen
    if not location.exists() and (splits := _splits(parts)) != [_NO_SPLIT] and splits:
        raise InputError(f"{location}: no such folder or split; the splits of {root} are {listed(splits)}")
    return None


def _splits(parts: list[Part]) -> list[str]:
    return sorted({part.split or _NO_SPLIT for part in parts})


def _in_split(parts: list[Part], name: str) -> list[Part]:
    exact = [part for part in parts if (part.split or _NO_SPLIT) == name]
    return exact or [part for part in parts if same_split(part.split or _NO_SPLIT, name)]


def _choose(location: Path, parts: list[Part], wanted: str | None, reader: Reader) -> list[Part]:
    splits = _splits(parts)
    if wanted is None:
        if len(splits) > 1:
            raise _several_splits(location, splits)
        return parts
    if chosen := _in_split(parts, wanted):
        return chosen
    if splits != [_NO_SPLIT]:
        raise InputError(f"{location}: has no split {wanted!r}; choose among {listed(splits)}")
    # One set of options serves all of a command's datasets, and only some of them may have splits.
    reader.notes.count("datasets read whole, as they have no splits for --split to choose from", str(location))
    return parts


def _several_splits(location: Path, splits: list[str]) -> InputError:
    example = next((split for split in splits if split != _NO_SPLIT), splits[0])
    folder = location.parent if location.suffix.lower() in (".yaml", ".yml") else location
    return InputError(
        f"{location}: holds the splits {listed(splits)}; choose one, as {folder / example} or with --split {example}"
    )


def _refuse_outputs_within(location: Path, options: ReadOptions) -> None:
    """Stored datasets side by side, as `data split` leaves them, are splits too."""
    children = sorted(location.iterdir()) if location.is_dir() else []
    stored = [path.name for path in children if is_split_name(path.name) and is_output(path)]
    if stored and options.split not in stored:
        raise _several_splits(location, stored)
