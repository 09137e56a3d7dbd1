"""`pitviper train`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pitviper.cli.flags import Json, Out, Overwrite, Seed, Workers
from pitviper.cli.output import TerminalProgress, show
from pitviper.cli.reading import open_and_report, reads_data
from pitviper.jobs import LocalLauncher, submit
from pitviper.model import load_model
from pitviper.specs.data import ReadOptions
from pitviper.specs.train import DEVICE_VARIABLE, TrainSpec
from pitviper.steps.train import train_job

app = typer.Typer()


@app.command()
@reads_data
def train(
    datasets: Annotated[list[Path], typer.Argument(metavar="DATASET...", help="Labelled frames to train on.")],
    out: Out,
    reading: ReadOptions,
    family: Annotated[str | None, typer.Option(help="The kind of detector. Default: pitnet.")] = None,
    init: Annotated[Path | None, typer.Option(metavar="MODEL", help="Fine-tune this model.")] = None,
    replay: Annotated[
        list[Path] | None,
        typer.Option(metavar="DATASET", help="Mix in these frames, usually those that --init was trained on."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the data. Default: set by its size.")] = None,
    steps: Annotated[int | None, typer.Option(help="The length of training in batches, in place of --epochs.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Crops of 64 px in a batch.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="The peak rate.")] = None,
    settings: Annotated[Path | None, typer.Option(metavar="YAML", help="Further settings; flags win.")] = None,
    device: Annotated[
        str | None, typer.Option(help="auto, cpu, cuda or cuda:N. Default: a GPU if there is one.")
    ] = None,
    seed: Seed = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a detector, or fine-tune one."""
    spec = TrainSpec.from_yaml(settings) if settings else TrainSpec()
    if epochs is not None or steps is not None:
        spec = spec.changed("options", {"epochs": epochs, "steps": steps})
    spec = spec.with_flags(family=family, seed=seed, batch_size=batch_size, learning_rate=learning_rate)
    if device is not None:
        os.environ[DEVICE_VARIABLE] = device
    launcher = LocalLauncher(workers)
    own, replayed = ([open_and_report(path, reading) for path in paths] for paths in (datasets, replay or []))
    submit(train_job(spec, own, out, init, replayed), launcher, TerminalProgress(), overwrite=overwrite)
    card = load_model(out)
    show(
        {"model": str(out), **card.model_dump(mode="json")},
        as_json,
        f"{out}: {card.family} with {card.parameters:,} parameters, for {', '.join(card.classes)}",
        f"Final loss {card.loss_history[-1].loss:.3f}; default threshold {card.threshold:g}.",
        f"Score it on frames that it has not seen: pitviper evaluate DATASET --model {out}",
    )
