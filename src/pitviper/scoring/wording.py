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
        f"Found at {REFERENCE_FALSE_ALARMS} false alarms a frame": figure(figures["detection_rate"], ".0%"),
        "Found at the threshold": figure(shown["detection_rate"], ".0%"),
        "Precision at the threshold": figure(shown["precision"], ".0%"),
        "False alarms a frame at the threshold": figure(shown["false_alarms_per_frame"]),
    }
