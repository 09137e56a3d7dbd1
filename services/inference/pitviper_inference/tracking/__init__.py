"""Tracking of targets that are a few pixels wide, and may move further than that between frames."""

from pitviper_inference.tracking.results import Tracked, TrackEvent
from pitviper_inference.tracking.tracker import Tracker
from pitviper_inference.tracking.zones import outside_zones

__all__ = ["TrackEvent", "Tracked", "Tracker", "outside_zones"]
