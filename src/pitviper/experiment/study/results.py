"""The content of a study's results.json."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pitviper.arrays import Floats
from pitviper.data import Dataset
from pitviper.experiment.study.measuring import Gaps
from pitviper.experiment.study.statistics import LEAST_POINTS, correlation_of, mean_of, outcome_of
from pitviper.experiment.synthesis import ValSource
from pitviper.experiment.verdict import FRAME_SETS, QUESTIONS, FrameSet
from pitviper.specs.experiment import PROTOCOLS, ExperimentSpec, Protocol
from pitviper.steps.evaluate import Evaluation
from pitviper.store.manifest import FORMAT_VERSION

#: The columns of the paper's Table 8.
METRICS = ("recall", "precision", "map50", "map50_95")

#: A detector, a budget and a protocol, with its runs by seed.
_Groups = Mapping[tuple[str, int, str], Mapping[int, "Run"]]


@dataclass(frozen=True)
class Run:
    detector: str
    protocol: Protocol
    budget: int
    seed: int
    #: Relative to the study's folder.
    model: str
    training_frames: int
    real_frames: int
    evaluation: Evaluation

    def value(self, frames: FrameSet, metric: str) -> float:
        figures: Mapping[str, Any] = self.evaluation["scores"][frames]
        return float(figures[metric] or 0)

    def resamples(self, frames: FrameSet) -> Floats:
        return np.array(self.evaluation["resamples"][frames])


@dataclass(frozen=True)
class StudyFindings:
    given: ExperimentSpec
    runs: Sequence[Run]
    #: By seed and budget.
    gaps: Mapping[tuple[int, int], Gaps]
    #: By detector.
    costs: Mapping[str, Mapping[str, Any]]
    val: Dataset
    val_source: ValSource
    recommended: str
    failures: Mapping[str, str]
    notes: Sequence[str]


def study_results(study: StudyFindings) -> dict[str, Any]:
    groups = _grouped(study.runs)
    comparisons = list(comparisons_of(groups))
    return {
        "format": "pitviper",
        "format_version": FORMAT_VERSION,
        "kind": "study",
        "verdict": _verdict(study, comparisons),
        "recommended": study.recommended,
        "notes": [*study.notes, *_caveats(study)],
        "failures": [{"job": title, "error": error} for title, error in study.failures.items()],
        "table": [_row(list(by_seed.values())) for by_seed in groups.values()],
        "comparisons": comparisons,
        "correlations": list(correlations_of(groups, study.gaps)),
        "costs": {name: study.costs[name] for name, _, _ in groups if name in study.costs},
        "runs": [
            {
                **{key: getattr(run, key) for key in ("detector", "protocol", "budget", "seed", "model")},
                **{frames: {metric: run.value(frames, metric) for metric in METRICS} for frames in FRAME_SETS},
                "gaps": study.gaps.get((run.seed, run.budget), {}).get(run.protocol, {}),
            }
            for run in study.runs
        ],
        "val": {"source": study.val_source, "frames": len(study.val), "digest": study.val.digest},
        "spec": study.given.model_dump(mode="json", exclude_unset=True),
    }


def comparisons_of(groups: _Groups) -> Iterator[dict[str, Any]]:
    """Differences in mAP@50, paired by seed and by resample."""
    for detector, budget in dict.fromkeys(key[:2] for key in groups):
        for (first, second), question in QUESTIONS.items():
            ones, others = (groups.get((detector, budget, protocol), {}) for protocol in (first, second))
            pairs = [(ones[seed], others[seed]) for seed in ones if seed in others]
            for frames in FRAME_SETS if pairs else ():
                difference = mean_of(
                    [one.value(frames, "map50") - other.value(frames, "map50") for one, other in pairs],
                    [(one.resamples(frames) - other.resamples(frames)).tolist() for one, other in pairs],
                )
                names = {"detector": detector, "budget": budget, "question": question, "first": first, "second": second}
                yield {**names, "frames": frames, "difference": difference, "outcome": outcome_of(difference)}


def correlations_of(groups: _Groups, gaps: Mapping[tuple[int, int], Gaps]) -> Iterator[dict[str, Any]]:
    """Of each analyzer metric with mAP@50:95 on drone frames, for each detector.

    A point is one protocol and budget, averaged over seeds: seeds repeat a training set, and would claim too much.
    """
    points: dict[tuple[str, str], dict[Any, tuple[float, float]]] = defaultdict(dict)
    for (detector, budget, protocol), by_seed in groups.items():
        runs = [run for run in by_seed.values() if (run.seed, budget) in gaps]
        measured = [gaps[run.seed, budget][protocol] for run in runs]
        for metric in measured[0] if measured else ():
            if all(metric in measures for measures in measured):
                gap = float(np.mean([measures[metric] for measures in measured]))
                score = float(np.mean([run.value("drone_frames", "map50_95") for run in runs]))
                # Budgets that share a model give one point.
                points[detector, metric][runs[0].model] = gap, score
    for (detector, metric), by_model in points.items():
        if len(by_model) > 2 and (found := correlation_of(*zip(*by_model.values(), strict=True))):
            outcome = "too few points" if found["points"] < LEAST_POINTS else "within noise"
            yield {
                "detector": detector,
                "metric": metric,
                **found,
                "outcome": "clear" if found["p"] < 0.05 else outcome,
            }


def _grouped(runs: Sequence[Run]) -> _Groups:
    detectors = list(dict.fromkeys(run.detector for run in runs))
    groups: dict[tuple[str, int, str], dict[int, Run]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: (detectors.index(run.detector), run.budget, PROTOCOLS.index(run.protocol))):
        groups[run.detector, run.budget, run.protocol][run.seed] = run
    return dict(groups)


def _row(runs: Sequence[Run]) -> dict[str, Any]:
    keys = ("detector", "budget", "protocol", "training_frames", "real_frames")
    row = {**{key: getattr(runs[0], key) for key in keys}, "seeds": [run.seed for run in runs]}
    for frames in FRAME_SETS:
        resamples = {"map50": [run.resamples(frames).tolist() for run in runs]}
        row[frames] = {
            metric: mean_of([run.value(frames, metric) for run in runs], resamples.get(metric, ()))
            for metric in METRICS
        }
    return row


def _verdict(study: StudyFindings, comparisons: Sequence[Mapping[str, Any]]) -> list[str]:
    models = len({run.model for run in study.runs})
    failed = f", and {len(study.failures):,} of its jobs failed" if study.failures else ""
    sentences = [f"The study scored {models:,} model{'s' * (models != 1)}{failed}."]
    for (first, second), question in QUESTIONS.items():
        found = [
            comparison
            for comparison in comparisons
            if (comparison["question"], comparison["frames"]) == (question, "drone_frames")
        ]
        if len(found) == 1:
            mean = found[0]["difference"]["mean"]
            sentences.append(f"{question} {_ANSWERS[found[0]['outcome']]} ({mean:+z.2f} mAP@50 on drone frames).")
        elif found:
            counts = Counter(comparison["outcome"] for comparison in found)
            tally = ", ".join(f"{outcome} in {count}" for outcome, count in counts.most_common())
            sentences.append(f"{question} On drone frames, {first} against {second}: {tally} of {len(found)} cases.")
    return sentences


_ANSWERS = {
    "better": "Yes",
    "worse": "No, the result is worse",
    "within noise": "The difference is within noise",
    "too few seeds": "One seed cannot say",
    "too few sequences": "Too few recordings were scored to say",
}


def _caveats(study: StudyFindings) -> Iterator[str]:
    if study.val_source == "synthetic":
        yield "the scores are on synthetic frames, and say little about a real camera; add --val"
    if study.given.calibrated and any(run.budget for run in study.runs):
        yield "the synthetic protocols have seen real labels, through calibration on each budget; budget 0 has not"
    if study.given.quick:
        yield "this was a --quick study, so every model is undertrained"
