"""`pitviper models`."""

from pathlib import Path
from typing import Annotated

import typer

from pitviper.cli import flags
from pitviper.cli.output import TerminalProgress, show
from pitviper.hub import model_files, pull_model
from pitviper.specs.backgrounds import FLORENCE, FLUX

app = typer.Typer(name="models", help="Fetch pretrained models.", no_args_is_help=True)

_SHORT_NAMES = {
    "florence": FLORENCE,
    "flux": FLUX,
    "dinov2": "facebook/dinov2-small",
    "dinov2-large": "facebook/dinov2-with-registers-large",
}


@app.command()
def pull(
    names: Annotated[list[str], typer.Argument(help=f"{', '.join(_SHORT_NAMES)}, or a name on the Hugging Face Hub.")],
    out: Annotated[
        Path | None,
        typer.Option(help="Put each in a folder of its own here. Default: the hub's cache.", parser=flags.local_path),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Fetch models ahead, for a site without a network."""
    pulled = []
    for name in dict.fromkeys(_SHORT_NAMES.get(each, each) for each in names):
        folder = pull_model(name, out and out / name.replace("/", "--"), TerminalProgress().say)
        size = sum(path.stat().st_size for path in model_files(folder))
        pulled.append({"name": name, "folder": str(folder), "bytes": size})
    show({"models": pulled}, as_json, *(f"{each['name']}: {each['folder']}" for each in pulled))
