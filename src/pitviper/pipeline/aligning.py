"""The stage between conditioning and the detector. Unlike conditioning, it needs a camera's frames in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2

from pitviper.arrays import Array, Boxes, Floats, Frame
from pitviper.conditioning import Conditioned
from pitviper.conditioning.borders import Region
from pitviper.detections import Detections
from pitviper.motion import CameraMotion, CameraWatch
from pitviper.motion.camera import AlignedFrame
from pitviper.motion.changes import ChangeWatch
from pitviper.motion.past import PartialStack, Past
from pitviper.motion.warping import between_boxes
from pitviper.pipeline.schedule import SearchSchedule
from pitviper.tracking import Tracked, Tracker
from pitviper.tracking.attention import Expected
from pitviper.tracking.scene import Scene

#: Between two searches of the whole frame, this many of a frame's changes get a look.
_MOST_CHANGES = 2
#: A repeat that went through a lossy codec differs from its picture by at most these grey levels.
_COPY_LEVELS = 3


@dataclass(frozen=True, eq=False)
class Glance:
    """What is known of a frame for which no search of the whole is due."""

    stack: PartialStack
    #: float [N, 2] in the conditioned frame: where something has moved.
    changes_xy: Floats
    #: The time since the frame before.
    step_s: float
    #: Whether it is the frame before once more.
    is_copy: bool


@dataclass(frozen=True, eq=False)
class Searched:
    """What the model reported in a frame. Boxes are in the pixels of the user's frame."""

    found: Detections
    #: Where it looked. None if that was everywhere.
    parts_xyxy: Boxes | None = None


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
    #: None if the whole frame is to be searched. Otherwise the pasts equal the frame until `complete_past`.
    glance: Glance | None = None

    @cached_property
    def to_file(self) -> Floats:
        """The homography from the pixels of `view.frame` to those of the user's frame."""
        return between_boxes((0, 0, *self.view.frame.shape[::-1]), self.view.region)

    @cached_property
    def motion_in_file(self) -> CameraMotion | None:
        return self.motion and self.motion.in_pixels_of(self.to_file)

    def complete_past(self, windows: Sequence[Region] | None = None) -> None:
        """Put the pasts into these windows of `stack`, or into all of it."""
        if self.glance and self.stack is not None:
            self.glance.stack.complete(windows)

    def expected(self, tracker: Tracker) -> list[Expected]:
        assert self.glance is not None
        return tracker.expected(self.glance.step_s, self.motion_in_file or CameraMotion())

    def track(self, tracker: Tracker, detections: Detections, searched_xyxy: Boxes | None = None) -> Tracked:
        """Give the tracker this frame, and the detections in the pixels of the user's frame."""
        return tracker.update(
            detections,
            self.time_s,
            self.view.picture,
            self.arrived_s,
            motion=self.motion_in_file,
            scene=None if self.stack is None else Scene(self.stack, self.to_file),
            searched_xyxy=searched_xyxy,
        )


class AlignStage:
    """Of one camera. It does only what the model and the tracker need. Not for several threads at once."""

    def __init__(self, is_tracked: bool) -> None:
        self._is_tracked = is_tracked
        self._past: Past | None = None
        self._camera, self._schedule, self._changes = CameraWatch(), SearchSchedule(), ChangeWatch()
        self._before: Frame | None = None

    def align(
        self,
        view: Conditioned,
        history: int,
        time_s: float,
        arrived_s: float | None = None,
        search_interval_s: float = 0,
    ) -> Aligned:
        """Take the next frame, for a model whose card has this `history`. The model may change between frames."""
        if history == 1 and not search_interval_s:
            self._past = None
            motion = self._camera.see(view.frame, time_s, arrived_s).motion if self._is_tracked else None
            return Aligned(view, time_s, arrived_s, motion)
        # A model that takes one frame needs no past, but the look for what has moved does.
        past = self._past = self._past or Past()
        frame = self._camera.see(view.frame, time_s, arrived_s)
        if not search_interval_s or self._schedule.is_due(frame, search_interval_s):
            glance, stack = None, past.stack(frame)
        else:
            glance = self._glance(frame, past.partial_stack(frame))
            stack = glance.stack.pixels
        past.add(frame)
        self._before = frame.view.frame
        return Aligned(view, time_s, arrived_s, frame.motion, stack if history > 1 else None, glance)

    def _glance(self, frame: AlignedFrame, stack: PartialStack) -> Glance:
        pixels = stack.pixels[0]
        is_copy = frame.motion.frozen_s > 0 and cv2.norm(pixels, self._before, cv2.NORM_INF) <= _COPY_LEVELS
        changes_xy = self._changes.strongest_xy(*stack.at_half_size(), frame.step_s, _MOST_CHANGES)
        return Glance(stack, changes_xy, frame.step_s, is_copy)
