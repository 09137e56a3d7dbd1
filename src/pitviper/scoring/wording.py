"""Scores as people read them, on the terminal and in reports alike."""

from collections.abc import Mapping

from pitviper.scoring.alarms import Alarms
from pitviper.scoring.figures import REFERENCE_FALSE_ALARMS, Figures
from pitviper.scoring.intervals import Interval

NOT_AVAILABLE = "not available"
FRAME_SETS = {"drone_frames": "Frames with a drone", "all_frames": "All frames"}


def figure(value: float | None, style: str = ".3f") -> str:
    return NOT_AVAILABLE if value is None else format(value, style)


def in_words(figures: Figures) -> dict[str, str]:
    """Each figure under its title."""
    interval, shown = figures["map50_interval"], figures["at_threshold"]
    return {
        "mAP@50": figure(figures["map50"]),
        "95% interval": f"{interval['low']:.2f} to {interval['high']:.2f}" if interval else NOT_AVAILABLE,
        "mAP@50:95": figure(figures["map50_95"]),
        "Precision at the threshold, by overlap": figure(figures["precision"]),
        "Recall at the threshold, by overlap": figure(figures["recall"]),
        f"Found at {REFERENCE_FALSE_ALARMS} false alarms a frame": figure(figures["detection_rate"], ".0%"),
        "Found at the threshold": figure(shown["detection_rate"], ".0%"),
        "Precision at the threshold": figure(shown["precision"], ".0%"),
        "False alarms a frame at the threshold": figure(shown["false_alarms_per_frame"]),
    }


def sizes_in_words(figures: Figures) -> list[list[str]]:
    """A header, and a row for each size that any drone has."""
    rows = [["Size", "Drones", "mAP@50", "Recall", "Found"]]
    for size in figures["by_size"]:
        if size["drones"]:
            shares = figure(size["map50"]), figure(size["recall"]), figure(size["detection_rate"], ".0%")
            rows.append([_size_in_words(size["from_px"], size["below_px"]), f"{size['drones']:,}", *shares])
    return rows


def _size_in_words(from_px: float, below_px: float | None) -> str:
    if below_px is None:
        return f"{from_px:g} px and more"
    return f"{from_px:g} to {below_px:g} px" if from_px else f"under {below_px:g} px"


def causes_in_words(figures: Figures) -> list[list[str]]:
    """A header, and a row for each cause of false alarms."""
    causes = figures["false_alarms_by_cause"]
    return [
        ["Cause", "False alarms", "Labelled"],
        *([name, f"{row['false_alarms']:,}", f"{row['labelled']:,}"] for name, row in causes["classes"].items()),
        ["A second box on a drone", f"{causes['duplicate']:,}", ""],
        ["Background", f"{causes['background']:,}", ""],
    ]


def alarms_in_words(alarms: Alarms) -> list[list[str]]:
    """A header, and a row for each figure that this footage can give."""
    intervals, flights, others = alarms["intervals"], alarms["flights"], alarms["other_recordings"]
    rows = [["", "Result", "95% interval"]]

    def add(title: str, result: str, interval: Interval | None = None, style: str = ".0%") -> None:
        rows.append([title, result, f"{interval['low']:{style}} to {interval['high']:{style}}" if interval else ""])

    if flights:
        add("Flights that alarmed", f"{alarms['flights_alarmed']:,} of {flights:,}", intervals["flights_alarmed"])
        add("  or were tracked under any label", f"{alarms['flights_tracked']:,} of {flights:,}")
    if alarms["median_delay_s"] is not None:
        add("Median delay, in seconds", f"{alarms['median_delay_s']:.1f}", intervals["median_delay_s"], ".1f")
    if alarms["frame_share"] is not None:
        add("A flight's frames with the drone shown", f"{alarms['frame_share']:.0%}", intervals["frame_share"])
        add("  or with a track of any label on it", figure(alarms["tracked_share"], ".0%"))
    if alarms["ignored_frames"]:
        add("  not counting these faint or hidden ones", f"{alarms['ignored_frames']:,}")
    if others:
        alarmed = f"{alarms['other_recordings_alarmed']:,} of {others:,}"
        add("Recordings without a drone that alarmed", alarmed, intervals["other_recordings_alarmed"])
    if alarms["false_alarms_per_hour"] is not None:
        add(f"False alarms in {60 * alarms['hours']:,.1f} minutes", f"{alarms['false_alarms']:,}")
        add("  of them stray: on nothing labelled", f"{alarms['stray_tracks']:,}")
        rate = f"{alarms['false_alarms_per_hour']:,.1f}"
        add("False alarms an hour", rate, intervals["false_alarms_per_hour"], ",.1f")
    return rows


def alarms_side_by_side(by_model: Mapping[str, Alarms]) -> list[list[str]]:
    """A header, and a row for each figure, with a column for each model. All are scored on the same recordings."""
    columns = [
        {
            title: f"{result} ({interval})" if interval else result
            for title, result, interval in alarms_in_words(alarms)[1:]
        }
        for alarms in by_model.values()
    ]
    # A model that alarms on no flight has no delay.
    titles = max(columns, key=len)
    return [["", *by_model], *([title, *(column.get(title, NOT_AVAILABLE) for column in columns)] for title in titles)]


def curve_in_words(alarms: Alarms) -> list[list[str]]:
    """A header, and a row for every tenth of sensitivity. Empty where the sensitivity changes nothing."""
    lowest, highest = alarms["curve"][0], alarms["curve"][-1]
    if {**lowest, "sensitivity": highest["sensitivity"]} == highest:
        return []
    rows = [["Sensitivity", "Flights", "Delay, s", "Others that alarm", "False alarms an hour"]]
    for point in alarms["curve"][::2]:
        counts = {"flights": point["flights_alarmed"], "other_recordings": point["other_recordings_alarmed"]}
        flights, others = (f"{count:,} of {dict(alarms)[total]:,}" for total, count in counts.items())
        delay, rate = figure(point["median_delay_s"], ".1f"), figure(point["false_alarms_per_hour"], ",.1f")
        rows.append([f"{point['sensitivity']:.1f}", flights, delay, others, rate])
    return rows
