"""Scores as people read them, on the terminal and in reports alike."""

from pitviper.scoring.figures import REFERENCE_FALSE_ALARMS, Figures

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
    for each in (each for each in figures["by_size"] if each["drones"]):
        low, high = each["from_px"], each["below_px"]
        size = f"{low:g} px and more" if high is None else f"{low:g} to {high:g} px" if low else f"under {high:g} px"
        shares = figure(each["map50"]), figure(each["recall"]), figure(each["detection_rate"], ".0%")
        rows.append([size, f"{each['drones']:,}", *shares])
    return rows


def causes_in_words(figures: Figures) -> list[list[str]]:
    """A header, and a row for each cause of false alarms."""
    causes = figures["false_alarms_by_cause"]
    return [
        ["Cause", "False alarms", "Labelled"],
        *([name, f"{each['false_alarms']:,}", f"{each['labelled']:,}"] for name, each in causes["classes"].items()),
        ["A second box on a drone", f"{causes['duplicate']:,}", ""],
        ["Background", f"{causes['background']:,}", ""],
    ]
