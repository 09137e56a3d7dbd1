"""What a run tells the operator: which model to use, why, what real data it has seen, and how it alarms."""

from typing import Any

from pitviper.experiment.choice import REAL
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
    return {
        **_candidate(choice.chosen),
        "reason": _reason(choice),
        "recordings": {kind: alarms["recordings"] for kind, alarms in choice.shipped.items()},
        "flights": {kind: alarms["flights"] for kind, alarms in choice.shipped.items()},
        "tried": [_candidate(candidate) for candidate in choice.tried],
    }


def alarm_verdict(comparisons: list[dict[str, Any]]) -> list[str]:
    """A sentence for each set of recordings, and a warning if those that only report contradict the choice."""
    sentences = [
        f"On {_counted(comparison['shipped']['recordings'], 'recording')} {SOURCE_WORDS[comparison['source']]}, the "
        f"recommended model {_in_words(comparison['recommended'])}; the shipped one {_in_words(comparison['shipped'])}."
        for comparison in comparisons
    ]
    if any(row["source"] == "val" and _is_worse(row["recommended"], row["shipped"]) for row in comparisons):
        sentences.append(
            "So on the recordings that only report, it does worse than the shipped model. Add footage like theirs to "
            "--real, or keep the shipped model."
        )
    return sentences


def _is_worse(ours: Alarms, theirs: Alarms) -> bool:
    """It misses more flights, or has more false alarms and catches no more."""
    gained = ours["flights_alarmed"] - theirs["flights_alarmed"]
    return gained < 0 or (gained == 0 and ours["false_alarms"] > theirs["false_alarms"])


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
    if not choice.shipped:
        return "There were too few recordings to try it against the shipped model, so its alarms are unchecked."
    if choice.chosen is choice.tried[0]:
        return "No trained model caught as many flights as the shipped one without more false alarms, so that stays."
    if REAL not in choice.shipped:
        return "On rendered recordings its alarms were as good as the shipped model's, or within noise of them."
    return "On held-out recordings it caught as many flights as the shipped model, with at most one false alarm more."
