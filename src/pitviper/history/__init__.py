"""A service's state folder: its alarms and other tracks, with their pictures, clips and verdicts.

`history.sqlite` has the entries, pictures, tracklets, rules, track events and waiting messages. Its format version is
SQLite's `user_version`. `clips/ID.mp4` are fragmented H.264, without marks. A clip goes on for 2 s after its last
drone, and has at most 16 frames a second after its first 20 s. After a crash it reaches to about a second before.

The default folder follows `XDG_STATE_HOME`. Further services without `--state` take `serve-2` and so on, and each finds
its own again by its cameras' names or its port.
"""

from pitviper.history.database import is_state_folder
from pitviper.history.entries import NOT_DRONE, Entry, Verdict
from pitviper.history.reading import Filter, History

__all__ = ["NOT_DRONE", "Entry", "Filter", "History", "Verdict", "is_state_folder"]
