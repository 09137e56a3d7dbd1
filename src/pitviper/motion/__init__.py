"""How the camera moves, and what its scene looked like a moment ago. Arrays in, arrays out."""

from pitviper.motion.camera import CameraMotion, CameraWatch
from pitviper.motion.history import FrameHistory, stack_with_past
from pitviper.motion.past import FAR_AGES_S, NEAR_AGES_S, PAST_AGES_S, STACK_DEPTH, without_past

__all__ = [
    "FAR_AGES_S",
    "NEAR_AGES_S",
    "PAST_AGES_S",
    "STACK_DEPTH",
    "CameraMotion",
    "CameraWatch",
    "FrameHistory",
    "stack_with_past",
    "without_past",
]
