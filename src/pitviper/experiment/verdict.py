"""Whether one protocol beat another, in figures and in plain words."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from pitviper.scoring import Interval, paired_interval
from pitviper.scoring.intervals import LEAST_SEQUENCES
from pitviper.steps.evaluate import Evaluation

FrameSet = Literal["drone_frames", "all_frames"]
FRAME_SETS: tuple[FrameSet, ...] = ("drone_frames", "all_frames")
Outcome = Literal["better", "worse", "within noise", "too few sequences"]

#: A bound under this is shown as 0.00, and claims nothing.
LEAST_BOUND = 0.005

#: Each pair differs in one thing, and answers this question.
QUESTIONS = {
    ("finetune", "real-only"): "Does pre-training on synthetic frames help?",
    ("synthetic", "real-only"): "Do synthetic frames beat the real ones?",
    ("finetune", "synthetic"): "Do the real frames add to synthetic ones?",
    ("synthetic-birds", "synthetic"): "Do more birds help pre-training?",
    ("finetune-birds", "finetune"): "Do real frames without a drone help?",
}


class Comparison(TypedDict):
    question: str
    first: str
    second: str
    frames: FrameSet
    #: Of mAP@50: the first's less the second's.
    difference: float
    interval: Interval | None
    outcome: Outcome


def compare(evaluations: Mapping[str, Evaluation]) -> list[Comparison]:
    comparisons: list[Comparison] = []
    for (first, second), question in QUESTIONS.items():
        if first not in evaluations or second not in evaluations:
            continue
        one, other = evaluations[first], evaluations[second]
        for frames in FRAME_SETS:
            interval = paired_interval(one["resamples"][frames], other["resamples"][frames])
            comparisons.append(
                {
                    "question": question,
                    "first": first,
                    "second": second,
                    "frames": frames,
                    "difference": _map50(one, frames) - _map50(other, frames),
                    "interval": interval,
                    "outcome": _outcome(interval),
                }
            )
    return comparisons


def direction_of(intervals: Sequence[Interval]) -> Literal["better", "worse", "within noise"]:
    """A difference counts only if all of its intervals lie on one side of zero."""
    if all(interval["low"] >= LEAST_BOUND for interval in intervals):
        return "better"
    if all(interval["high"] <= -LEAST_BOUND for interval in intervals):
        return "worse"
    return "within noise"


def verdict(evaluations: Mapping[str, Evaluation], comparisons: Sequence[Comparison], real_val: bool) -> list[str]:
    """A headline, then the sentences behind it."""
    scored = {protocol: f"{_map50(evaluation, 'drone_frames'):.2f}" for protocol, evaluation in evaluations.items()}
    if not real_val:
        return [
            # A run on a state folder learns from real tracks, and still has no real frames.
            "This run has no real frames to score on, so its scores are on synthetic frames.",
            f"The model reaches an mAP@50 of {scored['synthetic']} on rendered drones that it has not seen, which "
            "says little about a real camera. To find out, give --real your own labelled frames or sorted clips.",
        ]
    against_real = [comparison for comparison in comparisons if comparison["second"] == "real-only"]
    if not against_real:
        return [
            "This run cannot say whether synthetic data helped, as it has no real-only model to compare with.",
            f"Trained on synthetic frames alone, the model reaches an mAP@50 of {scored['synthetic']} on the real "
            "frames that hold a drone.",
        ]
    on_drones, on_all = against_real[:2]
    trained = "Pre-trained on synthetic frames" if on_drones["first"] == "finetune" else "Trained on synthetic frames"
    return [
        _headline(on_drones["outcome"], on_all["outcome"]),
        f"{trained}, the model reaches an mAP@50 of {scored[on_drones['first']]} on the frames that hold a drone, "
        f"against {scored['real-only']} for the same model trained on the real frames alone: {_gain(on_drones)}.",
        f"On all frames, with birds, aircraft or empty sky among them, there is {_gain(on_all)}.",
        "The intervals show how the difference moves with the recordings that are scored. They leave out the luck of "
        "training, for which repeat the run with another --seed.",
    ]


def _headline(on_drones: Outcome, on_all: Outcome) -> str:
    outcomes = {on_drones, on_all}
    if outcomes == {"better", "worse"}:
        return "Synthetic data helped by one measure and did harm by the other."
    for outcome, effect in (("better", "helped"), ("worse", "did harm")):
        if outcome in outcomes:
            where = "on the frames with a drone" if on_drones == outcome else "when all frames count"
            return f"Synthetic data {effect}." if len(outcomes) == 1 else f"Synthetic data {effect} {where}."
    if "too few sequences" in outcomes:
        return f"Too few recordings were scored to say whether synthetic data helped: that takes {LEAST_SEQUENCES}."
    return "These frames cannot show whether synthetic data helped: the difference is within noise."


def _gain(comparison: Comparison) -> str:
    difference = f"a difference of {comparison['difference']:+z.2f}"
    if (interval := comparison["interval"]) is None:
        return difference
    noise = ", which is within noise" if comparison["outcome"] == "within noise" else ""
    return f"{difference} (95% interval {interval['low']:+.2f} to {interval['high']:+.2f}){noise}"


def _outcome(interval: Interval | None) -> Outcome:
    if interval is None:
        return "too few sequences"
    return direction_of([interval])


def _map50(evaluation: Evaluation, frames: FrameSet) -> float:
    value = evaluation["scores"][frames]["map50"]
    assert value is not None, "frames without a drone are refused before they are scored"
    return value
