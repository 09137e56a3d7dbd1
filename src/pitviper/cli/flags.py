"""Flags that many commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from pitviper.errors import InputError
from pitviper.model import refuse_shipped
from pitviper.rpc.access import SERVER_VARIABLE
from pitviper.store import Location


def local_path(text: str) -> Path:
    # Path() would quietly turn s3://bucket into a folder named "s3:".
    if "://" in str(text):
        raise InputError(f"--out: {text} is not a local path; give a folder on this machine")
    refuse_shipped(Path(text))
    return Path(text)


def job_output(text: str) -> str:
    location = Location.parse(text)
    if location.scheme not in ("", "s3"):
        raise InputError(f"--out: {text} is not a local path or an s3:// location; give one of these")
    return str(location if location.is_remote else local_path(text))


#: A model is taken as text, since Path() would turn a mistyped ./shipped into the word.
MODEL_HELP = "A model's folder or s3:// location, or `shipped`."

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON on stdout.")]
Out = Annotated[Path, typer.Option("--out", help="Where to write the result.", parser=local_path, metavar="PATH")]
JobOut = Annotated[
    str, typer.Option("--out", help="A folder or an s3:// location for the result.", parser=job_output, metavar="PLACE")
]
Server = Annotated[
    str | None,
    typer.Option("--server", envvar=SERVER_VARIABLE, help="Run on this `pitviper api` server.", metavar="HOST:PORT"),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what other settings or inputs made there.")]
MinScore = Annotated[float | None, typer.Option("--min-score", help="From 0 to 1. Default: the model's threshold.")]
Seed = Annotated[int | None, typer.Option("--seed", help="The same seed gives the same result. Default: 0.")]
Workers = Annotated[int | None, typer.Option("--workers", help="Cores to use. Default: all.")]


def parse_size(text: str | None) -> dict[str, int]:
    """`640x512` as a spec's `width` and `height`."""
    if text is None:
        return {}
    if not (match := re.fullmatch(r"(\d{1,6})[xX](\d{1,6})", text)):
        raise InputError(f"--size: expected WIDTHxHEIGHT, such as 640x512 (got {text!r})")
    return {"width": int(match[1]), "height": int(match[2])}
