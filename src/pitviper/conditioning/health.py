"""Whether Pitviper can see through a camera, and if not, why and what to do about it."""

from collections import deque
from typing import NamedTuple

from pitviper.arrays import Frame
from pitviper.conditioning.clock import DEFAULT_STEP_S, LONG_STEP_S, FrameClock
from pitviper.conditioning.picture_faults import Signs, picture_faults, signs_of, thinned

#: A frame is sampled once a second, and the faults go by this many samples.
_SAMPLES = 15
_SAMPLE_STEP_S = 1.0
#: Fewer may all be of a camera that is starting up, so the summary does not hold them against it.
_SETTLED_SAMPLES = 7

_PICTURE_MESSAGES = {
    "flat": "the picture is flat, so nothing can be seen; check the lens cap, the shutter and the video signal",
    "frozen": "the picture is frozen, so nothing new can be seen; restart the camera or its encoder",
    "noisy": "the picture is very noisy, so small drones are missed; check the lens, the camera's gain and its cable",
    "inverted": "warm things look dark, as in black-hot, so drones are missed; "
    "set black_hot (--black-hot) if the camera is black-hot, and only then",
    "blurred": "the picture is blurred, so small drones are missed; focus the lens, and clean or dry it",
}
#: Where it is known whether the frames were read as black-hot.
_POLARITY_MESSAGES = {
    False: "the picture looks black-hot, so drones are missed; give --black-hot, or set the camera to white-hot",
    True: "the picture is read as black-hot but looks white-hot, so drones are missed; leave out --black-hot",
}
_SPARSE = (
    f"the frames are over {LONG_STEP_S:g} s apart, too far to confirm a track, so every detection is reported, "
    "false ones too; give more frames a second, or check that the frame rate and timestamps are in seconds"
)
_STUCK = "the timestamps stand still or go back, so the time between frames is estimated; check the source's clock"

KINDS = (*_PICTURE_MESSAGES, "sparse")


class Problem(NamedTuple):
    #: Such as `frozen`. It stays the same for programs, while the message may change.
    kind: str
    #: The cause, what follows from it, and the fix.
    message: str


class Health:
    """Watches one camera or recording. It can judge a single frame, and grows surer with more."""

    def __init__(self, *, black_hot: bool | None = None, is_tracked: bool = False, is_one_camera: bool = True) -> None:
        """`black_hot` says whether the frames were inverted on reading. Timestamps matter only if it `is_tracked`.

        Unless it `is_one_camera`, as with a folder of unrelated stills, no frame is compared with another.
        """
        self.black_hot = black_hot
        self.clock = FrameClock()
        self._is_tracked, self._is_one_camera = is_tracked, is_one_camera
        self._samples: deque[Signs] = deque(maxlen=_SAMPLES)
        self._before: Frame | None = None
        self._due_s = 0.0
        self._frames = 0
        self._faults: list[str] = []
        self._lasting: dict[str, Problem] = {}

    def see(self, frame: Frame, time_s: float | None = None, arrived_s: float | None = None) -> None:
        """Take every frame, uint8 [H, W], as the detector gets it but without bars. Stills need no `time_s`."""
        self.clock.step(self._frames * DEFAULT_STEP_S if time_s is None else time_s, arrived_s)
        self._frames += 1
        if self.clock.elapsed_s >= self._due_s or (not self._is_one_camera and self._frames <= _SAMPLES):
            self._due_s = self.clock.elapsed_s + _SAMPLE_STEP_S
            self._sample(frame)

    def forget_pictures(self) -> None:
        """For a camera that has been away, and may have been mended. The clock goes on."""
        self._samples.clear()
        self._before, self._faults, self._due_s = None, [], 0

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Why drones may be missed now, or false ones reported."""
        problems = [Problem(fault, self._message(fault)) for fault in self._faults]
        if self._is_tracked and self.clock.is_sparse:
            problems.append(Problem("sparse", _SPARSE))
        return tuple(problems)

    @property
    def corrections(self) -> tuple[str, ...]:
        """What is wrong with the timestamps now, and made up for."""
        if self._is_tracked and self.clock.is_stuck:
            return (_STUCK,)
        if self._is_tracked and self.clock.unit != "seconds":
            return (f"the timestamps are in {self.clock.unit}, and are read as such; give them in seconds",)
        return ()

    def summary(self) -> list[str]:
        """For the end of a recording: what is wrong now, and what was wrong for a stretch of it."""
        problems = self._lasting | {problem.kind: problem for problem in self.problems}
        messages = [problem.message for problem in problems.values()]
        # A clip may end before a freeze has outlasted a shutter. It is frozen too if it never changed at all.
        if "frozen" not in problems and {signs.changed for signs in list(self._samples)[1:]} == {0}:
            messages.append(_PICTURE_MESSAGES["frozen"])
        return [*messages, *self.corrections]

    def _message(self, fault: str) -> str:
        if fault == "inverted" and self.black_hot is not None:
            return _POLARITY_MESSAGES[self.black_hot]
        return _PICTURE_MESSAGES[fault]

    def _sample(self, frame: Frame) -> None:
        thin = thinned(frame)
        self._samples.append(signs_of(thin, self._before))
        self._before = thin if self._is_one_camera else None
        self._faults = [fault for fault, is_there in picture_faults(self._samples).items() if is_there]
        if len(self._samples) >= _SETTLED_SAMPLES:
            self._lasting |= {problem.kind: problem for problem in self.problems}
