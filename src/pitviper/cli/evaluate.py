"""`pitviper evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from pitviper.cli.flags import Json
from pitviper.cli.output import TerminalProgress, show, table
from pitviper.cli.reading import open_and_report, reads_data
from pitviper.runtime import Detector
from pitviper.scoring.wording import FRAME_SETS, in_words
from pitviper.specs.data import ReadOptions
from pitviper.specs.evaluate import EvaluateSpec
from pitviper.steps import evaluate as step

app = typer.Typer()

Model = Annotated[Path, typer.Option("--model", help="A model's folder, such as runs/mine/model.", metavar="MODEL")]
MinScore = Annotated[float | None, typer.Option("--min-score", help="From 0 to 1. Default: the model's threshold.")]


@app.command()
@reads_data
def evaluate(
    dataset: Annotated[Path, typer.Argument(help="Labelled frames that the model has not seen.")],
    model: Model,
    reading: ReadOptions,
    min_score: MinScore = None,
    as_json: Json = False,
) -> None:
    """Score a model's drone class on labelled frames."""
    spec = EvaluateSpec.from_flags(min_score=min_score)
    detector = Detector(model)
    frames = open_and_report(dataset, reading)
    with TerminalProgress().bar("evaluate", len(frames)) as advance:
        evaluation = step.evaluate(spec, frames, detector, advance)
    scores = evaluation["scores"]
    sets = (scores["drone_frames"], scores["all_frames"])
    notes = list(dict.fromkeys(figures["note"] for figures in sets if figures["note"]))
    if any(data.digest == frames.digest for stage in detector.card.lineage for data in stage.data):
        notes.append("the model was trained on these very frames, so the scores say nothing of other footage")
    columns = [
        {"Frames": f"{each['frames']:,}", "Sequences": f"{each['sequences']:,}", "Drones": f"{each['drones']:,}"}
        | in_words(each)
        for each in sets
    ]
    show(
        {**scores, "misses": evaluation["misses"], "false_alarms": evaluation["false_alarms"], "notes": notes},
        as_json,
        table(["", *FRAME_SETS.values()], [[title, *(column[title] for column in columns)] for title in columns[0]]),
        f"The threshold is {scores['threshold']:g}. mAP matches by overlap, and the other figures by centre distance.",
        *(f"Note: {note}." for note in notes),
    )
