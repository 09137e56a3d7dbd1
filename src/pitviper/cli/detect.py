"""`pitviper detect`"""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from pitviper.cli.evaluate import MinScore, Model
from pitviper.cli.flags import local_path
from pitviper.cli.output import TerminalProgress, printable
from pitviper.cli.reading import reads_data
from pitviper.data import DRONE
from pitviper.runtime import Detector
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec

app = typer.Typer()


@app.command()
@reads_data
def detect(
    source: Annotated[Path, typer.Argument(help="An image, a video, a folder of either, or a dataset.")],
    model: Model,
    reading: ReadOptions,
    min_score: MinScore = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Draw the detections into an .mp4 video, a .png or .jpg picture, or a folder.",
            parser=local_path,
            metavar="PATH",
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace what is at --out.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each frame.")] = False,
) -> None:
    """Find drones in images and videos."""
    from pitviper_inference.annotating import annotated_output
    from pitviper_inference.detecting import detect_source

    spec = DetectSpec.from_flags(min_score=min_score)
    detector = Detector(model)
    frames = drone_frames = 0
    with annotated_output(source, out, overwrite) if out else nullcontext() as output:
        for result in detect_source(spec, detector, source, reading):
            if output:
                output.add(result)
            # Flushed, so that a program that reads the lines gets each frame's as it is done.
            if as_json:
                print(json.dumps(result.to_json(), allow_nan=False), flush=True)
            elif len(result.detections):
                print(printable(result.describe()), flush=True)
            frames += 1
            drone_frames += DRONE in result.detections.labels
    TerminalProgress().say(f"a drone in {drone_frames:,} of {frames:,} frames" + (f"; wrote {out}" if out else ""))
