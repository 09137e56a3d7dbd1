"""`pitviper data`: looking at datasets, and converting, splitting and fetching them."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import RenderableType

from pitviper.cli.flags import Json, Out, Overwrite, Seed
from pitviper.cli.output import TerminalProgress, show, table
from pitviper.cli.reading import open_and_report, reads_data
from pitviper.data import Dataset
from pitviper.data.checks.preview import write_preview
from pitviper.data.checks.splitting import spaced_frames, split_by_sequence, split_by_site
from pitviper.data.checks.stats import SUSPECT_MEANINGS, dataset_stats
from pitviper.data.classes import box_counts
from pitviper.data.notes import listed
from pitviper.errors import InputError
from pitviper.specs.data import DatasetExportSpec, PreviewSpec, ReadOptions, SamplingSpec, SplitSpec
from pitviper.steps.export_data import export_dataset
from pitviper.steps.import_data import store_splits, store_subset
from pitviper.store import FolderStore
from pitviper.store.overlap import lies_in

app = typer.Typer(name="data", help="Look at datasets; import, export, split and download them.", no_args_is_help=True)

Location = Annotated[
    Path, typer.Argument(metavar="DATASET", help="A stored dataset, or your own folder, zip archive or video.")
]


@app.command()
@reads_data
def stats(
    location: Location,
    reading: ReadOptions,
    labels_only: Annotated[bool, typer.Option("--labels-only", help="Do not decode the frames.")] = False,
    as_json: Json = False,
) -> None:
    """Count frames, boxes, sizes and sequences, and list suspect labels."""
    dataset = open_and_report(location, reading)
    result = dataset_stats(dataset, not labels_only, TerminalProgress())
    show(result, as_json, *_stats_for_people(dataset, result))


@app.command()
@reads_data
def preview(
    location: Location,
    reading: ReadOptions,
    out: Out = Path("preview.png"),
    count: Annotated[int | None, typer.Option(help="Frames to show. Default: 24.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Draw a sheet of frames with their boxes, as detectors see them."""
    spec = PreviewSpec.from_flags(count=count)
    dataset = open_and_report(location, reading)
    if overwrite and out.is_file() and lies_in(FolderStore(out.parent), [out.name], [str(location)]):
        raise InputError(f"{out}: the output would replace its own input; choose another --out")
    path, indices = write_preview(dataset, spec, out, overwrite)
    result = {"out": str(path), "frames": [dataset.samples[index].name for index in indices]}
    show(result, as_json, f"{len(indices)} of {len(dataset):,} frames are in {path}")


@app.command("import")
@reads_data
def import_(
    location: Location,
    reading: ReadOptions,
    out: Out,
    every: Annotated[int | None, typer.Option(help="Keep one frame in this many of each sequence.")] = None,
    count: Annotated[int | None, typer.Option(help="Keep this many frames in all, evenly spaced.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Store frames and labels in Pitviper's own format, at full depth."""
    spec = SamplingSpec.from_flags(every=every, count=count)
    dataset = open_and_report(location, reading)
    stored = store_subset(dataset, spaced_frames(dataset.samples, spec), out, TerminalProgress(), overwrite)
    result = {**_counts(stored), "left_out_images": len(dataset) - len(stored)}
    show(result, as_json, f"{_in_words(result)}, of {len(dataset):,} frames in all")


@app.command()
@reads_data
def export(
    location: Location,
    reading: ReadOptions,
    out: Out,
    layout: Annotated[str | None, typer.Option("--format", help="coco or yolo. Default: coco.")] = None,
    tone_map: Annotated[
        bool | None, typer.Option("--tone-map", help="Write 16-bit frames as the 8 bits that detectors see.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write images and labels for other tools."""
    spec = DatasetExportSpec.from_flags(format=layout and layout.lower(), tone_map=tone_map)
    manifest = export_dataset(open_and_report(location, reading), spec, out, TerminalProgress(), overwrite)
    result = {"out": str(out), **{key: manifest[key] for key in ("images", "empty_images", "boxes")}}
    show(result, as_json, _in_words(result))


@app.command()
@reads_data
def split(
    location: Location,
    reading: ReadOptions,
    out: Out,
    val_share: Annotated[float | None, typer.Option(help="The share of frames for val. Default: 0.25.")] = None,
    by: Annotated[str | None, typer.Option(help="What stays on one side: sequence or site. Default: sequence.")] = None,
    seed: Seed = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Divide a dataset into OUT/train and OUT/val, with each recording on one side."""
    spec = SplitSpec.from_flags(val_share=val_share, by=by, seed=seed)
    dataset, progress = open_and_report(location, reading), TerminalProgress()
    if out.resolve() == location.resolve():
        raise InputError(f"{out}: the splits would become part of their own input; choose another --out")
    sides = (split_by_site if spec.by == "site" else split_by_sequence)(dataset, spec.val_share, spec.seed, progress)
    stored = store_splits(dataset, dict(zip(("train", "val"), sides, strict=True)), out, progress, overwrite)
    result = {name: _counts(side) for name, side in stored.items()}
    show(result, as_json, *map(_in_words, result.values()))


@app.command()
def pull(
    name: Annotated[str, typer.Argument(help="The public dataset: halmstad.")],
    out: Out = Path("halmstad"),
    mirror: Annotated[str | None, typer.Option(help="A server to use in GitHub's place.", metavar="URL")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Download a public dataset, check it, and build OUT/train and OUT/val."""
    from pitviper.steps.halmstad import COMMIT, CREDIT, pull_halmstad

    if name.lower() != "halmstad":
        raise InputError(f"{name}: not a dataset that Pitviper can download; it knows halmstad")
    counts = pull_halmstad(out, TerminalProgress(), mirror, overwrite)
    sides = {side: {"out": str(out / side), **figures} for side, figures in counts.items()}
    show({**sides, "commit": COMMIT, "credit": CREDIT}, as_json, *map(_in_words, sides.values()), CREDIT)


def _counts(dataset: Dataset) -> dict[str, Any]:
    empty = sum(not sample.labels for sample in dataset.samples)
    boxes = box_counts(dataset.samples)
    return {"out": str(dataset.location), "images": len(dataset), "empty_images": empty, "boxes": boxes}


def _in_words(counts: dict[str, Any]) -> str:
    return f"{counts['out']}: {counts['images']:,} frames with {_tally(counts['boxes']) or 'no'} boxes"


def _tally(counts: dict[str, int]) -> str:
    return listed([f"{count:,} {name}" for name, count in counts.items()])


def _stats_for_people(dataset: Dataset, result: dict[str, Any]) -> list[RenderableType]:
    def spread(figures: dict[str, float]) -> str:
        return "{median:g} ({min:g} to {max:g})".format(**figures)

    empty = f"{result['empty_images']:,} without a box" if dataset.labelled else "no labels"
    lines: list[RenderableType] = [
        f"{dataset.location} ({dataset.layout}): {result['images']:,} frames, {empty}",
        f"frames: {_tally(result['frame_sizes'] | result.get('pixel_types', {}))}",
    ]
    if result["sequences"]:
        lines.append(f"sequences: {result['sequences']:,}, of {spread(result['frames_per_sequence'])} frames")
    if sites := Counter(sample.site for sample in dataset.samples if sample.site):
        lines.append(f"frames by site: {_tally(dict(sites.most_common()))}")
    if rows := [
        [name, f"{result['boxes'][name]:,}", spread(sizes["width"]), spread(sizes["height"])]
        for name, sizes in result["box_sizes_px"].items()
    ]:
        lines.append(table(["class", "boxes", "median width, px", "median height, px"], rows))
    return lines + [
        f"suspect boxes, {SUSPECT_MEANINGS[kind]}: {found['count']:,} (first in {', '.join(found['first_in'][:3])})"
        for kind, found in result["suspect_boxes"].items()
    ]
