"""Outputs of `detect` that appear whole or not at all, and never harm their source."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pitviper.errors import InputError
from pitviper.manifest import is_empty
from pitviper.store import PARTIAL_SUFFIX, FolderStore
from pitviper.store.lease import exclusive


@contextmanager
def staged(source: Path, out: Path, flag: str, is_file: bool, overwrite: bool) -> Iterator[FolderStore]:
    """What the block writes under the key `out.resolve().name` moves to `out`, if it ends without an error."""
    _check_place(source, out, flag, is_file, overwrite)
    out = out.resolve()
    # A fixed name, so that repeating a killed command clears what it left.
    work = out.with_name(f".{out.name}{PARTIAL_SUFFIX}")
    work.mkdir(parents=True, exist_ok=True)
    with exclusive(out, work / "lock"):
        staging = work / "files"
        shutil.rmtree(staging, ignore_errors=True)
        try:
            yield FolderStore(staging)
            _move(staging / out.name, out)
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _check_place(source: Path, out: Path, flag: str, is_file: bool, overwrite: bool) -> None:
    one, other = source.resolve(), out.resolve()
    if one.is_relative_to(other) or other.is_relative_to(one) or (out.exists() and one.exists() and out.samefile(one)):
        raise InputError(f"{out}: would replace {source}, or mix with its frames; choose another {flag}")
    if out.exists() and out.is_dir() == is_file:
        raise InputError(f"{out}: is a {'folder' if is_file else 'file'} already; choose another {flag}")
    if not overwrite and (out.exists() if is_file else not is_empty(out)):
        raise InputError(f"{out}: exists already; choose another {flag}, or add --overwrite")


def _move(staged: Path, out: Path) -> None:
    """In one step, unless a folder is there already: then its other files stay."""
    if out.is_dir() and staged.is_dir():
        for path in list(staged.iterdir()):
            _move(path, out / path.name)
    elif staged.exists():
        shutil.move(staged, out)
