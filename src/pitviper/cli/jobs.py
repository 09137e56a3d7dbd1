"""`pitviper jobs`: a server's jobs, and the files that go to and from it."""

import json
import re
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitviper.cli.flags import Json, Out, Overwrite
from pitviper.cli.output import TerminalProgress, printable, show, table
from pitviper.cli.reading import reads_data
from pitviper.errors import ConflictError, InputError, NotFoundError
from pitviper.model import resolve_model
from pitviper.remote.protocol.status import STATES, Status
from pitviper.rpc.access import DEFAULT_SERVER, SERVER_VARIABLE
from pitviper.specs.data import ReadOptions
from pitviper.store.manifest import is_output

if TYPE_CHECKING:
    from pitviper.remote.client import Client

app = typer.Typer(name="jobs", help="List, watch and cancel a server's jobs; move their files.", no_args_is_help=True)

Address = Annotated[str, typer.Option("--server", envvar=SERVER_VARIABLE, help="The server.", metavar="HOST:PORT")]
Id = Annotated[str, typer.Argument(metavar="JOB", help="A job's id, as `jobs list` shows it.")]

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@app.command("list")
def list_(
    state: Annotated[str | None, typer.Option(help=f"Only these: {', '.join(STATES)}.", metavar="NAME")] = None,
    step: Annotated[str | None, typer.Option(help="Only these, such as render or train.", metavar="NAME")] = None,
    server: Address = DEFAULT_SERVER,
    as_json: Json = False,
) -> None:
    """Show jobs, the latest first."""
    jobs = _client(server).list(state=state, step=step)
    rows = [[job.id, job.state, _share(job), _clock((job.ended_s or time.time()) - job.created_s)] for job in jobs]
    notes = [f"{job.id}: {job.error or job.reason}" for job in jobs if job.state in ("failed", "unschedulable")]
    shown = table(["job", "state", "done", "time"], rows) if jobs else "No jobs."
    show({"jobs": [asdict(job) for job in jobs]}, as_json, shown, *notes)


@app.command()
def watch(id: Id, server: Address = DEFAULT_SERVER, as_json: Json = False) -> None:
    """Follow a job to its end. The exit code is the job's."""
    job = _client(server).wait(id)
    show(asdict(job), as_json, f"{job.id}: succeeded, in {job.output}")


@app.command()
def logs(
    id: Id,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the job ends.")] = False,
    server: Address = DEFAULT_SERVER,
    as_json: Json = False,
) -> None:
    """Print what a job's workers printed, also after they are gone."""
    for line in _client(server).logs(id, follow):
        text = f"{datetime.fromtimestamp(line.time_s):%F %T} [{line.attempt}.{line.worker}] {printable(line.text)}"
        print(json.dumps(asdict(line)) if as_json else text, flush=True)


@app.command()
def cancel(id: Id, server: Address = DEFAULT_SERVER, as_json: Json = False) -> None:
    """End a job's workers, and an experiment's steps. Repeating its command resumes it."""
    job = _client(server).cancel(id)
    show(asdict(job), as_json, f"{job.id}: {job.state}")


@app.command()
def prune(
    older_than: Annotated[str, typer.Option(help="Such as 30m, 12h or 7d; 0s for all.", metavar="AGE")] = "7d",
    server: Address = DEFAULT_SERVER,
    as_json: Json = False,
) -> None:
    """Forget jobs that ended long ago, and their logs. Outputs and checkpoints stay."""
    if not (match := re.fullmatch(r"([0-9]{1,9})([smhd])", older_than)):
        raise InputError(f"--older-than: expected a number and s, m, h or d, such as 7d (got {older_than!r})")
    client, before_s, pruned = _client(server), time.time() - int(match[1]) * _SECONDS[match[2]], []
    for job in client.list():
        if job.ended_s is not None and job.ended_s <= before_s:
            # Somebody may have resumed or pruned it since.
            with suppress(ConflictError, NotFoundError):
                client.delete(job.id)
                pruned.append(job.id)
    show({"pruned": pruned}, as_json, f"Jobs forgotten: {len(pruned):,}. Their outputs stay.")


@app.command()
def download(
    id: Annotated[str, typer.Argument(metavar="JOB", help="A finished job's id, or its output's location.")],
    out: Out,
    server: Address = DEFAULT_SERVER,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Copy a job's output to this machine."""
    files = len(_client(server).download(id, out, overwrite=overwrite)["files"]) + 1
    show({"out": str(out), "files": files}, as_json, f"{files:,} files in {out}")


@app.command()
@reads_data
def upload(
    place: Annotated[str, typer.Argument(metavar="DATASET|MODEL")],
    reading: ReadOptions,
    server: Address = DEFAULT_SERVER,
    as_json: Json = False,
) -> None:
    """Copy a dataset or a model to the server, for other gRPC clients. Job commands do this by themselves."""
    path = Path(resolve_model(place))
    location = _client(server).uploads.location(path, "model" if is_output(path, "model.json") else "dataset", reading)
    show({"location": location}, as_json, location)


def _client(server: str) -> "Client":
    from pitviper.remote.client import Client

    return Client(server, progress=TerminalProgress())


def _share(job: Status) -> str:
    return f"{job.units_done / job.units_total:.0%}" if job.units_total else ""


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=max(round(seconds), 0)))
