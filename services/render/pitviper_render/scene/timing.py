"""When a scene's frames are taken, and which instant each of them shows."""

from dataclasses import dataclass

import numpy as np

from pitviper.specs.profile import MotionProfile
from pitviper.specs.render import RenderSpec
from pitviper_render import distributions


@dataclass(frozen=True)
class Timing:
    frame_rate_hz: float
    #: Since the first frame.
    clock_s: tuple[float, ...]
    #: The scene's time in each frame. It is 0 at the middle frame, where the scene places its targets, and it stands
    #: still while the shutter is closed.
    shown_s: tuple[float, ...]

    def first(self, frames: int) -> "Timing":
        return Timing(self.frame_rate_hz, self.clock_s[:frames], self.shown_s[:frames])


def sample_timing(rng: np.random.Generator, spec: RenderSpec, motion: MotionProfile) -> Timing:
    frame_rate_hz = spec.frame_rate_hz or distributions.log_uniform(rng, motion.frame_rate_hz)
    numbers = np.arange(spec.frames_per_scene)
    if spec.sequence_times_s:
        nearest = np.rint(np.subtract(spec.sequence_times_s, spec.sequence_times_s[0]) * frame_rate_hz)
        # A slow camera has one frame for several of the times, and then gives its next ones.
        numbers = numbers + np.maximum.accumulate(nearest - numbers)
    clock_s = numbers / frame_rate_hz

    shown_s = clock_s.copy()
    freezes = rng.poisson(motion.freezes_per_s * clock_s[-1])
    for start_s in np.sort(rng.uniform(0, clock_s[-1], freezes)):
        last_open_s = np.floor(start_s * frame_rate_hz) / frame_rate_hz
        frozen = (clock_s >= last_open_s) & (clock_s <= start_s + distributions.uniform(rng, motion.freeze_s))
        shown_s[frozen] = shown_s[frozen].min(initial=last_open_s)
    shown_s -= clock_s[len(clock_s) // 2]
    return Timing(frame_rate_hz, tuple(clock_s.tolist()), tuple(shown_s.tolist()))
