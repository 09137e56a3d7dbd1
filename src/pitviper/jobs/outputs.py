"""The rules for claiming, resuming and replacing an output. They are the same for a folder, a bucket and a server.

- The same job's output is reused if it is whole, resumed if it is unfinished, and mended if files are missing.
- Another job's output, and one with a file that the user changed, is replaced only with `overwrite`.
- Nothing replaces a user's own folder, the job's own input, or an output that is being written.

A refusal changes nothing. Files that the user added stay, and so do a model's edited threshold and class names when it
is mended. Changes are found by SHA-256. A killed command can be repeated at once; from another machine, the repeat
first waits up to 30 s for the bucket's lease.

A server reads no data until its workers start. So it leaves an earlier job's output in place until a worker has checked
the data, and needs `--overwrite` even to find that an output made without it is the same job's.
"""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenacity import Retrying, retry_if_exception_type, wait_random_exponential

from pitviper.errors import ConflictError, InputError, PitviperError
from pitviper.model import refuse_shipped
from pitviper.specs.base import JobSpec
from pitviper.store import WORK_FOLDER, Files, FolderStore, Location, Store, json_bytes
from pitviper.store.lease import LEASE_KEY, lease, refuse_leased
from pitviper.store.manifest import EDITABLE_FIELDS, altered_files, holds_files, is_output, stored_manifest
from pitviper.store.overlap import enclosing_stores, lies_in

Manifest = dict[str, Any]

#: In a server's store: its records, among them `active/OPERATION` for each job that has not ended.
STATE_FOLDER = ".pitviper"
#: Tells the workers on this machine what to do.
JOB_KEY = f"{WORK_FOLDER}/job.json"
_OWNER_KEY = f"{WORK_FOLDER}/owner.json"
#: The manifest of an output that is being replaced: it names the files that still have to go.
_REPLACED_KEY = f"{WORK_FOLDER}/replaced.json"
_CLAIMS = f"{WORK_FOLDER}/claims/"
#: Between a worker's tries for the lease. Hundreds of workers must be able to spread theirs out.
_LONGEST_PAUSE_S = 30


@dataclass(frozen=True)
class Claim:
    """What somebody wants to make at an output."""

    spec_type: type[JobSpec]
    job_id: str
    inputs: Sequence[Location] = ()
    overwrite: bool = False
    #: On a server: the operation, and its request's digest, which stands for the job until a worker has planned that.
    operation: str = ""
    request_digest: str = ""


def check_output(output: Store, claim: Claim) -> Manifest | None:
    """The manifest if the job is done, or None if it may run. Otherwise raises the reason. Changes nothing."""
    found = _Found(output, claim)
    if found.is_done:
        return found.manifest
    refuse_leased(output)
    found.refuse_harm()
    return None


def claim_output(output: Store, claim: Claim, attempt: str, *, is_checked: bool = True) -> bool:
    """Make `attempt` the only writer, and remove what an earlier job wrote. Files that the user added stay.

    False if another command has done the job since it was checked. If the job's data has not been checked yet, another
    job's finished output is only reserved, for `claim_reserved`.
    Being killed between any two lines leaves the earlier output whole, or unfinished with all its files still listed.
    """
    found = _Found(output, claim)
    if found.is_done:
        return False
    found.refuse_harm()
    owner = {"work": claim.request_digest or claim.job_id, "attempt": attempt, "operation": claim.operation}
    if isinstance(output, FolderStore) and not claim.operation:
        output.discard_partial_files()
    if not found.continues and (found.owner or found.manifest is not None):
        replaced = found.earlier_files()
        output.write_json(_OWNER_KEY, owner | {"work": ""})
        if not is_checked and found.manifest and found.manifest["job"]["id"] != claim.job_id:
            return True
        if found.manifest:
            output.write_json(_REPLACED_KEY, {"files": sorted(replaced)})
        output.delete(claim.spec_type.manifest)
        output.delete_all(replaced)
        output.delete_all([JOB_KEY, *_work_keys(output)])
    if found.owner or found.manifest is not None or not claim.operation:
        output.write_json(_OWNER_KEY, owner)
    # Servers hold no lease, so two that find the output empty must be told apart.
    elif not output.create(_OWNER_KEY, json_bytes(owner)) and _owner(output).get("work") != owner["work"]:
        raise ConflictError(f"{output.location}: another job has just begun to write here; choose another --out")
    return True


def claim_reserved(output: Store, claim: Claim, attempt: str) -> None:
    """Each of an attempt's workers calls this once it has checked the data. The first removes the earlier output."""

    def is_reserved() -> bool:
        return _owner(output) == {"work": "", "attempt": attempt, "operation": claim.operation}

    with ExitStack() as stack:
        pause = wait_random_exponential(0.05, _LONGEST_PAUSE_S)
        for trial in Retrying(retry=retry_if_exception_type(ConflictError), wait=pause):
            with trial:
                if is_reserved():
                    stack.enter_context(lease(output))
        if is_reserved():
            claim_output(output, claim, attempt)


def job_at(output: Files, name: str) -> dict[str, Any]:
    """The record of the job that has finished this output, or only the `id` of one that has begun it."""
    manifest = stored_manifest(output, name)
    return manifest["job"] if manifest else {"id": _owner(output).get("work", "")}


def require_owner(output: Files, attempt: str) -> None:
    if _owner(output).get("attempt") != attempt:
        raise PitviperError(f"{output.location}: has been finished or taken over by another command")


def claim_file(output: Store, key: str) -> None:
    """Note that a file is the job's and not the user's, so that a job that replaces this one removes it."""
    output.mark(_CLAIMS + key)


def write_manifest(output: Store, name: str, manifest: Manifest) -> None:
    """Finish the output. If it was being mended, what the user edited in its manifest stays."""
    if earlier := stored_manifest(output, name):
        if earlier["files"] == manifest["files"]:
            return
        kept = (*EDITABLE_FIELDS, "classifier")
        manifest = manifest | {field: earlier[field] for field in kept if field in earlier}
    output.write_json(name, manifest)


def whole_manifest(output: Files, name: str, job_id: str) -> Manifest | None:
    """This job's manifest, if all its files are there at their sizes."""
    manifest = stored_manifest(output, name)
    is_whole = manifest and manifest["job"]["id"] == job_id and not any(altered_files(output, manifest["files"]))
    return manifest if is_whole else None


def close_output(output: Store, name: str, job_id: str) -> Manifest | None:
    """As `whole_manifest`. The receipts and checkpoints of a whole output are removed."""
    if manifest := whole_manifest(output, name, job_id):
        output.under(WORK_FOLDER).clear()
    return manifest


def release_unused(output: Store) -> None:
    """Leave no trace of a job that wrote nothing."""
    if not holds_files(output) and not _work_keys(output):
        output.under(WORK_FOLDER).clear()


class _Found:
    """What lies at an output, as it bears on one claim."""

    def __init__(self, output: Store, claim: Claim) -> None:
        self.output, self.claim = output, claim
        self.inner_inputs = _folders_within(output, claim.inputs)
        # In this order, the files of a job that starts or ends meanwhile are never taken for the user's.
        self.has_files = holds_files(output, [path.name for path in self.inner_inputs if is_output(path)])
        self.owner = _owner(output)
        self.manifest = manifest = stored_manifest(output, claim.spec_type.manifest)
        self.changed: list[str] = []
        self.is_done = False
        if manifest and manifest["job"]["id"] == claim.job_id:
            self.changed, missing = altered_files(output, manifest["files"], claim.spec_type.manifest)
            self.continues, self.is_done = not self.changed, not self.changed and not missing
        else:
            self.continues = manifest is None and self.owner.get("work") in {claim.job_id, claim.request_digest} - {""}

    def earlier_files(self) -> set[str]:
        replaced = self.output.find_json(_REPLACED_KEY) or {}
        claimed = (entry.key.removeprefix(_CLAIMS) for entry in self.output.entries(_CLAIMS))
        return {*(self.manifest or {}).get("files", ()), *replaced.get("files", ()), *claimed}

    def refuse_harm(self) -> None:
        output, claim, spec_type = self.output, self.claim, self.claim.spec_type
        if isinstance(output, FolderStore):
            refuse_shipped(output.root)
        operation = self.owner.get("operation", "")
        if operation not in ("", claim.operation) and _is_active(output, operation):
            raise ConflictError(f"{output.location}: the job {operation} is writing here; wait for it or cancel it")
        if self.manifest and not spec_type.describes(self.manifest["job"]):
            raise ConflictError(f"{output.location}: holds another kind of {spec_type.kind}; choose another --out")
        replaced = set() if self.continues else self.earlier_files()
        if self.manifest is not None and not self.continues:
            replaced.add(spec_type.manifest)
        # The job could write into a folder of the user's that lies in its output, over files that no manifest lists.
        if lies_in(output, replaced, claim.inputs) or not all(map(is_output, self.inner_inputs)):
            raise InputError(f"{output.location}: the output would replace its own input; choose another --out")
        if self.has_files and not self.owner and self.manifest is None:
            raise ConflictError(
                f"{output.location}: holds files that are not a Pitviper {spec_type.kind}; "
                "choose an empty or new folder"
            )
        # A job that has nothing to resume must not block its corrected version.
        if self.continues or claim.overwrite or (self.manifest is None and not _work_keys(output)):
            return
        what = "the output of other settings or inputs"
        if self.changed:
            more = f" and {len(self.changed) - 1:,} more" if self.changed[1:] else ""
            what = f"changes made since it was written ({self.changed[0]}{more}), which --overwrite would undo"
        elif self.manifest == {}:
            what = f"a damaged {spec_type.manifest}"
        raise ConflictError(f"{output.location}: holds {what}; choose another --out, or add --overwrite")


def _owner(output: Files) -> dict[str, str]:
    """Who writes an unfinished output: `work` says what, and `attempt` tells an earlier attempt's workers to stop."""
    if isinstance(output, FolderStore) and output.root.is_file():
        raise InputError(f"{output.location}: is a file; give a folder as --out")
    if owner := output.find_json(_OWNER_KEY):
        return owner
    # Unfinished folders of version 0.1.0 have only their job.
    job = output.find_json(JOB_KEY)
    return {"work": job["id"]} if job else {}


def _work_keys(output: Store) -> list[str]:
    """Receipts, checkpoints and lists of files."""
    keys = (entry.key for entry in output.entries(f"{WORK_FOLDER}/"))
    return [key for key in keys if not key.startswith((_OWNER_KEY, JOB_KEY, LEASE_KEY))]


def _is_active(output: Store, operation: str) -> bool:
    # Credentials may reach no higher than the server's own store.
    with suppress(InputError, PermissionError):
        return any(store.exists(f"{STATE_FOLDER}/active/{operation}") for store in enclosing_stores(output))
    return False


def _folders_within(output: Store, inputs: Sequence[Location]) -> list[Path]:
    if not isinstance(output, FolderStore):
        return []
    root = output.root.resolve()
    folders = (source.path.resolve() for source in inputs if not source.is_remote and source.path.is_dir())
    return [folder for folder in folders if root in folder.parents]
