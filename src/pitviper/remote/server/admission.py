"""Checking a request before anything is written, without reading its data."""

from dataclasses import dataclass, replace
from pathlib import Path

from pitviper.errors import ForbiddenError, InputError
from pitviper.remote.protocol.locations import OUTPUTS, UPLOADS, Holding, key_of, refuse_paths, stored_frames, unit_of
from pitviper.remote.protocol.request import Order
from pitviper.steps.kinds import kind_of
from pitviper.store import Store
from pitviper.store.manifest import digest_of

#: A worker fetches its inputs once and then takes every Nth shard, so a large job spends little on fetching.
MAX_WORKERS = 256
MAX_LOCATIONS = 200


@dataclass(frozen=True)
class Admitted:
    #: With keys in place of locations.
    order: Order
    id: str
    #: What is asked for, apart from where it goes.
    work: str
    workers: int


def admit(root: Store, order: Order) -> Admitted:
    kind, step = kind_of(order.spec), order.spec.step
    if order.plan is None:
        spec, given = kind.sorted_inputs(order.spec, order.inputs, lambda name: "://" in name)
        inputs = {role: [key_of(root, str(place), role) for place in places] for role, places in given.items()}
        order = replace(order, spec=spec, inputs=inputs)
    else:
        if order.inputs:
            raise InputError(f"{next(iter(order.inputs))}: a plan lists all inputs; leave out one or the other")
        if order.planned_job(Path(), order.plan.inputs).id != order.plan.job_id:
            raise InputError("the client and the server have different versions of Pitviper; install the same one")
        planned = tuple(
            source.model_copy(update={"location": key_of(root, source.location, source.role)})
            for source in order.plan.inputs
        )
        order = replace(order, plan=order.plan.model_copy(update={"inputs": planned}))
    refuse_paths(order.spec.model_dump(mode="json", exclude_unset=True), "spec")
    output = key_of(root, order.output, "output") if order.output else ""
    _check_output(output, order.keys)

    units = dict.fromkeys(unit_of(key) for key in order.keys)
    if len(units) > MAX_LOCATIONS or sum(map(len, order.inputs.values())) > MAX_LOCATIONS:
        raise InputError(f"a job may read {MAX_LOCATIONS} locations; give fewer")
    contents = {unit: Holding.at(root, unit).content for unit in units}
    # Reports and frames bear their inputs' names.
    work = order.work({key: [contents[unit_of(key)], key.rpartition("/")[2]] for key in order.keys})
    output = output or f"{OUTPUTS}/{step}-{work}"
    if order.plan:
        workers = order.plan.shards
    else:
        datasets = [key for role, keys in order.inputs.items() if kind.roles[role].shape == "dataset" for key in keys]
        workers = kind.workers(order.spec, sum(stored_frames(root, key) for key in datasets))
    order = replace(order, output=output, contents=contents)
    return Admitted(order, f"{step}-{digest_of([work, output])[:12]}", work, min(workers, MAX_WORKERS))


def _check_output(output: str, inputs: list[str]) -> None:
    if output.partition("/")[0].casefold() == UPLOADS or output == OUTPUTS:
        raise ForbiddenError(f"output: {output} is the server's to fill; name another place")
    for key in inputs:
        if f"{output}/".startswith(f"{key}/"):
            raise InputError(f"output: {output} would replace its own input, or lie in it; choose another")
