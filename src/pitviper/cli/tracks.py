"""`pitviper find-tracks` and `pitviper train-classifier`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from pitviper.cli.flags import MODEL_HELP, JobOut, Json, MinScore, Overwrite, Seed, Server, Workers
from pitviper.cli.output import show, table
from pitviper.cli.reading import reads_data
from pitviper.cli.running import Runner
from pitviper.model import SHIPPED
from pitviper.specs.classifier import ClassifierTraining
from pitviper.specs.data import ReadOptions
from pitviper.specs.tracks import FindTracksSpec
from pitviper.tracklets import TRACK_CLASSES

app = typer.Typer()

Model = Annotated[str, typer.Option("--model", help=MODEL_HELP, metavar="MODEL")]
Settings = Annotated[Path | None, typer.Option(metavar="YAML", help="Further settings; flags win.")]


@app.command()
@reads_data
def find_tracks(
    dataset: Annotated[Path, typer.Argument(help="Videos with boxes, or sorted into drone/, bird/, empty/ and so on.")],
    out: JobOut,
    reading: ReadOptions,
    model: Model = SHIPPED,
    min_score: MinScore = None,
    most_frames: Annotated[int | None, typer.Option(help="Track stretches up to this. Default: 200,000.")] = None,
    settings: Settings = None,
    workers: Workers = None,
    server: Server = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Track real recordings, and keep each track with its label, for train-classifier."""
    spec = FindTracksSpec.from_yaml(settings) if settings else FindTracksSpec()
    spec = spec.with_flags(min_score=min_score, most_frames=most_frames)
    manifest = Runner(server, workers, overwrite).run(spec, out, reading, dataset=dataset, model=model).manifest
    counts = Counter(_in_words(row["labels"]) for row in manifest["tracks"])
    show(
        {"tracks": out, "labels": counts, "alarms": manifest["alarms"], "notes": manifest["notes"]},
        as_json,
        table(["Label", "Tracks"], [[label, f"{count:,}"] for label, count in counts.most_common()]),
        "",
        f"{out}: {counts.total():,} tracks from {len(manifest['recordings']):,} recordings.",
        *(f"Note: {note}." for note in manifest["notes"]),
    )


def _in_words(labels: list[str]) -> str:
    return "unknown" if len(labels) == len(TRACK_CLASSES) else " or ".join(labels)


@app.command()
def train_classifier(
    tracks: Annotated[list[str], typer.Argument(metavar="TRACKS...", help="Track sets, real or rendered.")],
    out: JobOut,
    model: Model = SHIPPED,
    replay: Annotated[
        list[str] | None, typer.Option(metavar="TRACKS", help="Mix in these, usually rendered, at a fixed share.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="The length of training in batches.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="The peak rate.")] = None,
    settings: Settings = None,
    seed: Seed = None,
    workers: Workers = None,
    server: Server = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a model's track classifier further. Its detector stays as it is."""
    spec = ClassifierTraining.from_yaml(settings) if settings else ClassifierTraining()
    spec = spec.with_flags(steps=steps, learning_rate=learning_rate, seed=seed)
    manifest = Runner(server, workers, overwrite).run(spec, out, tracks=tracks, replay=replay, model=model).manifest
    stage = manifest["classifier"]["lineage"][-1]
    show(
        {"model": out, "classifier": manifest["classifier"]},
        as_json,
        f"{out}: its classifier has learnt from {stage['real_tracks']:,} real tracks of "
        f"{stage['real_recordings']:,} recordings, and {stage['synthetic_tracks']:,} rendered ones.",
        f"Score it on footage that it has not seen: pitviper evaluate DATASET --track --model {out}",
    )
