"""`pitviper analyze` and `pitviper select`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import RenderableType

from pitviper.cli.flags import JobOut, Json, Overwrite, Seed, Server, Workers
from pitviper.cli.output import show, table
from pitviper.cli.reading import reads_data
from pitviper.cli.running import Runner
from pitviper.errors import InputError
from pitviper.specs.analyze import AnalyzeSpec, SelectSpec
from pitviper.specs.data import ReadOptions

app = typer.Typer()

Embedder = Annotated[
    str | None,
    typer.Option(
        help="A DINOv2 model on the Hugging Face Hub, or its folder. Default: large on a GPU, small on a CPU.",
        metavar="HUB_NAME",
    ),
]


@app.command()
@reads_data
def analyze(
    datasets: Annotated[list[Path], typer.Argument(help="What to compare with the reference.", metavar="DATASET...")],
    reference: Annotated[Path, typer.Option(help="Real frames to measure against.", metavar="DATASET")],
    out: JobOut,
    reading: ReadOptions,
    pixels_only: Annotated[bool, typer.Option("--pixels-only", help="No DINOv2: seconds, and no download.")] = False,
    embedder: Embedder = None,
    frame_sample: Annotated[int | None, typer.Option(help="Frames to embed of each set. Default on a CPU: 64.")] = None,
    crop_sample: Annotated[int | None, typer.Option(help="Crops to embed of each set. Default on a CPU: 500.")] = None,
    sweep_sample: Annotated[int | None, typer.Option(help="Crops in the size sweep. Default on a CPU: 100.")] = None,
    frame_px: Annotated[int | None, typer.Option(help="The side at which frames are embedded. Default: 644.")] = None,
    crop_px: Annotated[int | None, typer.Option(help="The side at which crops are embedded. Default: 56.")] = None,
    seed: Seed = None,
    workers: Workers = None,
    server: Server = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure how far datasets are from real frames, and write a report."""
    embedding = {
        "embedder": embedder,
        "frame_sample": frame_sample,
        "crop_sample": crop_sample,
        "sweep_sample": sweep_sample,
        "frame_px": frame_px,
        "crop_px": crop_px,
    }
    if pixels_only and (given := [name for name, value in embedding.items() if value is not None]):
        raise InputError(f"--{given[0].replace('_', '-')}: has no use with --pixels-only; leave one of them out")
    spec = AnalyzeSpec.from_flags(features=False if pixels_only else None, seed=seed, **embedding)
    analysis = (
        Runner(server, workers, overwrite).run(spec, out, reading, reference=reference, datasets=datasets).manifest
    )
    show(analysis, as_json, *_findings(analysis), f"Report: {out}/report.html")


@app.command()
@reads_data
def select(
    dataset: Annotated[Path, typer.Argument(help="Frames or video, with or without labels.")],
    out: JobOut,
    reading: ReadOptions,
    count: Annotated[int | None, typer.Option(help="Frames to choose. Default: 100.")] = None,
    model: Annotated[
        str | None, typer.Option("--model", help="Pre-label them with this model, or `shipped`.", metavar="MODEL")
    ] = None,
    min_score: Annotated[float | None, typer.Option(help="Of a pre-label. Default: the model's threshold.")] = None,
    method: Annotated[
        str | None, typer.Option(help="dinov2 (default), or descriptor: seconds, and no download.", metavar="NAME")
    ] = None,
    embedder: Embedder = None,
    frame_px: Annotated[int | None, typer.Option(help="DINOv2's input. Default: 644 on a GPU, else 224.")] = None,
    pool: Annotated[
        int | None, typer.Option(help="The most frames to look at. Default: 20,000; 2,000 for DINOv2 on a CPU.")
    ] = None,
    seed: Seed = None,
    workers: Workers = None,
    server: Server = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Choose the frames that are most worth labelling."""
    spec = SelectSpec.from_flags(
        count=count, method=method, embedder=embedder, frame_px=frame_px, pool=pool, min_score=min_score, seed=seed
    )
    runner = Runner(server, workers, overwrite)
    selection = runner.run(spec, out, reading.for_pixels(), dataset=dataset, model=model).manifest["selection"]
    progress = runner.progress
    chosen, candidates = len(selection["frames"]), selection["candidates"]
    if chosen < spec.count:
        progress.say(f"{dataset}: has only {chosen:,} frames, so all of them were chosen")
    if selection["looked_at"] < candidates:
        progress.say(
            f"{dataset}: {selection['looked_at']:,} frames were looked at, at even steps; --pool sets how many"
        )
    by = f"{selection['embedder']} at {selection['frame_px']} px" if selection["embedder"] else "the descriptor"
    lines = [f"Chose {chosen:,} of {candidates:,} frames by {by}: {out}/images"]
    if prelabels := selection["prelabels"]:
        lines.append(f"{sum(prelabels['boxes'].values()):,} model-made boxes, to be checked: {out}/prelabels")
    show({"out": out, **selection}, as_json, *lines)


def _findings(analysis: dict[str, Any]) -> list[RenderableType]:
    shown: list[RenderableType] = []
    for verdict in analysis["verdicts"]:
        shown.append(verdict["sentence"])
        shown += [
            f"  {gap['headline']} (d = {gap['cohens_d']:+.2f}); setting: {gap['setting']}"
            for gap in analysis["gaps"]
            if gap["dataset"] == verdict["dataset"]
        ]
    if analysis["embedder"]:
        columns = [(level, metric) for level in ("frame", "crop") for metric in ("kdd", "vendi")]
        rows = [
            [name, *(_score(dataset[level][metric]) for level, metric in columns)]
            for name, dataset in analysis["datasets"].items()
        ]
        shown += [f"By {analysis['embedder']['name']}:", table(["dataset", *map(" ".join, columns)], rows)]
    return shown


def _score(entry: dict[str, Any]) -> str:
    return "not available" if entry["value"] is None else f"{entry['value']:.1f} (n={entry['n']})"
