"""`pitviper train`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from pitviper.cli.flags import JobOut, Json, Overwrite, Seed, Server, Workers
from pitviper.cli.output import show
from pitviper.cli.reading import reads_data
from pitviper.cli.running import Runner
from pitviper.errors import InputError
from pitviper.model import ModelCard, load_model, model_folder
from pitviper.specs.base import read_yaml
from pitviper.specs.data import ReadOptions
from pitviper.specs.families import FAMILIES
from pitviper.specs.train import DEVICE_VARIABLE, TrainSpec
from pitviper.store import is_remote

app = typer.Typer()


@app.command()
@reads_data
def train(
    datasets: Annotated[list[Path], typer.Argument(metavar="DATASET...", help="Labelled frames to train on.")],
    out: JobOut,
    reading: ReadOptions,
    family: Annotated[
        str | None, typer.Option(help=f"One of {', '.join(FAMILIES)}. Default: that of --init, or the first.")
    ] = None,
    size: Annotated[str | None, typer.Option(help="One of the family's sizes. Default: its smallest.")] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The family's COCO checkpoint. Default: download it.")
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start from random weights, not COCO's.")
    ] = False,
    input_px: Annotated[
        int | None,
        typer.Option(
            help="The side that frames are resized to. Default: one that keeps small targets. Not for pitnet."
        ),
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Fine-tune this model, or `shipped`, in its family and size.")
    ] = None,
    replay: Annotated[
        list[Path] | None,
        typer.Option(metavar="DATASET", help="Mix in these frames. Default with --init: built-in rendered ones."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the data. Default: the family's.")] = None,
    steps: Annotated[int | None, typer.Option(help="The length of training in batches, in place of --epochs.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Frames in a batch, or pitnet's crops of 64 px.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="The peak rate.")] = None,
    settings: Annotated[Path | None, typer.Option(metavar="YAML", help="Further settings; flags win.")] = None,
    device: Annotated[
        str | None,
        typer.Option(help="cpu, cuda:N, a list such as cuda:0,cuda:1, or cuda:all. Default: one GPU, if any."),
    ] = None,
    seed: Seed = None,
    workers: Workers = None,
    server: Server = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a detector, or fine-tune one."""
    given = {"family": family, "size": size, "input_px": input_px, "batch_size": batch_size, "seed": seed}
    flags: dict[str, Any] = {**given, "learning_rate": learning_rate}
    flags = {key: value for key, value in flags.items() if value is not None}
    # Of two settings that exclude each other, a flag for one replaces both.
    if epochs is not None or steps is not None:
        flags |= {"epochs": epochs, "steps": steps}
    if weights is not None or from_scratch:
        if init is not None:
            raise InputError("--init gives the first weights; leave out --weights and --from-scratch")
        flags |= {"weights": weights and str(weights), "from_scratch": from_scratch}
    # A server's bucket may be closed to this machine. The server reads the model's family itself.
    spec = _spec(settings, flags, None if init is None or (server and is_remote(init)) else init)
    if device is not None:
        if server:
            raise InputError("--device: a server decides its own; leave it out, or leave out --server")
        os.environ[DEVICE_VARIABLE] = device
    runner = Runner(server, workers, overwrite)
    manifest = runner.run(spec, out, reading, train=datasets, replay=replay, init=init).manifest
    card = ModelCard.parse({key: manifest[key] for key in ModelCard.model_fields if key in manifest}, out)
    name = f"{card.family} {card.network.get('size', '')}".strip()
    show(
        {"model": out, **card.model_dump(mode="json", exclude={"trained_on"})},
        as_json,
        f"{out}: {name} with {card.parameters:,} parameters, for {', '.join(card.classes)}",
        f"Final loss {card.loss_history[-1].loss:.3f}; default threshold {card.threshold:g}.",
        f"Score it on frames that it has not seen: pitviper evaluate DATASET --model {out}",
    )


def _spec(settings: Path | None, flags: dict[str, Any], init: str | None) -> TrainSpec:
    """Which settings are valid depends on the family, so the file, the flags and the model are put together first."""
    values = read_yaml(settings) if settings else {}
    if settings and isinstance(values.get("weights"), str) and not is_remote(values["weights"]):
        values["weights"] = str(settings.parent / Path(values["weights"]).expanduser())
    values |= flags
    if init is not None and values.get("family") is None:
        values["family"] = load_model(model_folder(init)).family
    return TrainSpec().changed(f"{settings} and options" if settings and flags else str(settings or "options"), values)
