"""The content of a study's results.json.

`results.json` has `kind: study`, and the keys `verdict`, `table`, `comparisons`, `correlations`, `costs`, `runs` and
`failures`. `runs` gives each model's folder. `model/` is the untried `finetune` of the first detector and seed, at the
largest budget. If a job failed, the exit code is 1. A study holds at most 1,000 combinations.

The interval over seeds is Student's, and differences are paired. A correlation is Spearman's, between an analyzer
metric and mAP@50:95, with a point for each protocol and budget. Its p-value comes from shuffling, so fewer than five
points can never be `clear`. A `pitnet` also trains on short sequences; set `sequence_share` to give every detector the
same frames.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pitviper.experiment.outputs import RunOutputs, ScoredModel
from pitviper.experiment.study.statistics import LEAST_POINTS, Correlation, correlation_of, mean_of, outcome_of
from pitviper.experiment.verdict import FRAME_SETS, QUESTIONS
from pitviper.specs.experiment import PROTOCOLS

#: The columns of the paper's Table 8.
METRICS = ("recall", "precision", "map50", "map50_95")

#: By detector, budget and protocol: the models by seed.
_Groups = Mapping[tuple[str, int, str], Mapping[int, ScoredModel]]

_ANSWERS = {
    "better": "Yes",
    "worse": "No, the result is worse",
    "within noise": "The difference is within noise",
    "too few seeds": "One seed cannot say",
    "too few sequences": "Too few recordings were scored to say",
}


def study_results(study: RunOutputs) -> dict[str, Any]:
    models = study.models
    groups = _grouped(models)
    comparisons = list(comparisons_of(groups))
    scored_detectors = {model.detector for model in models}
    costs = {
        detector: study.context.output(node)
        for detector, node in study.plan.costs.items()
        if detector in scored_detectors and study.context.has(node)
    }
    sentences = _verdict(models, len(study.failures), comparisons)
    return {
        **study.common_results("study", sentences, list(_caveats(study, models))),
        "failures": [{"job": title, "error": error} for title, error in study.failures.items()],
        "table": [_row(list(by_seed.values())) for by_seed in groups.values()],
        "comparisons": comparisons,
        "correlations": list(correlations_of(groups)),
        "costs": costs,
        "runs": [_entry(model) for model in models],
        "spec": study.raw_spec.model_dump(mode="json", exclude_unset=True),
    }


def comparisons_of(groups: _Groups) -> Iterator[dict[str, Any]]:
    """Differences in mAP@50, paired by seed and by resample."""
    for detector, budget in dict.fromkeys((detector, budget) for detector, budget, _ in groups):
        for (first, second), question in QUESTIONS.items():
            firsts = groups.get((detector, budget, first), {})
            seconds = groups.get((detector, budget, second), {})
            pairs = [(firsts[seed], seconds[seed]) for seed in firsts if seed in seconds]
            if not pairs:
                continue
            for frames in FRAME_SETS:
                difference = mean_of(
                    [one.value(frames, "map50") - other.value(frames, "map50") for one, other in pairs],
                    [(one.resamples(frames) - other.resamples(frames)).tolist() for one, other in pairs],
                )
                names = {"detector": detector, "budget": budget, "question": question, "first": first, "second": second}
                yield {**names, "frames": frames, "difference": difference, "outcome": outcome_of(difference)}


def correlations_of(groups: _Groups) -> Iterator[dict[str, Any]]:
    """Of each analyzer metric with mAP@50:95 on drone frames, for each detector.

    A point is one protocol and budget, averaged over seeds: seeds repeat a training set, and would claim too much.
    """
    points: dict[tuple[str, str], dict[str, tuple[float, float]]] = defaultdict(dict)
    for (detector, _, _), by_seed in groups.items():
        models = [model for model in by_seed.values() if model.gaps]
        if not models:
            continue
        score = float(np.mean([model.value("drone_frames", "map50_95") for model in models]))
        for metric in models[0].gaps:
            if all(metric in model.gaps for model in models):
                gap = float(np.mean([model.gaps[metric] for model in models]))
                # Budgets that share a model give one point.
                points[detector, metric][models[0].folder] = gap, score
    for (detector, metric), by_model in points.items():
        gaps, scores = zip(*by_model.values(), strict=True)
        correlation = correlation_of(gaps, scores) if len(by_model) > 2 else None
        if correlation is not None:
            yield {"detector": detector, "metric": metric, **correlation, "outcome": _clarity(correlation)}


def _clarity(correlation: Correlation) -> str:
    if correlation["p"] < 0.05:
        return "clear"
    return "too few points" if correlation["points"] < LEAST_POINTS else "within noise"


def _grouped(models: Sequence[ScoredModel]) -> _Groups:
    detectors = list(dict.fromkeys(model.detector for model in models))

    def order_in_table(model: ScoredModel) -> tuple[int, int, int]:
        return detectors.index(model.detector), model.budget, PROTOCOLS.index(model.protocol)

    groups: dict[tuple[str, int, str], dict[int, ScoredModel]] = defaultdict(dict)
    for model in sorted(models, key=order_in_table):
        groups[model.detector, model.budget, model.protocol][model.seed] = model
    return dict(groups)


def _entry(model: ScoredModel) -> dict[str, Any]:
    entry = {key: getattr(model, key) for key in ("detector", "protocol", "budget", "seed")}
    entry["model"] = model.folder
    for frames in FRAME_SETS:
        entry[frames] = {metric: model.value(frames, metric) for metric in METRICS}
    entry["gaps"] = model.gaps
    return entry


def _row(models: Sequence[ScoredModel]) -> dict[str, Any]:
    """The means of models that differ only in their seed."""
    row = {key: getattr(models[0], key) for key in ("detector", "budget", "protocol", "training_frames", "real_frames")}
    row["seeds"] = [model.seed for model in models]
    for frames in FRAME_SETS:
        row[frames] = {}
        for metric in METRICS:
            resamples = [model.resamples(frames).tolist() for model in models] if metric == "map50" else []
            row[frames][metric] = mean_of([model.value(frames, metric) for model in models], resamples)
    return row


def _verdict(models: Iterable[ScoredModel], failures: int, comparisons: Sequence[Mapping[str, Any]]) -> list[str]:
    count = len({model.folder for model in models})
    failed = f", and {failures:,} of its jobs failed" if failures else ""
    sentences = [f"The study scored {count:,} {'model' if count == 1 else 'models'}{failed}."]
    on_drones = [comparison for comparison in comparisons if comparison["frames"] == "drone_frames"]
    for (first, second), question in QUESTIONS.items():
        cases = [comparison for comparison in on_drones if comparison["question"] == question]
        if len(cases) == 1:
            mean = cases[0]["difference"]["mean"]
            sentences.append(f"{question} {_ANSWERS[cases[0]['outcome']]} ({mean:+z.2f} mAP@50 on drone frames).")
        elif cases:
            outcomes = Counter(comparison["outcome"] for comparison in cases)
            tally = ", ".join(f"{outcome} in {times}" for outcome, times in outcomes.most_common())
            sentences.append(f"{question} On drone frames, {first} against {second}: {tally} of {len(cases)} cases.")
    return sentences


def _caveats(study: RunOutputs, models: Iterable[ScoredModel]) -> Iterator[str]:
    if study.plan.val_source == "synthetic":
        yield "the scores are on synthetic frames, and say little about a real camera; add --val"
    if study.raw_spec.calibrated and any(model.budget for model in models):
        yield "the synthetic protocols have seen real labels, through calibration on each budget; budget 0 has not"
    if study.raw_spec.quick:
        yield "this was a --quick study, so every model is undertrained"
