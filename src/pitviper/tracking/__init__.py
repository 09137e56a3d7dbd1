"""Tracking of targets that are a few pixels wide, and may move further than that between frames.

`Tracker` also takes any other detector's boxes. It then measures the camera's motion itself, and has no classifier. For
a live camera, also give `update` the frame's `arrived_s`, from `time.monotonic()`.

    from pitviper.conditioning import Conditioner
    from pitviper.tracking import Tracker

    conditioner, tracker = Conditioner(), Tracker(detector.card.threshold)  # one of each for a camera
    for time_s, frame in camera:
        view = conditioner.condition(frame)  # view.corrections says what was undone
        tracked = tracker.update(detector.detect(view, tracker.min_score), time_s, frame)
    ends = tracker.finish()

To run a `model.onnx` yourself, `pitviper.motion.FrameHistory` builds each frame's past.
"""

from pitviper.tracking.results import Tracked, TrackEvent
from pitviper.tracking.tracker import Tracker
from pitviper.tracking.zones import outside_zones

__all__ = ["TrackEvent", "Tracked", "Tracker", "outside_zones"]
