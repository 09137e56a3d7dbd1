"""How the camera moves, and what its scene looked like a moment ago. Arrays in, arrays out.

The near past is the median of three frames from about 0.1 to 0.5 s before, and shows what flies. The far past is from
about 1 to 2 s before, and shows what creeps or has just stopped. Both are aligned to the frame and matched to its
tones. Where there is no past, as after a cut or on ground that has just come into view, they equal the frame.

Alignment follows pan, roll, zoom and perspective, in steps of up to a third of the frame. At least six corners, far
apart, must agree, so a lone drone is never taken for the camera's motion. In bare sky, a pan counts as the target's own
motion. Burned-in text and stuck pixels are left out of the comparison, but digits that change are not.

The pictures of a folder are each searched alone, until 15 in a row prove to be a video's frames by their numbers, their
scene and what is found in them.
"""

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
