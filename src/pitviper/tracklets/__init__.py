"""What is kept of a track in order to tell what it is: a small patch a frame, and its path."""

from pitviper.tracklets.labelled import CLUTTER, NO_DRONE, TRACK_CLASSES, LabelledTracklet
from pitviper.tracklets.tracklet import PATCH_PX, Sighting, Tracklet, TrackletRecorder

__all__ = [
    "CLUTTER",
    "NO_DRONE",
    "PATCH_PX",
    "TRACK_CLASSES",
    "LabelledTracklet",
    "Sighting",
    "Tracklet",
    "TrackletRecorder",
]
