"""A recording's frames in order of time, whether or not they have labels, and the choice of a frame's past.

A sequence is the video, or the name that the labels state. Otherwise it is read from the file's name: `pier_f0012.png`
and `pier/12.png` are both frame 12 of `pier`. The tags that Label Studio and Roboflow add are passed over.

A frame's past is six earlier frames of its last two seconds. They need no labels, and never count as empty. A video or
a `.npy` stack has a past. Images have one if their labels state their sequence, and they either lie at most three
frames apart, taken at 30 a second, or each state a `time_s`. File names alone give none, since unrelated stills are
numbered too.

`import`, `split`, `select`, a run's budget and uploads keep the past. A COCO export keeps it in `earlier/`, with
`time_s` and `earlier_frames` for each image. Labelling tools drop it from images.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from pitviper.arrays import Pixels

#: Of footage that states no times, such as a .npy stack or a folder of numbered frames.
ASSUMED_RATE_HZ = 30.0
#: Numbered frames that lie further apart than this were picked from their recording as stills.
_LONGEST_FOOTAGE_STEP = 3
#: A frame may stand for an age of half its own, but no younger one.
_OLDEST_RATIO = 2.0
#: Times are rounded in files.
SAME_TIME_S = 1e-5


@dataclass(frozen=True, eq=False, slots=True)
class Moment:
    """One frame of a recording. It says nothing of what the frame shows."""

    time_s: float
    #: As `Dataset.pixels` and `Dataset.pixel_digest`.
    pixels: Callable[[], Pixels]
    pixel_digest: Callable[[], str]


def nearest_earlier(timeline: Sequence[Moment], time_s: float, ages_s: Sequence[float]) -> list[Moment]:
    """The moments before `time_s` that lie nearest to these ages, each once, oldest first."""
    end = bisect_left(timeline, time_s - SAME_TIME_S, key=_time_of)
    chosen = set()
    for age_s in ages_s:
        wanted_s = time_s - age_s
        after = bisect_left(timeline, wanted_s, hi=end, key=_time_of)
        oldest_s = time_s - _OLDEST_RATIO * age_s - SAME_TIME_S
        # Rounded, so that of two frames that lie equally near it is always the older.
        gaps_s = {
            place: round(abs(timeline[place].time_s - wanted_s), 4)
            for place in (after - 1, after)
            if 0 <= place < end and timeline[place].time_s >= oldest_s
        }
        if gaps_s:
            chosen.add(min(gaps_s, key=gaps_s.__getitem__))
    return [timeline[place] for place in sorted(chosen)]


def are_successive(frame_numbers: Sequence[int]) -> bool:
    """Whether a recording's numbered frames lie close enough together to be footage."""
    steps = [later - earlier for earlier, later in pairwise(sorted(frame_numbers))]
    return bool(steps) and median(steps) <= _LONGEST_FOOTAGE_STEP


def _time_of(moment: Moment) -> float:
    return moment.time_s
