"""From an order to its job. Workers do this, since only they have the data, and know whether they have a GPU."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pitviper.errors import ForbiddenError, InputError
from pitviper.jobs import Job
from pitviper.progress import Lines
from pitviper.remote.protocol.locations import Holding, unit_of
from pitviper.remote.protocol.request import Order
from pitviper.steps.kinds import Sources, kind_of
from pitviper.steps.render import buffers_of
from pitviper.store import FolderStore, Store
from pitviper.store.fetching import fetch


def fetch_inputs(root: Store, order: Order) -> dict[str, Path]:
    """Each input's place on this machine, by key."""
    units = {}
    for unit, content in order.contents.items():
        holding = Holding.at(root, unit)
        if holding.content != content:
            raise InputError(f"{root.where(unit)}: has changed since the job was asked for; ask for it again")
        parent = holding.parent
        folder = parent.root if isinstance(parent, FolderStore) else fetch(parent, holding.entries)
        units[unit] = folder.absolute() / holding.name
    paths = {key: units[unit_of(key)] / Path(key).relative_to(unit_of(key)) for key in order.keys}
    for key, path in paths.items():
        if path.is_file():
            _check_buffers(path, units[unit_of(key)] if unit_of(key) != key else path.parent)
    return paths


def job_of(order: Order, paths: dict[str, Path], output: Path, say: Callable[[str], None]) -> Job[Any]:
    if order.plan:
        inputs = (source.model_copy(update={"location": str(paths[source.location])}) for source in order.plan.inputs)
        return order.planned_job(output, tuple(inputs))
    places = {role: [paths[key] for key in keys] for role, keys in order.inputs.items()}
    return kind_of(order.spec).plan(order.spec, Sources(places, order.reading, Lines(say)), output)


def _check_buffers(mesh: Path, folder: Path) -> None:
    """A .gltf file names further files, which must not be the worker's own."""
    if any(not buffer.resolve().is_relative_to(folder.resolve()) for buffer in buffers_of(mesh)):
        raise ForbiddenError(f"{mesh}: names a buffer outside its own folder; export it as one .glb file")
