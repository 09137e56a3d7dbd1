"""`pitviper evaluate`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from pitviper.cli.flags import MODEL_HELP, Json, Server
from pitviper.cli.output import TerminalProgress, show, table
from pitviper.cli.reading import open_and_report, reads_data
from pitviper.cli.running import Runner
from pitviper.data.classes import require_drones
from pitviper.errors import InputError
from pitviper.model import SHIPPED_MODEL, model_folder
from pitviper.runtime import Detector
from pitviper.scoring.coco_results import read_results
from pitviper.scoring.wording import FRAME_SETS, causes_in_words, in_words, sizes_in_words
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import EvaluateSpec, ResultsOptions
from pitviper.steps import evaluate as step
from pitviper.store.fetching import local_copy

app = typer.Typer()

MinScore = Annotated[float | None, typer.Option("--min-score", help="From 0 to 1. Default: the model's threshold.")]

#: A results file names no threshold. This is the one that Ultralytics shows its detections at.
RESULTS_THRESHOLD = 0.25


def _for_results(description: str, metavar: str) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel="Another tool's detections")


@app.command()
@reads_data
def evaluate(
    dataset: Annotated[Path, typer.Argument(help="Labelled frames that the model has not seen.")],
    reading: ReadOptions,
    model: Annotated[
        str | None, typer.Option("--model", help=f"{MODEL_HELP} Default: shipped.", metavar="MODEL")
    ] = None,
    min_score: MinScore = None,
    allow_leak: Annotated[
        bool, typer.Option("--allow-leak", help="Score frames or recordings that the model was trained on too.")
    ] = False,
    results: Annotated[Path | None, _for_results("Score this COCO results file, in place of a model.", "JSON")] = None,
    image_ids: Annotated[str | None, _for_results("What its image ids are: coco or names.", "NAME")] = None,
    drone_category: Annotated[str | None, _for_results("The id or name that it gives the drone.", "ID")] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Score the drone class of a model, or of another tool's detections, on labelled frames."""
    spec = EvaluateSpec.from_flags(min_score=min_score)
    options = ResultsOptions.from_flags(image_ids=image_ids, drone_category=drone_category)
    if results and model is None:
        # No model runs, so there is nothing for a server to do.
        frames = open_and_report(dataset, reading)
        require_drones(frames)
        detections, notes = read_results(local_copy(results), frames, options)
        evaluation = step.score_detections(spec, frames, detections, RESULTS_THRESHOLD, notes)
    elif results:
        raise InputError("give either --model MODEL or --results FILE")
    elif options != ResultsOptions():
        raise InputError("--image-ids and --drone-category describe a results file; leave them out, or add --results")
    elif model is not None:
        evaluation = _evaluate(spec, dataset, reading, model, server, allow_leak)
    else:
        evaluation = _evaluate(spec, dataset, reading, SHIPPED_MODEL, server, allow_leak)
        evaluation["notes"].append("these are the shipped detector's scores; give --model for another's")
    _report(evaluation, as_json)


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


def _report(evaluation: step.Evaluation, as_json: bool) -> None:
    scores = evaluation["scores"]
    sets = (scores["drone_frames"], scores["all_frames"])
    notes = [*dict.fromkeys(figures["note"] for figures in sets if figures["note"]), *evaluation["notes"]]
    columns = [
        {"Frames": f"{each['frames']:,}", "Sequences": f"{each['sequences']:,}", "Drones": f"{each['drones']:,}"}
        | in_words(each)
        for each in sets
    ]
    (size_titles, *sizes), (cause_titles, *causes) = sizes_in_words(sets[1]), causes_in_words(sets[1])
    show(
        {**scores, "misses": evaluation["misses"], "false_alarms": evaluation["false_alarms"], "notes": notes},
        as_json,
        table(["", *FRAME_SETS.values()], [[title, *(column[title] for column in columns)] for title in columns[0]]),
        "\nOn all frames:",
        table(size_titles, sizes),
        "",
        table(cause_titles, causes),
        f"\nThe threshold is {scores['threshold']:g}. mAP and recall match by overlap; what is found, and what is a "
        "false alarm, by centre distance.",
        *(f"Note: {note}." for note in notes),
    )
