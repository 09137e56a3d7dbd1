"""Outputs of `detect`, which appear whole and together or not at all, and never harm their sources."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from pitviper.errors import InputError
from pitviper.store import PARTIAL_SUFFIX, FolderStore
from pitviper.store.lease import exclusive
from pitviper.store.manifest import is_empty


class Place(NamedTuple):
    path: Path
    flag: str
    is_file: bool


class _Move(NamedTuple):
    new: Path
    target: Path
    #: Where the target's earlier file waits until every move is made.
    aside: Path


@contextmanager
def staged(
    places: Sequence[Place], sources: Sequence[Path], read_paths: Iterable[Path], overwrite: bool
) -> Iterator[dict[Place, FolderStore]]:
    """What the block writes to a place's store moves to the folder above `path.resolve()`, unless it fails.

    `read_paths` is looked at afterwards. It has the files that frames came from, which links and label files
    may have taken from outside the sources.
    """
    for place in places:
        _check_place(place, sources, overwrite)
    if len({place.path.resolve() for place in places}) < len(places):
        raise InputError(f"{places[0].path}: is both {places[0].flag} and {places[1].flag}; give each its own place")
    with ExitStack() as stack:
        folders = {place: stack.enter_context(_work_folder(place.path.resolve())) for place in places}
        yield {place: FolderStore(folder / "new") for place, folder in folders.items()}
        moves: list[_Move] = []
        for place, folder in folders.items():
            moves += _moves(_Move(folder / "new", place.path.resolve().parent, folder / "old"))
        _check_targets([move.target for move in moves], sources, read_paths)
        _make_all(moves)


@contextmanager
def _work_folder(out: Path) -> Iterator[Path]:
    # A fixed name, so that repeating a killed command clears what it left.
    work = out.with_name(f".{out.name}{PARTIAL_SUFFIX}")
    with exclusive(out, work / "lock"):
        shutil.rmtree(work / "files", ignore_errors=True)
        try:
            yield work / "files"
        finally:
            shutil.rmtree(work / "files", ignore_errors=True)


def _check_place(place: Place, sources: Sequence[Path], overwrite: bool) -> None:
    out, flag, is_file = place
    for source in sources:
        one, other = source.resolve(), out.resolve()
        is_same = out.exists() and one.exists() and out.samefile(one)
        if is_same or one.is_relative_to(other) or other.is_relative_to(one):
            raise InputError(f"{out}: would replace {source}, or mix with its frames; choose another {flag}")
    if out.exists() and out.is_dir() == is_file:
        raise InputError(f"{out}: is a {'folder' if is_file else 'file'} already; choose another {flag}")
    if not overwrite and (out.exists() if is_file else not is_empty(out)):
        raise InputError(f"{out}: exists already; choose another {flag}, or add --overwrite")


def _moves(move: _Move) -> Iterator[_Move]:
    """In one step, unless a folder is there already: then its other files stay."""
    if not move.new.exists():
        return
    if move.target.exists() and move.target.is_dir() != move.new.is_dir():
        raise InputError(f"{move.target}: is in the way of an output; move it, or choose another place")
    if move.target.is_dir():
        for path in move.new.iterdir():
            yield from _moves(_Move(path, move.target / path.name, move.aside / path.name))
    else:
        yield move


def _check_targets(targets: Sequence[Path], sources: Sequence[Path], read_paths: Iterable[Path]) -> None:
    """A link within an output folder may lead into a source, and one within a source into an output folder."""
    roots = {source.resolve() for source in sources}
    real = [target.resolve() for target in targets]
    read = {path.resolve() for path in read_paths} if any(target.exists() for target in targets) else set()
    for target, path in zip(targets, real, strict=True):
        if path in read or not roots.isdisjoint((path, *path.parents)):
            raise InputError(f"{target}: would replace a file of the source, or mix with them; choose another place")


def _make_all(moves: Sequence[_Move]) -> None:
    """All earlier files go before a new one comes, so that even a killed command leaves no mix of the two."""
    steps = [(move.target, move.aside) for move in moves if move.target.exists() or move.target.is_symlink()]
    steps += [(move.new, move.target) for move in moves]
    with ExitStack() as undoing:
        for origin, destination in steps:
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(origin, destination)
            undoing.callback(shutil.move, destination, origin)
        undoing.pop_all()
