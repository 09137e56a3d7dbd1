"""A tracklet with what is known of its class."""

from dataclasses import dataclass

from pitviper.tracklets.tracklet import Tracklet

#: What the tracker follows that is no aircraft and no bird: cloud, noise, lamps, leaves, traffic, insects.
CLUTTER = "clutter"
TRACK_CLASSES = ("drone", "bird", "airplane", "helicopter", CLUTTER)
NO_DRONE = TRACK_CLASSES[1:]


@dataclass(frozen=True, eq=False)
class LabelledTracklet:
    tracklet: Tracklet
    #: The classes that it may be, of `TRACK_CLASSES`: one where that is known, or several, as in `NO_DRONE`.
    labels: tuple[str, ...]
    #: Tracks of one recording are alike, so they are weighed and held out together.
    recording: str = ""
    is_synthetic: bool = False

    def __post_init__(self) -> None:
        if not self.labels or not set(self.labels) <= set(TRACK_CLASSES):
            raise ValueError(f"a track's labels are one or more of {', '.join(TRACK_CLASSES)}, not {self.labels}")
