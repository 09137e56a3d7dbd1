"""One camera's motion from frame to frame, with its cuts and freezes."""

from dataclasses import dataclass, replace

import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.conditioning.clock import FrameClock
from pitviper.motion.alignment import SHAKE_PX, View, background_motion, is_cut, shake
from pitviper.motion.freezes import LONGEST_REPEAT_S, FreezeWatch
from pitviper.motion.warping import IDENTITY, inverted

#: Frames are aligned to a key frame of up to this age. Errors then add up eight times a second, whatever the rate.
KEY_STEP_S = 0.12
#: A jerk smears a few frames past recognition. The scene is given up only if it stays away for longer.
_LONGEST_SMEAR_S = 0.15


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
        return replace(self, homography=to_other @ self.homography @ inverted(to_other))


@dataclass(frozen=True, eq=False)
class AlignedFrame:
    view: View
    motion: CameraMotion
    #: On a clock that stands still while the picture is frozen.
    time_s: float
    #: From the latest key frame before it. None if that shows something else.
    from_key: Floats | None = None
    is_key: bool = False
    #: Since the frame before, frozen or not.
    step_s: float = 0.0


class Aligner:
    """Aligns each frame of one camera to the latest key frame."""

    def __init__(self, key_step_s: float = KEY_STEP_S) -> None:
        self._key_step_s = key_step_s
        self._key: AlignedFrame | None = None
        #: The latest frame that could be aligned, and the homography from the key frame to it.
        self._latest: AlignedFrame | None = None
        self._key_to_latest = IDENTITY
        self._has_lost_frames = False
        #: Whether the camera was seen to stand at the latest key frame, and has done so since.
        self._is_standing = False

    def align(self, view: View, time_s: float, is_frozen: bool = False) -> AlignedFrame:
        """Take the next frame. One that is frozen never becomes a key frame, nor does it end the scene."""
        key, latest = self._key, self._latest
        if key is None or latest is None or key.view.frame.shape != view.frame.shape:
            self._is_standing = False
            return self._note(AlignedFrame(view, CameraMotion(is_cut=True), time_s, is_key=True))
        is_key = time_s - key.time_s >= self._key_step_s
        # Errors add up only from one key frame to the next, so those always get the thorough look.
        from_key, is_measured = shake(key.view, view) if self._is_standing and not is_key else None, True
        if from_key is None:
            from_key, is_measured = _motion(key.view, view, self._key_to_latest)
            self._is_standing = is_key and is_measured and from_key is not None and _is_shake(from_key)
        if from_key is None and latest is not key:
            # A fast pan has left the key frame behind, or smears what was sharp in it.
            step, is_measured = _motion(latest.view, view, IDENTITY)
            from_key, is_key = None if step is None else step @ self._key_to_latest, True
        if from_key is None:
            is_key = not is_frozen and time_s - latest.time_s > _LONGEST_SMEAR_S
            return self._note(AlignedFrame(view, CameraMotion(is_cut=not is_frozen), time_s, is_key=is_key))
        step = from_key @ inverted(self._key_to_latest) if is_measured and not self._has_lost_frames else None
        return self._note(AlignedFrame(view, CameraMotion(step), time_s, from_key, is_key and not is_frozen))

    def _note(self, aligned: AlignedFrame) -> AlignedFrame:
        self._has_lost_frames = aligned.from_key is None and not aligned.is_key
        if aligned.is_key:
            self._key, self._latest, self._key_to_latest = aligned, aligned, IDENTITY
        elif aligned.from_key is not None:
            self._latest, self._key_to_latest = aligned, aligned.from_key
        return aligned


def _is_shake(homography: Floats) -> bool:
    return bool(np.abs(homography - IDENTITY).max() < SHAKE_PX)


def _motion(before: View, after: View, guess: Floats) -> tuple[Floats | None, bool]:
    """The homography, or None if the scenes differ; and whether it was measured. Bare sky leaves it at the guess."""
    measured = background_motion(before, after, guess)
    homography = guess if measured is None else measured
    return None if is_cut(before, after, homography) else homography, measured is not None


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
        return replace(aligned, motion=replace(aligned.motion, frozen_s=self._freezes.frozen_s), step_s=step_s)
