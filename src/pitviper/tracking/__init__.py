"""Tracking of targets that are a few pixels wide, and may move further than that between frames."""

from pitviper.tracking.results import Tracked, TrackEvent
from pitviper.tracking.tracker import Tracker
from pitviper.tracking.zones import outside_zones

__all__ = ["TrackEvent", "Tracked", "Tracker", "outside_zones"]
