"""The stage between conditioning and the detector. Unlike those two, it needs a camera's frames in order."""

from dataclasses import dataclass

from pitviper.arrays import Array
from pitviper.conditioning import Conditioned
from pitviper.detections import Detections
from pitviper.motion import CameraMotion, CameraWatch, FrameHistory
from pitviper.motion.warping import between_boxes
from pitviper.tracking import Tracked, Tracker
from pitviper.tracking.scene import Scene


@dataclass(frozen=True, eq=False)
class Aligned:
    """A frame that is ready for the detector and the tracker."""

    view: Conditioned
    time_s: float = 0.0
    arrived_s: float | None = None
    #: In the pixels of `view.frame`. None if nothing needs it.
    motion: CameraMotion | None = None
    #: uint8 [3, h, w]: `view.frame` and its past. None for a still, and for a model that takes one frame.
    stack: Array | None = None

    def track(self, tracker: Tracker, detections: Detections) -> Tracked:
        """Give the tracker this frame, and the detections in the pixels of the user's frame."""
        to_file = between_boxes((0, 0, *self.view.frame.shape[::-1]), self.view.region)
        motion = self.motion and self.motion.in_pixels_of(to_file)
        scene = None if self.stack is None else Scene(self.stack, to_file)
        return tracker.update(detections, self.time_s, self.view.picture, self.arrived_s, motion=motion, scene=scene)


class AlignStage:
    """Of one camera. It does only what the model and the tracker need. Not for several threads at once."""

    def __init__(self, is_tracked: bool) -> None:
        self._is_tracked = is_tracked
        self._history: FrameHistory | None = None
        self._camera = CameraWatch()

    def align(self, view: Conditioned, history: int, time_s: float, arrived_s: float | None = None) -> Aligned:
        """Take the next frame, for a model whose card has this `history`. The model may change between frames."""
        if history > 1:
            self._history = self._history or FrameHistory(self._camera)
            stack = self._history.add(view.frame, time_s, arrived_s)
            return Aligned(view, time_s, arrived_s, self._history.motion, stack)
        self._history = None
        motion = self._camera.see(view.frame, time_s, arrived_s).motion if self._is_tracked else None
        return Aligned(view, time_s, arrived_s, motion)
