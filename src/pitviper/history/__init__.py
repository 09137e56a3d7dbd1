"""A service's state folder: its alarms and other tracks, with their pictures, clips and verdicts."""

from pitviper.history.database import is_state_folder
from pitviper.history.entries import NOT_DRONE, Entry, Verdict
from pitviper.history.reading import Filter, History

__all__ = ["NOT_DRONE", "Entry", "Filter", "History", "Verdict", "is_state_folder"]
