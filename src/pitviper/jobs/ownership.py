"""Who may write an output that workers on many machines share. A file in it takes the place of a local lock."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pitviper.errors import ConflictError, InputError, PitviperError
from pitviper.manifest import WORK_FOLDER, lists_files
from pitviper.specs.base import JobSpec, Spec
from pitviper.store import Files, Store, json_bytes

OWNER_KEY = f"{WORK_FOLDER}/owner.json"
#: The manifest of an output that is being replaced: it names the files that still have to go.
_REPLACED_KEY = f"{WORK_FOLDER}/replaced.json"
_CLAIMS = f"{WORK_FOLDER}/claims/"
MAX_MANIFEST_BYTES = 64 * 2**20


class Owner(Spec):
    #: What is being made. Whoever asks for the same resumes it.
    work: str
    #: Differs from attempt to attempt, so that the workers of an earlier one can tell that they must stop.
    attempt: str
    #: The server's name for it; empty where there is no server.
    operation: str = ""


def require_owner(output: Files, attempt: str) -> None:
    if (output.find_json(OWNER_KEY) or {}).get("attempt") != attempt:
        raise PitviperError(f"{output.location}: has been finished or taken over by another command")


def stored_manifest(output: Files, name: str) -> dict[str, Any] | None:
    """None unless Pitviper wrote a manifest of this name there."""
    with suppress(InputError, KeyError, TypeError):
        if 0 < (output.size(name) or 0) <= MAX_MANIFEST_BYTES and lists_files(manifest := output.find_json(name)):
            return manifest if manifest["format"] == "pitviper" and manifest["job"]["id"] else None
    return None


def finished_manifest(output: Files, name: str, job_id: str | None) -> dict[str, Any] | None:
    """The manifest of this job's output, if that is there and whole."""
    manifest = stored_manifest(output, name)
    if manifest is None or manifest["job"]["id"] != job_id:
        return None
    sizes = {entry.key: entry.bytes for entry in output.entries()}
    return manifest if all(sizes.get(key) == file["bytes"] for key, file in manifest["files"].items()) else None


def take_output(
    output: Store,
    spec: JobSpec,
    owner: Owner,
    job_id: str | None,
    *,
    overwrite: bool,
    is_running: Callable[[str], bool] = lambda operation: False,
) -> None:
    """Make `owner` the one who writes here, or refuse. Files that the user added stay.

    Being killed between any two lines leaves an unfinished output, whose files are all still listed.
    """
    # In this order, the files of a job that starts or ends meanwhile are never taken for a stranger's.
    has_files = next(output.entries(), None) is not None
    held, manifest = output.find_json(OWNER_KEY), stored_manifest(output, spec.manifest)
    ours = held is not None and held["work"] == owner.work
    if held and not ours and held["operation"] and is_running(held["operation"]):
        raise ConflictError(f"{output.location}: the job {held['operation']} is writing here; wait for it or cancel it")
    if has_files and not (held or manifest or output.exists(_REPLACED_KEY)):
        raise ConflictError(
            f"{output.location}: holds files that are not a Pitviper {spec.kind}; choose an empty or new folder"
        )
    if ours:
        # With this owner, a manifest is this job's own, and the workers mend what is damaged.
        output.write_json(OWNER_KEY, owner.model_dump())
        return
    work = sorted(entry.key for entry in output.entries(f"{WORK_FOLDER}/") if entry.key != OWNER_KEY)
    # A job that was refused and has nothing to resume must not block its corrected version.
    if not overwrite and (manifest["job"]["id"] != job_id if manifest else held and work):
        raise ConflictError(
            f"{output.location}: holds the output of other settings or inputs; choose another --out, or add --overwrite"
        )
    if manifest:
        output.write_json(_REPLACED_KEY, manifest)
        output.delete(spec.manifest)
    if held or manifest or output.exists(_REPLACED_KEY):
        claimed = [key.removeprefix(_CLAIMS) for key in work if key.startswith(_CLAIMS)]
        output.delete_all([*(output.find_json(_REPLACED_KEY) or {"files": ()})["files"], *claimed])
        output.delete_all([*work, _REPLACED_KEY, *([OWNER_KEY] if held else [])])
    if not output.create(OWNER_KEY, json_bytes(owner.model_dump())):
        winner = output.find_json(OWNER_KEY)
        if winner and winner["work"] != owner.work:
            raise ConflictError(f"{output.location}: another job has just begun to write here; choose another --out")


def close_output(output: Store) -> None:
    """Remove the receipts and checkpoints of a finished output."""
    output.under(WORK_FOLDER).clear()
