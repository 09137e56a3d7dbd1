"""`pitviper detect`"""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from pitviper.cli.evaluate import MinScore
from pitviper.cli.flags import MODEL_HELP, local_path
from pitviper.cli.output import TerminalProgress, printable
from pitviper.cli.reading import reads_data
from pitviper.data import DRONE
from pitviper.errors import InputError
from pitviper.model import SHIPPED_MODEL, model_folder
from pitviper.runtime import Detector
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.specs.tracking import TrackSpec, Zone, read_zones

app = typer.Typer()


def _for_tracking(description: str, *flag: str, **options: Any) -> Any:
    return typer.Option(*flag, help=description, rich_help_panel="Tracking", **options)


@app.command()
@reads_data
def detect(
    source: Annotated[Path, typer.Argument(help="An image, a video, a folder of either, or a dataset.")],
    reading: ReadOptions,
    model: Annotated[
        str | None, typer.Option("--model", help=f"{MODEL_HELP} Default: shipped.", metavar="MODEL")
    ] = None,
    min_score: MinScore = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Draw the detections into an .mp4 video, a .png or .jpg picture, or a folder.",
            parser=local_path,
            metavar="PATH",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ZONE", help="Ignore x0,y0,x1,y1, or a polygon's x,y pairs, in fractions of the frame. Repeatable."
        ),
    ] = None,
    zones: Annotated[Path | None, typer.Option(metavar="YAML", help="Ignore the zones in this file.")] = None,
    track: Annotated[bool, _for_tracking("Report only confirmed tracks, each with its id.", "--track")] = False,
    mot: Annotated[
        Path | None,
        _for_tracking("Track, and write the drones to a MOT .txt file or a folder.", parser=local_path, metavar="PATH"),
    ] = None,
    frame_rate: Annotated[float | None, _for_tracking("Of still images, in frames a second. Default: 30.")] = None,
    track_settings: Annotated[Path | None, _for_tracking("Track with these settings.", metavar="YAML")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace what is at --out or --mot.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each frame.")] = False,
) -> None:
    """Find drones in images and videos."""
    from pitviper_inference.annotating import AnnotatedOutput, annotated_output
    from pitviper_inference.detecting import detect_source
    from pitviper_inference.mot import MotOutput, mot_output

    spec = DetectSpec.from_flags(
        min_score=min_score,
        zones=[*(read_zones(zones) if zones else ()), *map(Zone.from_text, ignore or ())],
        track=TrackSpec.from_yaml(track_settings) if track_settings else TrackSpec() if track or mot else None,
        frame_rate_hz=frame_rate,
    )
    detector = Detector(SHIPPED_MODEL if model is None else model_folder(model))
    if mot and DRONE not in detector.card.classes:
        raise InputError(f"--mot: holds drones, and {model} knows no such class; use --track --json")
    if mot and out and mot.resolve() == out.resolve():
        raise InputError(f"{mot}: is both --out and --mot; give each a place of its own")
    frames = drone_frames = longest = 0
    drone_tracks: set[int] = set()
    with ExitStack() as stack:
        outputs: list[MotOutput | AnnotatedOutput] = []
        if mot:
            outputs.append(stack.enter_context(mot_output(source, mot, overwrite)))
        if out:
            outputs.append(stack.enter_context(annotated_output(source, out, overwrite)))
        if model is None:
            TerminalProgress().say("no --model given; using the shipped detector")
        for result in detect_source(spec, detector, source, reading):
            for output in outputs:
                output.add(result)
            # Flushed, so that a program that reads the lines gets each frame's as it is done.
            if as_json:
                print(json.dumps(result.to_json(), allow_nan=False), flush=True)
            elif len(result.detections):
                print(printable(result.describe()), flush=True)
            frames, longest = frames + 1, max(longest, result.position + 1)
            drone_frames += DRONE in result.detections.labels
            if result.tracked:
                drone_tracks.update(event.track_id for event in result.tracked.events if event.label == DRONE)
    summary = f"a drone in {drone_frames:,} of {frames:,} frames"
    if spec.track:
        summary += f", in {len(drone_tracks):,} track{'' if len(drone_tracks) == 1 else 's'}"
        if longest < spec.track.confirm_frames:
            summary += (
                f"; a track needs {spec.track.confirm_frames} frames of one recording, so leave --track out for stills"
            )
    TerminalProgress().say(summary + "".join(f"; wrote {path}" for path in (out, mot) if path))
