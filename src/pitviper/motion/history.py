"""A frame with its past, as a network with a history of three takes it."""

from collections.abc import Sequence

from pitviper.arrays import Array, Frame
from pitviper.motion.alignment import View
from pitviper.motion.camera import Aligner, CameraMotion, CameraWatch
from pitviper.motion.past import Past


class FrameHistory:
    """The last two seconds of one camera. Not for several threads.

    Example:
        >>> history = FrameHistory()
        >>> for number, frame in enumerate(frames):
        ...     frame, near_past, far_past = history.add(frame, number / 30)
    """

    def __init__(self, camera: CameraWatch | None = None) -> None:
        #: What the camera did up to the latest frame.
        self.motion = CameraMotion()
        self._camera, self._past = camera or CameraWatch(), Past()

    def add(self, frame: Frame, time_s: float, arrived_s: float | None = None) -> Array:
        """Take the next frame. Frames may be skipped, repeated or frozen, and may change their scene or size.

        Args:
            frame: Conditioned, uint8 [H, W].
            time_s: When it was taken.
            arrived_s: When a live frame came. That makes up for a `time_s` that sticks, or is not in seconds.

        Returns:
            uint8 [3, H, W]: the frame, its near past and its far past, aligned to it and matched to its tones.
            Wherever there is no past, a channel equals the frame.
        """
        aligned = self._camera.see(frame, time_s, arrived_s)
        self.motion = aligned.motion
        stack = self._past.stack(aligned)
        self._past.add(aligned)
        return stack


def stack_with_past(frame: Frame, earlier_frames: Sequence[Frame], ages_s: Sequence[float]) -> Array:
    """What a `FrameHistory` gives for `frame`, if its key frames were `earlier_frames`, but for rounding.

    Args:
        frame: Conditioned, uint8 [H, W].
        earlier_frames: Likewise, in any order. There may be none. `PAST_AGES_S` has the ages that serve best.
        ages_s: How long before `frame` each was taken.

    Returns:
        uint8 [3, H, W]: the frame, its near past and its far past.
    """
    aligner, past = Aligner(key_step_s=0), Past()
    by_age = dict(zip(ages_s, earlier_frames, strict=True))
    for age_s in sorted(by_age, reverse=True):
        past.add(aligner.align(View(by_age[age_s]), -age_s))
    return past.stack(aligner.align(View(frame), 0))
