"""`pitviper evaluate`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from pitviper.cli.flags import MODEL_HELP, Json, MinScore, Server
from pitviper.cli.output import TerminalProgress, show, table
from pitviper.cli.reading import open_and_report, reads_data
from pitviper.cli.running import Runner
from pitviper.data.classes import require_drones
from pitviper.data.notes import listed
from pitviper.errors import InputError
from pitviper.model import SHIPPED_MODEL, model_folder
from pitviper.runtime import Detector
from pitviper.scoring.coco_results import read_results
from pitviper.scoring.wording import (
    FRAME_SETS,
    alarms_in_words,
    causes_in_words,
    curve_in_words,
    in_words,
    sizes_in_words,
)
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import EvaluateSpec, ResultsOptions
from pitviper.specs.tracking import TrackSpec
from pitviper.specs.tracks import for_footage
from pitviper.steps import evaluate as step
from pitviper.store.fetching import local_copy

app = typer.Typer()

#: A results file names no threshold. This is the one that Ultralytics shows its detections at.
RESULTS_THRESHOLD = 0.25
_MOST_NAMED = 20


def _for_results(description: str, metavar: str) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel="Another tool's detections")


def _for_tracking(description: str, *flags: str, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=description, metavar=metavar, rich_help_panel="Tracking")


@app.command()
@reads_data
def evaluate(
    dataset: Annotated[Path, typer.Argument(help="Labelled frames or videos that the model has not seen.")],
    reading: ReadOptions,
    model: Annotated[
        str | None, typer.Option("--model", help=f"{MODEL_HELP} Default: shipped.", metavar="MODEL")
    ] = None,
    min_score: MinScore = None,
    allow_leak: Annotated[
        bool, typer.Option("--allow-leak", help="Score frames or recordings that the model was trained on too.")
    ] = False,
    track: Annotated[
        bool, _for_tracking("Score the alarms: flights caught, their delay, and false alarms an hour.", "--track")
    ] = False,
    sensitivity: Annotated[
        float | None, _for_tracking("From 0 to 1. Higher misses fewer flights, with more false alarms. Default: 0.5.")
    ] = None,
    frame_rate: Annotated[
        float | None, _for_tracking("Frames a second, where the files state none. Default: 30.")
    ] = None,
    track_settings: Annotated[Path | None, _for_tracking("Track with these settings.", metavar="YAML")] = None,
    results: Annotated[Path | None, _for_results("Score this COCO results file, in place of a model.", "JSON")] = None,
    image_ids: Annotated[str | None, _for_results("What its image ids are: coco or names.", "NAME")] = None,
    drone_category: Annotated[str | None, _for_results("The id or name that it gives the drone.", "ID")] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Score the drone class of a model, or of another tool's detections, on labelled frames."""
    tracking = TrackSpec.from_yaml(track_settings) if track_settings else TrackSpec() if track else None
    if sensitivity is not None and not tracking:
        raise InputError("--sensitivity: applies to tracking; add --track, or leave it out")
    tracking = tracking and tracking.with_flags(sensitivity=sensitivity)
    # Of tracked footage, only --json shows the scores of single frames.
    every_frame = as_json or not tracking
    spec = EvaluateSpec.from_flags(
        min_score=min_score, track=tracking, frame_rate_hz=frame_rate, every_frame=every_frame
    )
    if tracking and results:
        raise InputError("--track: follows a model's own detections; give --model in place of --results")
    if frame_rate and not tracking:
        raise InputError("--frame-rate: applies to tracking; add --track, or leave it out")
    if tracking:
        reading = for_footage(reading)
    options = ResultsOptions.from_flags(image_ids=image_ids, drone_category=drone_category)
    if results and model is None:
        # No model runs, so there is nothing for a server to do.
        frames = open_and_report(dataset, reading)
        require_drones(frames)
        detections, notes = read_results(local_copy(results), frames, options)
        evaluation = step.score_detections(spec, frames.samples, detections, RESULTS_THRESHOLD, notes)
    elif results:
        raise InputError("give either --model MODEL or --results FILE")
    elif options != ResultsOptions():
        raise InputError("--image-ids and --drone-category describe a results file; leave them out, or add --results")
    elif model is not None:
        evaluation = _evaluate(spec, dataset, reading, model, server, allow_leak)
    else:
        evaluation = _evaluate(spec, dataset, reading, SHIPPED_MODEL, server, allow_leak)
        evaluation["notes"].append("these are the shipped detector's scores; give --model for another's")
    (_report_alarms if tracking else _report)(evaluation, as_json)


def _evaluate(
    spec: EvaluateSpec, dataset: Path, reading: ReadOptions, model: str | Path, server: str | None, allow_leak: bool
) -> step.Evaluation:
    if server:
        evaluation = Runner(server).run(spec, None, reading, dataset=dataset, model=model).manifest["evaluation"]
        if not allow_leak:
            step.refuse_noted_leak(evaluation["notes"])
        return evaluation
    detector = Detector(model_folder(model))
    frames = open_and_report(dataset, reading)
    with TerminalProgress().bar("evaluate", len(frames)) as advance:
        return step.evaluate(spec, frames, detector, advance, allow_leak)


def _as_json(evaluation: step.Evaluation) -> dict[str, Any]:
    scores = evaluation["scores"]
    own_notes = dict.fromkeys(scores[frames]["note"] for frames in ("drone_frames", "all_frames"))
    notes = [*filter(None, own_notes), *evaluation["notes"]]
    return {**scores, "misses": evaluation["misses"], "false_alarms": evaluation["false_alarms"], "notes": notes}


def _report_alarms(evaluation: step.Evaluation, as_json: bool) -> None:
    alarms = evaluation["alarms"]
    titles, *rows = alarms_in_words(alarms)
    curve = curve_in_words(alarms)
    at_fault = {"Missed a flight in": alarms["with_missed_flights"], "False alarms in": alarms["with_false_alarms"]}
    show(
        {"alarms": alarms, "recordings": evaluation["recordings"], **_as_json(evaluation)},
        as_json,
        table(titles, rows),
        "",
        *((table(curve[0], curve[1:]), "") if curve else ()),
        *(f"{fault}: {listed(names, _MOST_NAMED)}." for fault, names in at_fault.items() if names),
        f"The threshold is {evaluation['scores']['threshold']:g}. A flight is a labelled drone track of 2 s or more, "
        "and a false alarm a drone track that never lies on a drone. --json has each with its time.",
        *(f"Note: {note}." for note in evaluation["notes"]),
    )


def _report(evaluation: step.Evaluation, as_json: bool) -> None:
    scores = evaluation["scores"]
    sets = (scores["drone_frames"], scores["all_frames"])
    result = _as_json(evaluation)
    counts = {"Frames": "frames", "Sequences": "sequences", "Drones": "drones"}
    if scores["all_frames"]["ignored_drones"]:
        counts["Drones too faint or hidden to count"] = "ignored_drones"
    columns = [
        {title: f"{dict(figures)[key]:,}" for title, key in counts.items()} | in_words(figures) for figures in sets
    ]
    (size_titles, *sizes), (cause_titles, *causes) = sizes_in_words(sets[1]), causes_in_words(sets[1])
    show(
        result,
        as_json,
        table(["", *FRAME_SETS.values()], [[title, *(column[title] for column in columns)] for title in columns[0]]),
        "\nOn all frames:",
        table(size_titles, sizes),
        "",
        table(cause_titles, causes),
        f"\nThe threshold is {scores['threshold']:g}. mAP and recall match by overlap; what is found, and what is a "
        "false alarm, by centre distance.",
        *(f"Note: {note}." for note in result["notes"]),
    )
