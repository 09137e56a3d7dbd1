"""From a request to its job. Workers do this, since only they have the data, and know whether they have a GPU."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitviper.errors import ForbiddenError, InputError
from pitviper.jobs import Job
from pitviper.progress import Lines
from pitviper.remote.protocol.locations import InputFiles, address_of, fetch_root
from pitviper.remote.protocol.request import JobRequest
from pitviper.specs.data import ReadOptions
from pitviper.steps.kinds import kind_of
from pitviper.steps.render import buffers_of
from pitviper.store import FolderStore, Location, Store
from pitviper.store.fetching import fetch
from pitviper.store.location import naming_errors, with_names


def fetch_job(root: Store, request: JobRequest, say: Callable[[str], None]) -> Job[Any]:
    """The request's job, with its inputs on this machine. `say` is told what is found in them."""
    address = Location.parse(address_of(root))
    copies = {key: _fetch(root, key, content) for key, content in request.contents.items()}
    origins = {copy: address / key for key, copy in copies.items()}
    paths: dict[Location, Path] = {}
    with naming_errors(origins):
        for key in (key for keys in request.inputs.values() for key in keys):
            copy = copies[fetch_root(key)]
            paths[address / key] = path = copy / Path(key).relative_to(fetch_root(key))
            if path.is_file():
                _check_buffers(path, path.parent if path == copy else copy)

    kind = kind_of(request.spec)

    def reading_of(role: str, location: Location) -> ReadOptions:
        own = request.details_of(location.path.relative_to(address.path).as_posix()).reading
        return own or kind.reading(request.spec, role, request.reading)

    by_role = {role: [address / key for key in keys] for role, keys in request.inputs.items()}
    progress = Lines(lambda line: say(with_names(line, origins)))
    job = kind.job(request.spec, by_role, address / request.output, reading_of, paths.__getitem__, progress)
    return replace(job, origins=origins)


def _fetch(root: Store, key: str, content: str) -> Path:
    files = InputFiles.at(root, key)
    if files.content != content:
        raise InputError(f"{root.where(key)}: has changed since the job was asked for; ask for it again")
    folder = files.parent.root if isinstance(files.parent, FolderStore) else fetch(files.parent, files.entries)
    return folder.absolute() / files.name


def _check_buffers(mesh: Path, folder: Path) -> None:
    """A .gltf file names further files, which must not be the worker's own."""
    if any(not buffer.resolve().is_relative_to(folder.resolve()) for buffer in buffers_of(mesh)):
        raise ForbiddenError(f"{mesh}: names a buffer outside its own folder; export it as one .glb file")
