"""The figures that an operator asks for, over many recordings, as JSON values. None means "not available".

A flight alarms if a reported `drone` has its centre within the label's box, widened by 3 px. Labels without track ids
are linked by their places. Where only some frames are labelled, all are tracked and only those are scored. Stills are
left out. `evaluate --track --json` has these keys under `alarms`, and lists each flight and false alarm under
`recordings`:

- `flights`, `flights_alarmed`: how many there are, and how many alarmed.
- `median_delay_s`: from a flight's first visible frame to its alarm, over the flights that alarmed.
- `frame_share`: the mean share of a flight's frames with a reported drone on it.
- `flights_tracked`, `tracked_share`: as `flights_alarmed` and `frame_share`, for a track of any label.
- `ignored_frames`: those in which a flight's drone is too faint or hidden. They count in no share.
- `other_recordings`, `other_recordings_alarmed`: the recordings without a drone, and those of them that alarmed.
- `false_alarms`: drone tracks that never lie on a drone. Of those, `stray_tracks` never lie on anything labelled.
- `hours`, `false_alarms_per_hour`: the footage in which false alarms can be told, and their rate in it.
- `curve`: the main figures for each `sensitivity` from 0 to 1, in steps of 0.05.
- `intervals`: 95% intervals, from resampling five or more recordings.
- `with_missed_flights`, `with_false_alarms`: the recordings at fault, by name.

The frame scores follow, as without `--track`. They need a search of each whole frame, so `--json` is slower.
"""

import math
from collections.abc import Callable, Sequence
from statistics import fmean, median
from typing import TypedDict

from pitviper.rng import rng_for
from pitviper.scoring.flights import Flight, RecordingScore
from pitviper.scoring.intervals import LEAST_SEQUENCES, RESAMPLES, Interval, interval
from pitviper.scoring.sensitivity import HOUR_S, CurvePoint, sensitivity_curve

#: The chance that a 95% interval leaves on each side.
_TAIL = 0.025

Statistic = Callable[[Sequence[RecordingScore]], float | None]


class AlarmIntervals(TypedDict):
    """95% intervals over recordings. The two that are named after a count are of its share, from 0 to 1."""

    flights_alarmed: Interval | None
    median_delay_s: Interval | None
    frame_share: Interval | None
    other_recordings_alarmed: Interval | None
    false_alarms_per_hour: Interval | None


class Alarms(TypedDict):
    recordings: int
    flights: int
    flights_alarmed: int
    #: Of the flights that alarmed.
    median_delay_s: float | None
    #: The mean share of a flight's frames with a reported drone on it.
    frame_share: float | None
    #: As `flights_alarmed` and `frame_share`, for tracks of any label.
    flights_tracked: int
    tracked_share: float | None
    #: Frames of flights that count for nothing in the shares, as the drone is marked too faint or hidden.
    ignored_frames: int
    #: Those without a drone, and those of them with a reported one.
    other_recordings: int
    other_recordings_alarmed: int
    #: Drone tracks that never lie on anything labelled.
    stray_tracks: int
    #: Drone tracks that never lie on a drone: the strays, and those on birds and aircraft.
    false_alarms: int
    hours: float
    false_alarms_per_hour: float | None
    intervals: AlarmIntervals
    curve: list[CurvePoint]
    #: The recordings at fault, by name.
    with_missed_flights: list[str]
    with_false_alarms: list[str]


def summarise_alarms(recordings: Sequence[RecordingScore]) -> Alarms:
    """The figures of all recordings together, each of which `score_recording` has scored."""
    flights = _flights(recordings)
    with_flights = [recording for recording in recordings if recording["flights"]]
    others = [recording for recording in recordings if not recording["has_drone"]]
    false_tracks = [track for recording in recordings for track in recording["false_tracks"]]
    tracked_shares = [flight["tracked_share"] for flight in flights if flight["tracked_share"] is not None]
    return {
        "recordings": len(recordings),
        "flights": len(flights),
        "flights_alarmed": sum(flight["alarmed"] for flight in flights),
        "median_delay_s": _median_delay_s(recordings),
        "frame_share": _frame_share(recordings),
        "flights_tracked": sum(flight["tracked"] for flight in flights),
        "tracked_share": fmean(tracked_shares) if tracked_shares else None,
        "ignored_frames": sum(flight["ignored_frames"] for flight in flights),
        "other_recordings": len(others),
        "other_recordings_alarmed": sum(bool(recording["false_tracks"]) for recording in others),
        "stray_tracks": sum(track["on"] is None for track in false_tracks),
        "false_alarms": len(false_tracks),
        "hours": _hours(recordings),
        "false_alarms_per_hour": _false_alarms_per_hour(recordings),
        "intervals": {
            "flights_alarmed": _share_interval(_alarmed_share, with_flights),
            "median_delay_s": _resampled(_median_delay_s, with_flights),
            "frame_share": _resampled(_frame_share, with_flights),
            "other_recordings_alarmed": _share_interval(_falsely_alarmed_share, others),
            "false_alarms_per_hour": _rate_interval([recording for recording in recordings if recording["judged_s"]]),
        },
        "curve": sensitivity_curve(recordings),
        "with_missed_flights": [recording["name"] for recording in with_flights if _alarmed_share([recording]) < 1],
        "with_false_alarms": [recording["name"] for recording in recordings if recording["false_tracks"]],
    }


def _flights(recordings: Sequence[RecordingScore]) -> list[Flight]:
    return [flight for recording in recordings for flight in recording["flights"]]


def _hours(recordings: Sequence[RecordingScore]) -> float:
    return sum(recording["judged_s"] for recording in recordings) / HOUR_S


def _alarmed_share(recordings: Sequence[RecordingScore]) -> float:
    return fmean(flight["alarmed"] for flight in _flights(recordings))


def _falsely_alarmed_share(recordings: Sequence[RecordingScore]) -> float:
    return fmean(bool(recording["false_tracks"]) for recording in recordings)


def _median_delay_s(recordings: Sequence[RecordingScore]) -> float | None:
    delays_s = [flight["delay_s"] for flight in _flights(recordings) if flight["delay_s"] is not None]
    return median(delays_s) if delays_s else None


def _frame_share(recordings: Sequence[RecordingScore]) -> float | None:
    shares = [flight["frame_share"] for flight in _flights(recordings) if flight["frame_share"] is not None]
    return fmean(shares) if shares else None


def _false_alarms_per_hour(recordings: Sequence[RecordingScore]) -> float | None:
    hours = _hours(recordings)
    return sum(len(recording["false_tracks"]) for recording in recordings) / hours if hours else None


def _resampled(statistic: Statistic, recordings: Sequence[RecordingScore]) -> Interval | None:
    if len(recordings) < LEAST_SEQUENCES:
        return None
    draws = rng_for(0, "resample recordings").integers(len(recordings), size=(RESAMPLES, len(recordings)))
    values = (statistic([recordings[place] for place in drawn]) for drawn in draws.tolist())
    return interval([value for value in values if value is not None])


def _share_interval(statistic: Statistic, recordings: Sequence[RecordingScore]) -> Interval | None:
    """Where all recordings agree, so does every resample. Clopper and Pearson's exact bound then stands in."""
    if (resampled := _resampled(statistic, recordings)) is None:
        return None
    bound = _TAIL ** (1 / len(recordings))
    if resampled["low"] == 1:
        return {"low": bound, "high": 1.0}
    return {"low": 0.0, "high": 1 - bound} if resampled["high"] == 0 else resampled


def _rate_interval(recordings: Sequence[RecordingScore]) -> Interval | None:
    """Without a single false alarm, Poisson's exact bound says how little the footage proves."""
    if _false_alarms_per_hour(recordings) == 0:
        return {"low": 0.0, "high": -math.log(_TAIL) / _hours(recordings)}
    return _resampled(_false_alarms_per_hour, recordings)
