"""The files of a dataset, in a folder or a zip archive.

Paths in label files are only ever looked up in this listing, never opened, so none can lead outside it.
"""

import os
import posixpath
import re
import stat
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

from pitviper.data import limits
from pitviper.data.media.npy import NPY_SUFFIX, NoFramesError, read_layout
from pitviper.errors import InputError
from pitviper.history import is_state_folder
from pitviper.specs.data import DatasetExportSpec
from pitviper.store.manifest import WORK_FOLDER, is_output

#: A .npy file may also be a stack of frames, or hold none: `Tree.images` and `Tree.videos` tell.
IMAGE_SUFFIXES = frozenset({
    ".bmp", ".jfif", ".jpeg", ".jpg", NPY_SUFFIX, ".pgm", ".png", ".pnm", ".ppm", ".rjpg", ".tif", ".tiff", ".webp",
})  # fmt: skip
VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avc", ".avi", ".dav", ".f4v", ".flv", ".h264", ".h265", ".hevc", ".m2t",
    ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ts", ".vob",
    ".webm", ".wmv",
})  # fmt: skip

_SYSTEM_NAMES = frozenset({
    "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "__pycache__", "lost+found", "Thumbs.db",
    "desktop.ini",
})  # fmt: skip


def folded(text: str) -> str:
    """Text as Windows and macOS compare it: blind to letter case, and to how an accent is encoded."""
    return unicodedata.normalize("NFC", text).casefold()


def suffix_of(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def without_suffix(name: str) -> str:
    return posixpath.splitext(name)[0]


def natural_key(name: str) -> list[str | int]:
    """Sorts frame2 before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,30})", folded(name)))]


class Tree:
    """A folder's files, by names with forward slashes relative to it. Hidden and system files are left out."""

    def __init__(self, root: Path, names: Iterable[str] | None = None) -> None:
        self.root = root
        #: Folders within it that Pitviper wrote, whose files are not listed.
        self.own_outputs: list[str] = []
        if names is None:
            names, self.own_outputs = _walk(root)
        self.names = sorted(names, key=lambda name: (natural_key(name), name))

    def where(self, name: str) -> str:
        """The file, as a message names it."""
        return str(self.root / name)

    def size(self, name: str) -> int:
        return (self.root / name).stat().st_size

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with (self.root / name).open("rb") as file:
            yield file

    def read(self, name: str, limit: int) -> bytes:
        if (size := self.size(name)) > limit:
            raise InputError(f"{self.where(name)}: {size:,} bytes, over the limit of {limit:,}; split it or remove it")
        with self.open(name) as file:
            return file.read(size)

    def having(self, *suffixes: str) -> list[str]:
        return [name for name in self.names if suffix_of(name) in suffixes]

    @cached_property
    def images(self) -> list[str]:
        names = self.having(*IMAGE_SUFFIXES)
        return [name for name in names if suffix_of(name) != NPY_SUFFIX or self._is_stack.get(name) is False]

    @cached_property
    def videos(self) -> list[str]:
        return [name for name in self.names if self.is_video(name)]

    def is_video(self, name: str) -> bool:
        return suffix_of(name) in VIDEO_SUFFIXES or self._is_stack.get(name, False)

    @cached_property
    def _is_stack(self) -> dict[str, bool]:
        """For each .npy file that has frames of its own. A broken one counts as an image, to be named on reading."""
        is_stack = {}
        arrays = self.having(NPY_SUFFIX)
        pictures = set(map(without_suffix, self.having(*IMAGE_SUFFIXES - {NPY_SUFFIX}))) if arrays else set()
        for name in arrays:
            try:
                with self.open(name) as file:
                    has_several = read_layout(file, name).frame_axis is not None
            except NoFramesError:
                continue
            except (InputError, OSError):
                has_several = False
            # Ultralytics caches each image beside it.
            if has_several or without_suffix(name) not in pictures:
                is_stack[name] = has_several
        return is_stack

    def find(self, *parts: str) -> str | None:
        """The file at this path, however its slashes, letter case and accents are written."""
        path = posixpath.normpath(posixpath.join(*parts).replace("\\", "/"))
        matches = self._by_path.get(folded(path), [])
        return path if path in matches else matches[0] if matches else None

    def images_called(self, path: str) -> list[str]:
        """Images in any folder, and of any format, whose name has the same stem as this path's."""
        return self._images_by_stem.get(_stem_key(path.replace("\\", "/")), [])

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.names:
            index[folded(name)].append(name)
        return index

    @cached_property
    def _images_by_stem(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.images:
            index[_stem_key(name)].append(name)
        return index


class ZipTree(Tree):
    """A zip archive, read in place: nothing is ever extracted."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._opened: tuple[int, zipfile.ZipFile] | None = None
        members = [member for member in self._archive().infolist() if not member.is_dir()]
        unpacked = sum(member.file_size for member in members)
        allowed = min(limits.MAX_ARCHIVE_BYTES, limits.MAX_ARCHIVE_RATIO * root.stat().st_size + 10**7)
        if unpacked > allowed or len(members) > limits.MAX_FILES:
            raise InputError(
                f"{root}: would unpack to {unpacked:,} bytes in {len(members):,} files, over the limit for an "
                "archive of its size; if you trust it, unpack it and give the folder"
            )
        self._members = {}
        for member in members:
            name = posixpath.normpath(member.filename.replace("\\", "/"))
            if re.match(r"/|\.\./|[A-Za-z]:", name) or stat.S_ISLNK(member.external_attr >> 16):
                raise InputError(f"{root}: {member.filename} is a link or leads outside the archive; pack it without")
            if not any(map(_is_clutter, name.split("/"))):
                self._members[name] = member
        super().__init__(root, self._members)

    def size(self, name: str) -> int:
        return self._members[name].file_size

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        member = self._members[name]
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{self.where(name)}: encrypted or unusually packed; unpack it and give the folder")
        try:
            with self._archive().open(member) as file:
                yield file
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"{self.where(name)}: damaged ({error}); copy the archive again") from None

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_opened": None}

    def _archive(self) -> zipfile.ZipFile:
        # A forked process would share its parent's position in the file.
        if self._opened is None or self._opened[0] != os.getpid():
            try:
                self._opened = os.getpid(), zipfile.ZipFile(self.root)
            except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
                raise InputError(f"{self.root}: not a whole zip archive ({error}); copy it again") from None
        return self._opened[1]


class OpenFile(Tree):
    """One open, seekable file that has no path, such as an upload."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        super().__init__(Path(), [name])
        self._file = file

    def size(self, name: str) -> int:
        return self._file.seek(0, os.SEEK_END)

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        self._file.seek(0)
        yield self._file


def _stem_key(path: str) -> str:
    name = posixpath.basename(path)
    return folded(without_suffix(name) if suffix_of(name) in IMAGE_SUFFIXES else name)


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_NAMES


def _is_own_output(folder: Path) -> bool:
    """What Pitviper writes inside a dataset's folder does not become part of it, unless it is a finished split."""
    is_split = folder.name in ("train", "val", "test") and not (folder / WORK_FOLDER).exists()
    return not is_split and is_output(folder, DatasetExportSpec.manifest)


def _walk(root: Path) -> tuple[list[str], list[str]]:
    """The files, and the folders that are Pitviper's own outputs.

    Links are followed, since datasets are often put together from them, but each folder is entered once.
    """
    names: list[str] = []
    own_outputs = []
    entered = set()
    pending = [""]
    while pending:
        prefix = pending.pop()
        if (real := (root / prefix).resolve()) in entered or (prefix and root.resolve().is_relative_to(real)):
            continue
        entered.add(real)
        with os.scandir(root / prefix) as entries:
            # Links come first, so that they are taken last and a folder goes by its own name.
            for entry in sorted(entries, key=lambda entry: (not entry.is_symlink(), entry.name)):
                if _is_clutter(entry.name):
                    continue
                if entry.is_dir():
                    if _is_own_output(Path(entry.path)) or is_state_folder(Path(entry.path)):
                        own_outputs.append(prefix + entry.name)
                    else:
                        pending.append(f"{prefix}{entry.name}/")
                # A broken link stays, to be named if it is needed. Pipes and devices would block a reader.
                elif entry.is_file() or not Path(entry.path).exists():
                    names.append(prefix + entry.name)
        if len(names) > limits.MAX_FILES:
            raise InputError(f"{root}: holds over {limits.MAX_FILES:,} files; give the dataset's own folder")
    return names, own_outputs
