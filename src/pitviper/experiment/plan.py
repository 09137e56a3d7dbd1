"""The jobs that an experiment would run, told without reading any data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pitviper.experiment.folder import RunFolder, Steps
from pitviper.experiment.protocols import PRETRAININGS, parent_of
from pitviper.experiment.study.cells import cells_of
from pitviper.specs.experiment import ExperimentSpec, Protocol
from pitviper.specs.study import DetectorChoice

#: A step's name, its kind, and the names of the steps that it reads.
_Planned = tuple[str, str, list[str]]


def plan_of(given: ExperimentSpec) -> list[dict[str, Any]]:
    """Each job once, after those that it needs. It takes for granted that the data allows every protocol."""
    runs: list[tuple[ExperimentSpec, Steps]] = [(given, RunFolder(Path()))]
    if given.study:
        runs = [(cell.given, cell) for cell in cells_of(given, Path())]
    jobs: dict[Path, dict[str, Any]] = {}
    for spec, folder in runs:
        detector = DetectorChoice(family=spec.pretrain.family_name, size=spec.pretrain.size).name
        for name, step, needs in _jobs(spec, in_study=given.study is not None):
            job = {"step": step, "folder": folder.step(name).as_posix()}
            if step in ("train", "evaluate"):
                job |= {"detector": detector, "protocol": name.partition("-")[2]}
            jobs.setdefault(folder.step(name), {**job, "needs": [folder.step(needed).as_posix() for needed in needs]})
    return list(jobs.values())


def _jobs(spec: ExperimentSpec, in_study: bool) -> Iterator[_Planned]:
    has_budget = bool(spec.real and spec.budget)
    protocols = [protocol for protocol in spec.trained_protocols if has_budget or protocol in PRETRAININGS]
    if has_budget:
        yield "choose-drones", "select", []
    if "finetune-birds" in protocols:
        yield "choose-others", "select", []
    scenery = [] if spec.own_backgrounds else ["backgrounds"]
    yield from ((name, "backgrounds", []) for name in scenery)
    if has_budget and spec.calibrated:
        yield "calibration", "calibrate", ["choose-drones", *scenery]
        scenery = [*scenery, "calibration"]
    birds = ["birds"] if "synthetic-birds" in protocols and not spec.birds else []
    yield from ((name, "render", scenery) for name in ("synthetic", *birds))
    if not (spec.real or spec.val):
        yield from ((name, "backgrounds", []) for name in ["backgrounds-val"] if not spec.own_backgrounds)
        yield "synthetic-val", "render", [] if spec.own_backgrounds else ["backgrounds-val"]

    reads: dict[Protocol, list[str]] = {
        "synthetic": ["synthetic"],
        "synthetic-birds": ["synthetic", *birds],
        "finetune-birds": ["choose-drones", "choose-others"],
    }
    for protocol in protocols:
        start = [f"train-{parent}"] if (parent := parent_of(protocol, spec)) else []
        yield f"train-{protocol}", "train", [*reads.get(protocol, ["choose-drones"]), *start]
    yield from ((f"score-{protocol}", "evaluate", [f"train-{protocol}"]) for protocol in protocols)
    if has_budget or in_study:
        yield "analysis", "analyze", ["synthetic"]
    if in_study:
        yield "costs", "export", ["train-synthetic"]
