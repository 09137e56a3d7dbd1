"""`pitviper detect`"""

import json
import sys
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pitviper.cli.flags import MODEL_HELP, MinScore, local_path
from pitviper.cli.output import TerminalProgress, one_line
from pitviper.cli.reading import reads_data
from pitviper.cpu import threads_each, usable_cores
from pitviper.data import DRONE
from pitviper.data.findings import Findings
from pitviper.data.sources import by_recordings, list_parts
from pitviper.errors import InputError
from pitviper.history import Entry
from pitviper.model import SHIPPED_MODEL, model_folder
from pitviper.runtime import Detector
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import DetectSpec
from pitviper.specs.serve import DEFAULT_JOIN_S
from pitviper.specs.tracking import TrackSpec, Zone, read_zones

if TYPE_CHECKING:
    from pitviper_inference.detect.alarms import RecordedAlarms
    from pitviper_inference.detect.reports import FrameReport

app = typer.Typer()


def _for_tracking(description: str, *flag: str, **options: Any) -> Any:
    return typer.Option(*flag, help=description, rich_help_panel="Tracking", **options)


@app.command()
@reads_data
def detect(
    sources: Annotated[
        list[Path],
        typer.Argument(help="Images, videos, folders or zip archives of either, or datasets.", metavar="SOURCE..."),
    ],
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
    frame_rate: Annotated[
        float | None, _for_tracking("Frames a second, where the files state none. Default: 30.")
    ] = None,
    track_settings: Annotated[Path | None, _for_tracking("Track with these settings.", metavar="YAML")] = None,
    join_s: Annotated[
        float, _for_tracking("Drones that follow within this many seconds are one alarm.", min=0, max=3600)
    ] = DEFAULT_JOIN_S,
    state: Annotated[
        str | None, _for_tracking("Track, and add the alarms to this history, for `serve --state`.", metavar="DIR")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Cores to use. Default: all.", min=1)] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace what is at --out or --mot.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each frame.")] = False,
) -> None:
    """Find drones in images and videos. Whatever cannot be read is named at the end, with exit code 2."""
    from pitviper.imaging.memory import prepare_for_many_pictures
    from pitviper_inference.detect.detecting import detect_parts

    prepare_for_many_pictures()
    spec = DetectSpec.from_flags(
        min_score=min_score,
        zones=[*(read_zones(zones) if zones else ()), *map(Zone.from_text, ignore or ())],
        track=TrackSpec.from_yaml(track_settings) if track_settings else TrackSpec() if track or mot or state else None,
        frame_rate_hz=frame_rate,
    )
    folder = SHIPPED_MODEL if model is None else model_folder(model)
    findings, tally, progress = Findings(), _Tally(), TerminalProgress()
    parts = list_parts(sources, reading, findings, by_recording=spec.track is not None)
    recordings, cores = by_recordings(parts), workers or usable_cores()
    # Drawings need every frame's pixels here, and ids that already count on.
    processes = 1 if out else max(1, min(cores, len(recordings)))
    threads = threads_each(cores, processes)
    detector = Detector(folder, threads)
    if mot and DRONE not in detector.card.classes:
        raise InputError(f"--mot: holds drones, and {model} knows no such class; use --track --json")

    def show(report: "FrameReport") -> None:
        for output in outputs:
            output.add(report)
        # Flushed, so that a program that reads the lines gets each frame's as it is done.
        if as_json:
            print(json.dumps(report.to_json(), allow_nan=False), flush=True)
        elif len(report.detections):
            print(one_line(report.describe()), flush=True)
        tally.add(report)

    with ExitStack() as stack:
        outputs = []
        if out or mot:
            from pitviper_inference.detect.outputs import detect_outputs

            outputs = stack.enter_context(detect_outputs(sources, out, mot, overwrite, spec, findings.paths))
        recorded = stack.enter_context(closing(_recorded_alarms(folder, join_s, state))) if spec.track else None
        if model is None:
            progress.say("no --model given; using the shipped detector")
        others = None
        if processes > 1:
            from pitviper_inference.detect.sharing import Task, start_workers

            task = Task(spec, folder, reading, join_s, state, recordings)
            others = stack.enter_context(start_workers(task, processes - 1, threads, progress.say))
        for result in detect_parts(spec, detector, others.parts_left() if others else parts, reading, findings):
            show(result)
            if recorded:
                recorded.add(result)
        for report in others.reports(tally.newest_track_id, findings, recorded) if others else ():
            show(report)
    for remark in findings.remarks():
        progress.say(one_line(remark))
    if tally.frames:
        progress.say(tally.describe(spec.track) + "".join(f"; wrote {path}" for path in (out, mot, state) if path))
    for row in _alarm_rows(recorded.alarms if recorded else []):
        # With --json, every line of stdout is a frame.
        print(row, file=sys.stderr if as_json else sys.stdout, flush=True)
    for failure in (failures := findings.failures()):
        progress.say(f"error: {one_line(failure)}")
    if recorded and recorded.failure:
        raise recorded.failure
    if failures:
        raise typer.Exit(InputError.exit_code)


def _recorded_alarms(model: Path, join_s: float, state: str | None) -> "RecordedAlarms":
    """Its imports would add a quarter to the time for one image."""
    from pitviper.registry.version import version_of
    from pitviper_inference.detect.alarms import RecordedAlarms

    return RecordedAlarms(version_of(model).name, join_s, state)


def _alarm_rows(alarms: list[Entry]) -> list[str]:
    """A heading and a row for each, with times from the start of the file. A long name is never folded."""
    rows = [
        (one_line(alarm.source), _clock(alarm.clock_s), _clock(alarm.clock_s + alarm.duration_s), alarm.label)
        for alarm in alarms
    ]
    if not rows:
        return []
    rows.insert(0, ("file", "start", "end", "label"))
    width = max(len(file) for file, *_ in rows)
    return [f"{file:{width}}  {start:10}  {end:10}  {label}" for file, start, end, label in rows]


def _clock(time_s: float) -> str:
    minutes, tenths = divmod(round(10 * time_s), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


class _Tally:
    def __init__(self) -> None:
        self.frames = self._drone_frames = self.newest_track_id = 0
        self._recordings: Counter[str] = Counter()
        self._drone_tracks: set[int] = set()

    def add(self, result: "FrameReport") -> None:
        self.frames += 1
        self.newest_track_id = max(self.newest_track_id, result.newest_track_id)
        self._recordings[result.origin.sequence] += 1
        self._drone_frames += DRONE in result.detections.labels
        if result.tracked:
            self._drone_tracks.update(event.track_id for event in result.tracked.events if event.label == DRONE)

    def describe(self, track: TrackSpec | None) -> str:
        summary = f"a drone in {self._drone_frames:,} of {self.frames:,} frames"
        if track:
            summary += f", in {len(self._drone_tracks):,} track{'' if len(self._drone_tracks) == 1 else 's'}"
        if track and max(self._recordings.values()) < track.confirm_frames:
            summary += (
                f"; a track needs {track.confirm_frames} frames of one recording, so leave --track out for stills"
            )
        return summary
