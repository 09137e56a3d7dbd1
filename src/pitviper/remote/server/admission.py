"""Checking a request before anything is written, without reading its data."""

import time
from collections.abc import Iterable
from dataclasses import replace

from pitviper.errors import ForbiddenError, InputError
from pitviper.remote.protocol import locations
from pitviper.remote.protocol.locations import OUTPUTS, UPLOADS, InputFiles, fetch_root, key_of
from pitviper.remote.protocol.request import JobRequest
from pitviper.remote.records import OperationRecord
from pitviper.steps.kinds import kind_of
from pitviper.store import Store
from pitviper.store.manifest import digest_of

#: A worker fetches its inputs once and then takes every Nth shard, so a large job spends little on fetching.
MAX_WORKERS = 256


def admit(root: Store, request: JobRequest) -> tuple[JobRequest, OperationRecord]:
    """The request with keys in place of locations, and the record of its first attempt."""
    spec = request.spec
    keys = {given: key_of(root, given, role) for role, listed in request.inputs.items() for given in listed}
    locations.refuse_paths(spec.model_dump(mode="json", exclude_unset=True), "spec")
    output = key_of(root, request.output, "output") if request.output else ""
    _check_output(output, keys.values())

    contents = {key: InputFiles.at(root, key).content for key in dict.fromkeys(map(fetch_root, keys.values()))}
    inputs = {role: [keys[given] for given in listed] for role, listed in request.inputs.items()}
    details = {key: request.details_of(given) for given, key in keys.items() if given in request.input_details}
    request = replace(request, inputs=inputs, input_details=details, contents=contents)
    # Reports and frames bear their inputs' names.
    digest = request.digest({key: [contents[fetch_root(key)], key.rpartition("/")[2]] for key in keys.values()})
    output = output or f"{OUTPUTS}/{spec.step}-{digest}"
    record = OperationRecord(
        id=f"{spec.step}-{digest_of([digest, output])[:12]}",
        step=spec.step,
        request_digest=digest,
        output=output,
        manifest=spec.manifest,
        workers=min(_likely_shards(root, request), MAX_WORKERS),
        attempt=1,
        created_s=time.time(),
        parent=request.parent,
    )
    return replace(request, output=output), record


def _likely_shards(root: Store, request: JobRequest) -> int:
    kind = kind_of(request.spec)
    datasets = [key for role, keys in request.inputs.items() if kind.roles[role].type == "dataset" for key in keys]
    frames = sum(request.details_of(key).frames or locations.stored_frames(root, key) for key in datasets)
    return kind.workers(request.spec, frames)


def _check_output(output: str, inputs: Iterable[str]) -> None:
    if output.partition("/")[0].casefold() == UPLOADS or output == OUTPUTS:
        raise ForbiddenError(f"output: {output} is the server's to fill; name another place")
    for key in inputs:
        if f"{output}/".startswith(f"{key}/"):
            raise InputError(f"output: {output} would replace its own input, or lie in it; choose another")
