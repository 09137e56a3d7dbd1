"""`pitviper run`"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from pitviper.cli.flags import Json, Overwrite, Seed, Server, Workers, job_output
from pitviper.cli.output import TerminalProgress, show, table
from pitviper.cli.reading import reads_data
from pitviper.cli.running import Runner
from pitviper.errors import InputError, PitviperError
from pitviper.scoring.wording import figure
from pitviper.specs.data import ReadOptions
from pitviper.specs.experiment import ExperimentSpec
from pitviper.specs.run import RunSpec
from pitviper.store import is_remote

app = typer.Typer()

_SCORE_TITLES = ["Drone frames\nmAP@50", "\nmAP@50:95", "All frames\nmAP@50", "\nmAP@50:95"]
_SCORES = [(frames, key) for frames in ("drone_frames", "all_frames") for key in ("map50", "map50_95")]


@app.command()
@reads_data
def run(
    reading: ReadOptions,
    experiment: Annotated[Path | None, typer.Argument(help="A YAML file of settings. Flags override it.")] = None,
    out: Annotated[
        str | None,
        typer.Option(help="A folder or an s3:// location for the result.", parser=job_output, metavar="PLACE"),
    ] = None,
    real: Annotated[
        str | None,
        typer.Option(
            help="Labelled frames, sorted clips or a state folder. Default: synthetic only.", metavar="DATASET"
        ),
    ] = None,
    val: Annotated[
        str | None,
        typer.Option(help="Frames or videos that only report. Default: some sequences of --real.", metavar="DATASET"),
    ] = None,
    birds: Annotated[
        str | None, typer.Option(help="Labelled pictures of birds, for the synthetic-birds model.", metavar="DATASET")
    ] = None,
    budget: Annotated[int | None, typer.Option(help="Real drone frames to train on. Default: 100.")] = None,
    seed: Seed = None,
    quick: Annotated[bool | None, typer.Option("--quick", help="A small run of a few minutes.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the jobs, and run none.")] = False,
    server: Server = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Learn your camera and site: a model, and a report on its alarms and on whether synthetic data helped."""
    flags = {"real": real, "val": val, "birds": birds, "budget": budget, "seed": seed, "quick": quick}
    spec = ExperimentSpec.from_file(experiment, **flags, reading=reading.model_dump(exclude_unset=True))
    if dry_run:
        return _show_plan(spec, as_json)
    if out is None:
        raise InputError("--out: is missing; give a folder for the models and the report")
    if server or is_remote(out):
        runner = Runner(server, workers, overwrite)
        results = runner.read_json(runner.run(RunSpec(experiment=spec), out), "results.json")
    else:
        from pitviper.experiment.driver import run_experiment

        results = run_experiment(spec, Path(out), TerminalProgress(), workers=workers, overwrite=overwrite)
    return _show_results(results, out, as_json)


def _show_plan(spec: ExperimentSpec, as_json: bool) -> None:
    from pitviper.experiment.driver import planned
    from pitviper.experiment.plan import listed_jobs

    jobs = listed_jobs(planned(spec))
    counts = Counter(job["step"] for job in jobs)
    show(
        {"jobs": jobs, "counts": counts},
        as_json,
        table(["Output", "Step"], [[job["folder"], job["step"]] for job in jobs]),
        "",
        f"{len(jobs):,} jobs: {', '.join(f'{count:,} {step}' for step, count in counts.items())}.",
    )


def _show_results(results: dict[str, Any], out: str, as_json: bool) -> None:
    rows = []
    if results["kind"] == "study":
        titles = ["Detector", "Budget", "Protocol"]
        for row in results["table"]:
            means = [figure(row[frames][metric]["mean"]) for frames, metric in _SCORES]
            rows.append([row["detector"], str(row["budget"]), row["protocol"], *means])
    else:
        titles = ["Protocol"]
        for protocol, scores in results["protocols"].items():
            if "all_frames" in scores:
                rows.append([protocol, *(figure(scores[frames][metric]) for frames, metric in _SCORES)])
    taught = ", with a taught classifier" * (results.get("choice", {}).get("classifier") == "taught")
    show(
        results,
        as_json,
        *results.get("alarm_verdict", ()),
        *(("", table([*titles, *_SCORE_TITLES], rows), "", " ".join(results["verdict"])) if rows else ()),
        *(f"Note: {note}." for note in results["notes"]),
        "",
        f"Report: {out}/report.html",
        f"Model:  {out}/model ({results['recommended']}{taught})",
    )
    if failures := results.get("failures"):
        raise PitviperError(
            f"{len(failures):,} of the study's jobs failed, and the report leaves them out. "
            f"The first was {failures[0]['job']}: {failures[0]['error']}"
        )
