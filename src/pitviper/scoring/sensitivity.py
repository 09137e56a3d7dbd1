"""Flights caught against false alarms at every sensitivity, from one pass over the recordings."""

from collections.abc import Sequence
from statistics import median
from typing import TypedDict

from pitviper.scoring.flights import SENSITIVITIES, Flight, RecordingScore

HOUR_S = 3600


class CurvePoint(TypedDict):
    """The figures of `Alarms`, as they would be at this sensitivity."""

    sensitivity: float
    flights_alarmed: int
    median_delay_s: float | None
    other_recordings_alarmed: int
    false_alarms: int
    false_alarms_per_hour: float | None


def sensitivity_curve(recordings: Sequence[RecordingScore]) -> list[CurvePoint]:
    return [_point(recordings, sensitivity) for sensitivity in SENSITIVITIES]


def _point(recordings: Sequence[RecordingScore], sensitivity: float) -> CurvePoint:
    flights = [flight for recording in recordings for flight in recording["flights"]]
    alarmed = [flight for flight in flights if any(step["sensitivity"] <= sensitivity for step in flight["onsets"])]
    delays_s = [delay_s for flight in alarmed if (delay_s := _delay_s(flight, sensitivity)) is not None]
    false_alarms = [sum(least <= sensitivity for least in recording["false_from"]) for recording in recordings]
    hours = sum(recording["judged_s"] for recording in recordings) / HOUR_S
    return {
        "sensitivity": sensitivity,
        "flights_alarmed": len(alarmed),
        "median_delay_s": median(delays_s) if delays_s else None,
        "other_recordings_alarmed": sum(
            count > 0 and not recording["has_drone"] for count, recording in zip(false_alarms, recordings, strict=True)
        ),
        "false_alarms": sum(false_alarms),
        "false_alarms_per_hour": sum(false_alarms) / hours if hours else None,
    }


def _delay_s(flight: Flight, sensitivity: float) -> float | None:
    return next(onset["delay_s"] for onset in flight["onsets"] if onset["sensitivity"] <= sensitivity)
