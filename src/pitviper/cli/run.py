"""`pitviper run`"""

from pathlib import Path
from typing import Annotated

import typer

from pitviper.cli.flags import Json, Out, Overwrite, Seed, Workers
from pitviper.cli.output import TerminalProgress, show, table
from pitviper.cli.reading import reads_data
from pitviper.scoring.wording import figure
from pitviper.specs.data import ReadOptions
from pitviper.specs.experiment import ExperimentSpec

app = typer.Typer()


@app.command()
@reads_data
def run(
    out: Out,
    reading: ReadOptions,
    experiment: Annotated[Path | None, typer.Argument(help="A YAML file of settings. Flags hold over it.")] = None,
    real: Annotated[
        str | None, typer.Option(help="Labelled frames from your camera. Default: synthetic only.", metavar="DATASET")
    ] = None,
    val: Annotated[
        str | None, typer.Option(help="Frames that only report. Default: some sequences of --real.", metavar="DATASET")
    ] = None,
    budget: Annotated[int | None, typer.Option(help="Real drone frames to train on. Default: 100.")] = None,
    seed: Seed = None,
    quick: Annotated[bool | None, typer.Option("--quick", help="A small run of a few minutes.")] = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Render, train and score: a detector, and a report on whether synthetic data helped."""
    flags = {"real": real, "val": val, "budget": budget, "seed": seed, "quick": quick}
    spec = ExperimentSpec.given(experiment, **flags, reading=reading.model_dump(exclude_unset=True))
    from pitviper.experiment.driver import run_experiment

    results = run_experiment(spec, out, TerminalProgress(), workers=workers, overwrite=overwrite)
    rows = [
        [
            name,
            *(figure(each[frames][key]) for frames in ("drone_frames", "all_frames") for key in ("map50", "map50_95")),
        ]
        for name, each in results["protocols"].items()
    ]
    show(
        results,
        as_json,
        table(["Protocol", "Drone frames\nmAP@50", "\nmAP@50:95", "All frames\nmAP@50", "\nmAP@50:95"], rows),
        "",
        " ".join(results["verdict"]),
        *(f"Note: {note}." for note in results["notes"]),
        "",
        f"Report: {out / 'report.html'}",
        f"Model:  {out / 'model'} ({results['recommended']})",
    )
