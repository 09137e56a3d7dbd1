"""Whether a track has ever moved, and how a target that has stopped is kept. Only for a detector that sees the past.

A detector that sees the past finds a drone before land by its motion. So what it finds there that has never moved is a
lamp, a vent or a stuck pixel, and a drone that stops there fades from its sight though it is as plain as ever in the
frame.

- A target in open sky is reported for as long as it is detected, even if it has never moved.
- One before land is reported once it has moved about 2 px and a seventh of its span. With a classifier, it is also
  reported after 1 s if its mean score is halfway from the threshold to 1, or if it spans 12 to 56 px and its pixels
  keep changing, as those of a drone that rocks do.
- One sharp pixel that keeps its place in the picture, or lies on a thin white stroke, is not reported.
- A small one that neither stands out nor differs clearly from its past is reported after 0.8 s of sure detections.
- One that flies on where the detector misses it is held by its difference from the past, for at most 2 s.
- One that stops before land is held by its patch, for 200 times as long as it was detected and at most 20 minutes.
"""

import math
from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Floats
from pitviper.motion.warping import moved_pairs
from pitviper.tracking.scene import Appearance, Scene

#: A target passes the blobs round it this many times, in this many frames. Noise passes them about three times.
_LEAST_SALIENCE, _LEAST_SALIENT_LOOKS = 5.0, 3
#: No patch of noise is this large. A near target is too broad to pass as a blob.
_LARGEST_NOISE_PX = 56
#: A fainter one counts once the detector has been sure of it for this long, which outlasts the near past.
_LONGEST_NOISE_S = 0.8
#: A detection's centre wanders by less than this, in pixels and in spans together, on something that stands still.
_TRAVEL_PX, _TRAVEL_SPANS = 1.5, 0.15
#: The camera's motion is known to about this share of itself.
_PAN_ERROR_SHARE = 0.02
#: A track may hop from one lamp to the next, so the pixels must also have changed, in this many frames.
_LEAST_CHANGES = 2
#: A drone that holds its place still rocks, which changes its pixels in this many looks in a row.
_ROCKING_LOOKS = 8
#: The air does the same to a smaller lamp. The classifier takes a larger target for clutter once it has seen it stand.
_ROCKING_SPANS_PX = (12, 56)
#: A track waits while it has looked like a stuck pixel or text in over this share of its latest ten or so frames.
_MOST_FIXTURE_SHARE, _FIXTURE_FADING = 0.12, 0.1
#: In this share of its frames, a target that has never moved must have been seen in open sky.
_SKY_SHARE = 0.7
#: That is a costly look, so after so many frames it is made only in one of so many.
_SKY_LOOK_STEP = 4
#: After this long with no past, as in a long and fast pan, stillness cannot be told and is not held against a track.
_LONGEST_WITHOUT_PAST_S = 0.5
#: A target is held by its patch once the detector has been sure of it for this long, and then for this many times as
#: long as that, up to a limit. So a brief mistake on a car that parks does not last.
_LEAST_DETECTED_S, _HOLD_FACTOR, _LONGEST_HOLD_S = 0.3, 200, 1200
#: Its patch is renewed this often.
_APPEARANCE_STEP_S = 0.09
#: One that flies on over changing ground is held by its difference from the past. That says less of what it is.
_CHANGE_HOLD_FACTOR, _LONGEST_CHANGE_HOLD_S = 10, 2


@dataclass(eq=False)
class Movement:
    """Of one track."""

    #: Where it began: in the picture, and on the ground, as that has moved since.
    first_xy: Floats
    origin_xy: Floats
    has_moved: bool = False
    _salient_looks: int = 0
    _sure_s: float = 0.0
    _fixture_share: float = 0.0
    _changes: int = 0
    _rocking_looks: int = 0
    _looks: int = 0
    _sky_looks: int = 0
    _is_in_sky: bool = False
    _with_past_s: float = 0.0
    _without_past_s: float = 0.0

    _appearance: Appearance | None = None
    #: A fading mean of how much warmer than the ground it is.
    _rise_levels: float = 0.0
    _detected_s: float = 0.0
    #: What `_detected_s` was when its appearance was last noted.
    _noted_s: float = -math.inf
    _held_s: float = 0.0

    @property
    def stands_out(self) -> bool:
        """Whether it is more than noise. A codec holds each patch of noise for some frames, so those line up too."""
        return self._salient_looks >= _LEAST_SALIENT_LOOKS or self._sure_s >= _LONGEST_NOISE_S

    @property
    def is_object(self) -> bool:
        """Whether it is something in the scene, and not noise, a stuck pixel or text."""
        return self.stands_out and self._fixture_share <= _MOST_FIXTURE_SHARE

    @property
    def is_rocking(self) -> bool:
        """Whether it keeps changing where it stands, as no lamp or vent does."""
        return self._rocking_looks >= _ROCKING_LOOKS

    @property
    def may_be_target(self) -> bool:
        if not self.is_object:
            return False
        is_unknown = self._without_past_s > max(_LONGEST_WITHOUT_PAST_S, self._with_past_s)
        return self.has_moved or is_unknown or self._sky_looks >= _SKY_SHARE * self._looks > 0

    def follow_ground(self, homography: Floats) -> None:
        self.origin_xy = np.array(moved_pairs([self.origin_xy.tolist()], homography)[0])

    def see(self, scene: Scene, box_xyxy: Floats, step_s: float, is_reported: bool, is_sure: bool) -> None:
        """Note a detection. One that is reported already needs no further look at its surroundings."""
        left, top, right, bottom = box_xyxy.tolist()
        centre_xy, span_px = ((left + right) / 2, (top + bottom) / 2), max(right - left, bottom - top)
        if not self.stands_out:
            self._sure_s += step_s * is_sure
            is_near = is_sure and span_px > _LARGEST_NOISE_PX * scene.to_file[0, 0]
            self._salient_looks += is_near or scene.salience(box_xyxy) >= _LEAST_SALIENCE
        if not is_reported:
            self._judge_sharpness(scene, box_xyxy, travel_px=math.dist(centre_xy, self.first_xy))
        if self.has_moved:
            return
        self._with_past_s += step_s * scene.has_past
        self._without_past_s += step_s * (not scene.has_past)
        least_px = _TRAVEL_PX + _TRAVEL_SPANS * span_px
        is_stuck = math.dist(centre_xy, self.first_xy) < least_px and scene.is_one_pixel(box_xyxy)
        may_rock = not is_reported and _ROCKING_SPANS_PX[0] <= span_px / scene.to_file[0, 0] <= _ROCKING_SPANS_PX[1]
        has_changed = (may_rock or self._changes < _LEAST_CHANGES) and not is_stuck and scene.has_changed(box_xyxy)
        self._changes += has_changed
        self._rocking_looks = self._rocking_looks + 1 if may_rock and has_changed else 0
        pan_error_px = _PAN_ERROR_SHARE * math.dist(self.origin_xy, self.first_xy)
        has_travelled = math.dist(centre_xy, self.origin_xy) > least_px + pan_error_px
        self.has_moved = has_travelled and self._changes >= _LEAST_CHANGES
        if not (is_reported or self.has_moved):
            if not is_stuck and (self._looks < _SKY_LOOK_STEP or self._looks % _SKY_LOOK_STEP == 0):
                self._is_in_sky = scene.is_in_open_sky(box_xyxy)
            self._looks += 1
            self._sky_looks += not is_stuck and self._is_in_sky

    def _judge_sharpness(self, scene: Scene, box_xyxy: Floats, travel_px: float) -> None:
        """What is fixed to the sensor travels over the ground in a pan, and compression blurs it in some frames."""
        is_fixture = (travel_px < _TRAVEL_PX + 1 and scene.is_one_pixel(box_xyxy)) or scene.is_drawn(box_xyxy)
        self._fixture_share += _FIXTURE_FADING * (is_fixture - self._fixture_share)

    def note_appearance(self, scene: Scene, box_xyxy: Floats, step_s: float) -> None:
        """Note a reported target of which the detector is sure."""
        self._detected_s, self._held_s = self._detected_s + step_s, 0
        if self.has_moved and self._detected_s - self._noted_s >= _APPEARANCE_STEP_S:
            self._appearance, self._noted_s = scene.appearance(box_xyxy) or self._appearance, self._detected_s
            self._rise_levels += 0.4 * (scene.rise_levels(box_xyxy) - self._rise_levels)

    def hold(self, scene: Scene, expected_xyxy: Floats, step_s: float) -> Floats | None:
        """The box of a target that the detector has missed, if the pixels still show it."""
        self._held_s += step_s
        box_xyxy, longest_s = None, min(_HOLD_FACTOR * self._detected_s, _LONGEST_HOLD_S)
        if self._appearance and self._detected_s >= _LEAST_DETECTED_S and self._held_s <= longest_s:
            box_xyxy = scene.find(self._appearance, expected_xyxy.reshape(2, 2).mean(axis=0))
        longest_s = min(_CHANGE_HOLD_FACTOR * self._detected_s, _LONGEST_CHANGE_HOLD_S)
        if box_xyxy is None and self.has_moved and self._held_s <= longest_s:
            box_xyxy = scene.find_change(expected_xyxy, is_warm=self._rise_levels >= 0)
        return box_xyxy
