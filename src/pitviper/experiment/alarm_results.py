"""What a run tells the operator: which model to use, why, what real data it has seen, and how it alarms."""

from typing import Any

from pitviper.experiment.graph import Context
from pitviper.experiment.nodes.choosing import Candidate, Choice
from pitviper.experiment.recommending import AlarmSource, Recommendation
from pitviper.model import SHIPPED
from pitviper.scoring import Alarms

SOURCE_WORDS: dict[AlarmSource, str] = {
    "val": "that had no say in the model",
    "held-out": "held out of --real, on which the model was chosen",
    "rendered": "that were rendered, and on which the model was chosen",
}


def alarm_results(recommendation: Recommendation, context: Context) -> list[dict[str, Any]]:
    return [
        {
            "source": comparison.source,
            "recommended": context.output(comparison.recommended).manifest["alarms"],
            "shipped": context.output(comparison.shipped).manifest["alarms"],
        }
        for comparison in recommendation.comparisons
    ]


def choice_results(choice: Choice) -> dict[str, Any]:
    sets = {"real": choice.shipped.real, "rendered": choice.shipped.rendered} if choice.shipped else {}
    return {
        **_candidate(choice.chosen),
        "reason": _reason(choice),
        "recordings": {kind: alarms["recordings"] for kind, alarms in sets.items() if alarms},
        "flights": {kind: alarms["flights"] for kind, alarms in sets.items() if alarms},
        "tried": [_candidate(candidate) for candidate in choice.tried],
    }


def alarm_verdict(comparisons: list[dict[str, Any]]) -> list[str]:
    """A sentence for each set of recordings."""
    return [
        f"On {_counted(comparison['shipped']['recordings'], 'recording')} {SOURCE_WORDS[comparison['source']]}, the "
        f"recommended model {_in_words(comparison['recommended'])}; the shipped one {_in_words(comparison['shipped'])}."
        for comparison in comparisons
    ]


def _in_words(alarms: Alarms) -> str:
    clauses = []
    if alarms["flights"]:
        delay = "" if alarms["median_delay_s"] is None else f" after {alarms['median_delay_s']:.1f} s"
        clauses.append(f"catches {alarms['flights_alarmed']:,} of {_counted(alarms['flights'], 'flight')}{delay}")
    if (rate := alarms["false_alarms_per_hour"]) is not None:
        clauses.append(f"gives {_counted(alarms['false_alarms'], 'false alarm')} ({rate:,.0f} an hour)")
    return " and ".join(clauses)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _candidate(candidate: Candidate) -> dict[str, Any]:
    values = {
        "detector": candidate.detector,
        "classifier": "taught" if candidate.is_taught else SHIPPED,
        "threshold": candidate.threshold,
        "sensitivity": candidate.sensitivity,
        "passes": candidate.passes,
    }
    return values | (candidate.outcome._asdict() if candidate.outcome else {})


def _reason(choice: Choice) -> str:
    if choice.shipped is None:
        return "There were too few recordings to try it against the shipped model, so its alarms are unchecked."
    if choice.chosen is choice.tried[0]:
        return "No trained model caught as many flights as the shipped one without more false alarms, so that stays."
    if choice.shipped.real is None:
        return "On rendered recordings its alarms were as good as the shipped model's, or within noise of them."
    return "On held-out recordings it missed no more flights than the shipped model, and gave no more false alarms."
