"""What a run's real data can teach and show. It decides which steps the run has."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Material:
    """The defaults are those of labelled stills."""

    #: Of the part of `real` that is learnt from: whether it has boxes on drones, and labelled frames without one.
    drone_boxes: bool = True
    other_frames: bool = True
    #: Whether it has recordings with a drone and without, and such that are known by one word and have no boxes.
    drone_footage: bool = False
    other_footage: bool = False
    drone_clips: bool = False
    other_clips: bool = False
    #: The usual size of its footage's frames.
    footage_size_wh: tuple[int, int] | None = None
    #: Whether `real` is a service's state folder, whose reviewed tracks are what the classifier learns from.
    verdicts: bool = False
    #: Whether the real tracks to learn from hold both drones and others.
    both_kinds_of_track: bool = False
    #: Whether recordings are held out to choose a model on.
    choice_footage: bool = False
    #: Of the real frames that only report: whether there are any, boxes on drones, recordings, and drones in those.
    real_val: bool = True
    val_boxes: bool = True
    val_footage: bool = False
    val_flights: bool = False

    @property
    def footage(self) -> bool:
        return self.drone_footage or self.other_footage
