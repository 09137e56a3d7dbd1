"""One camera's motion from frame to frame, with its cuts and freezes."""

from dataclasses import dataclass, field, replace

import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.conditioning.clock import FrameClock
from pitviper.motion.alignment import View, background_motion, is_cut
from pitviper.motion.freezes import LONGEST_REPEAT_S, FreezeWatch
from pitviper.motion.warping import IDENTITY

#: Frames are aligned to a key frame of up to this age. Errors then add up eight times a second, whatever the rate.
KEY_STEP_S = 0.12


@dataclass(frozen=True, eq=False)
class CameraMotion:
    """What the camera did between the frame before and this one."""

    #: float [3, 3]: takes the background's points from there to here. None where the pictures do not tell.
    homography: Floats | None = None
    #: Whether the frame shows another scene than the one before, or has another size.
    is_cut: bool = False
    #: For how long the frames have shown nothing new. 0 if this one does.
    frozen_s: float = 0.0

    @property
    def is_repeat(self) -> bool:
        return 0 < self.frozen_s <= LONGEST_REPEAT_S

    def in_pixels_of(self, to_other: Floats) -> "CameraMotion":
        """The same motion in another picture, to which the homography `to_other` leads."""
        if self.homography is None:
            return self
        return replace(self, homography=to_other @ self.homography @ np.linalg.inv(to_other))


@dataclass(frozen=True, eq=False)
class AlignedFrame:
    view: View
    motion: CameraMotion
    #: On a clock that stands still while the picture is frozen.
    time_s: float
    #: From the latest key frame before it. None if that shows something else.
    from_key: Floats | None = None
    is_key: bool = False


@dataclass(eq=False)
class Aligner:
    """Aligns each frame of one camera to the latest key frame."""

    key_step_s: float = KEY_STEP_S
    _key: View | None = None
    _key_s: float = 0.0
    #: From the key frame to the frame before.
    _latest: Floats = field(default_factory=lambda: IDENTITY)

    def align(self, view: View, time_s: float, is_frozen: bool = False) -> AlignedFrame:
        """Take the next frame. One that is frozen never becomes a key frame, nor does it end the scene."""
        from_key, step = self._from_key(view)
        is_key = not is_frozen and (from_key is None or time_s - self._key_s >= self.key_step_s)
        if is_key:
            self._key, self._key_s, self._latest = view, time_s, IDENTITY
        elif from_key is not None:
            self._latest = from_key
        return AlignedFrame(view, CameraMotion(step, from_key is None and is_key), time_s, from_key, is_key)

    def _from_key(self, view: View) -> tuple[Floats | None, Floats | None]:
        """The motion since the key frame, or None at a cut; and since the frame before, or None if it is unknown."""
        if self._key is None or self._key.frame.shape != view.frame.shape:
            return None, None
        measured = background_motion(self._key, view, self._latest)
        from_key = self._latest if measured is None else measured
        if is_cut(self._key, view, from_key):
            return None, None
        return from_key, None if measured is None else measured @ np.linalg.inv(self._latest)


class CameraWatch:
    """Follows one camera's motion. Not for several threads."""

    def __init__(self) -> None:
        self._clock, self._aligner, self._freezes = FrameClock(), Aligner(), FreezeWatch()
        self._shape: tuple[int, ...] = ()
        self._live_s = self._held_s = 0.0

    def see(self, frame: Frame, time_s: float, arrived_s: float | None = None) -> AlignedFrame:
        """Take the next frame, uint8 [H, W]. `arrived_s` is as for `FrameClock.step`."""
        # A copy, since callers reuse their buffers.
        view, step_s = View(frame.copy()), self._clock.step(time_s, arrived_s)
        if frame.shape != self._shape:
            self._shape, self._freezes = frame.shape, FreezeWatch()
        self._freezes.see(view.thumbnail, step_s)
        if self._freezes.is_wholly_frozen:
            self._held_s += step_s
        else:
            # Time passes while a slow camera repeats a frame. But the past must outlast a shutter.
            self._live_s, self._held_s = self._live_s + step_s + min(self._held_s, LONGEST_REPEAT_S), 0
        aligned = self._aligner.align(view, self._live_s, self._freezes.is_wholly_frozen)
        return replace(aligned, motion=replace(aligned.motion, frozen_s=self._freezes.frozen_s))
