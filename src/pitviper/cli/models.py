"""`pitviper models`."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from pitviper.cli import flags
from pitviper.cli.output import TerminalProgress, one_line, show
from pitviper.cli.reading import open_and_report, reads_data
from pitviper.errors import InputError
from pitviper.history.database import default_state_folder, is_state_folder
from pitviper.model import SHIPPED, SHIPPED_MODEL, model_folder
from pitviper.model.hub import model_files, pull_model
from pitviper.registry import Registry
from pitviper.registry.promotion import MAX_LOSS, Validation
from pitviper.registry.second_opinion import second_opinion
from pitviper.registry.version import TensorRtPlan, Version
from pitviper.specs.backgrounds import FLORENCE, FLUX
from pitviper.specs.data import ReadOptions
from pitviper.store.fetching import local_copy

app = typer.Typer(name="models", help="Fetch pretrained models, and choose the one to serve.", no_args_is_help=True)

RegistryLocation = Annotated[
    str | None,
    typer.Option(
        "--registry", help="The folder or s3:// location of promoted models.", envvar="PITVIPER_REGISTRY", metavar="DIR"
    ),
]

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
    for name in dict.fromkeys(_SHORT_NAMES.get(given, given) for given in names):
        folder = pull_model(name, out and out / name.replace("/", "--"), TerminalProgress().say)
        size = sum(path.stat().st_size for path in model_files(folder))
        pulled.append({"name": name, "folder": str(folder), "bytes": size})
    show({"models": pulled}, as_json, *(f"{model['name']}: {model['folder']}" for model in pulled))


@app.command()
@reads_data
def promote(
    model: Annotated[str, typer.Argument(help=flags.MODEL_HELP)],
    reading: ReadOptions,
    registry: RegistryLocation = None,
    engine: Annotated[
        str | None, typer.Option(help="This model's TensorRT export, for Triton to run.", metavar="EXPORT")
    ] = None,
    data: Annotated[
        str | None,
        typer.Option(help="Judge it on these labelled frames. Default: rendered ones.", metavar="DATASET"),
    ] = None,
    max_loss: Annotated[float, typer.Option(help="The mAP@50 that it may lose there.", min=0, max=1)] = MAX_LOSS,
    state: Annotated[
        Path | None,
        typer.Option(
            help="Show what it would have done with the alarms reviewed here. Default: serve's.", metavar="DIR"
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show that, and promote nothing.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Check a model, and have every service that follows the registry take it up."""
    if data and is_state_folder(Path(data)):
        state, data = Path(data), None
    usual_state = Path(os.environ.get("PITVIPER_STATE") or default_state_folder())
    if state is None and (dry_run or is_state_folder(usual_state)):
        state = usual_state
    models, folder = None if dry_run else _open(registry), model_folder(model)
    opinion = second_opinion(folder, state, TerminalProgress()) if state else None
    reviewed = {"reviewed": opinion.to_json()} if opinion else {}
    if opinion and not as_json:
        show(None, False, f"by the verdicts in {state}:", *(f"  {one_line(line)}" for line in opinion.describe()))
    if models is None:
        show(reviewed, as_json)
        return
    plan = TensorRtPlan.read(local_copy(engine), folder) if engine else None
    validation = Validation(open_and_report(local_copy(data), reading), max_loss) if data else None
    _show_versions(models, models.promote(folder, plan, validation, TerminalProgress()), as_json, **reviewed)


@app.command()
def rollback(
    registry: RegistryLocation = None,
    to: Annotated[
        str | None, typer.Option(help="An earlier model, or `shipped`. Default: the last.", metavar="NAME")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Return to the model that served before."""
    models = _open(registry)
    if to == SHIPPED:
        # It served from the package, and not from the registry. Reading first refuses a mistyped location.
        models.versions()
        _show_versions(models, models.promote(SHIPPED_MODEL), as_json)
        return
    with tempfile.TemporaryDirectory() as scratch:
        _show_versions(models, models.roll_back(Path(scratch), to), as_json)


@app.command("list")
def list_models(registry: RegistryLocation = None, as_json: flags.Json = False) -> None:
    """Show the promoted model, and those that rollback can return to."""
    models = _open(registry)
    _show_versions(models, models.versions(), as_json)


@app.command()
def init(registry: RegistryLocation = None, as_json: flags.Json = False) -> None:
    """Make an empty registry, on which `serve` and Triton can start."""
    models = _open(registry)
    models.create()
    _show_versions(models, models.versions(), as_json)


def _open(location: str | None) -> Registry:
    if not location:
        raise InputError("--registry is needed: the folder or s3:// location that `pitviper serve --registry` follows")
    return Registry(location)


def _show_versions(models: Registry, versions: tuple[Version, ...], as_json: bool, **more: object) -> None:
    names = [version.name for version in versions]
    result = {"registry": models.location, "model": next(iter(names), None), "earlier": names[1:], **more}
    lines = [f"{'earlier' if place else 'promoted'}: {name}" for place, name in enumerate(names)]
    show(result, as_json, *(lines or [f"{models.location}: no model has been promoted"]))
