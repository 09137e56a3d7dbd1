"""Flags that many commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from pitviper.errors import InputError


def local_path(text: str) -> Path:
    # Path() would quietly turn s3://bucket into a folder named "s3:".
    if "://" in str(text):
        raise InputError(f"--out: {text} is not a local path; give a folder on this machine")
    return Path(text)


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON on stdout.")]
Out = Annotated[Path, typer.Option("--out", help="Where to write the result.", parser=local_path, metavar="PATH")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what other settings or inputs made there.")]
Seed = Annotated[int | None, typer.Option("--seed", help="The same seed gives the same result. Default: 0.")]
Workers = Annotated[int | None, typer.Option("--workers", help="Cores to use. Default: all.")]


def parse_size(text: str | None) -> dict[str, int]:
    """`640x512` as a spec's `width` and `height`."""
    if text is None:
        return {}
    if not (match := re.fullmatch(r"(\d{1,6})[xX](\d{1,6})", text)):
        raise InputError(f"--size: expected WIDTHxHEIGHT, such as 640x512 (got {text!r})")
    return {"width": int(match[1]), "height": int(match[2])}
