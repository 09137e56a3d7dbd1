"""The stage that runs the model: on the whole frame when that is due, and in between on windows.

The whole frame is also searched at once after a cut, or when a pan has brought in a tenth of the view. Between
searches, there is a window around each reported track, up to five around unreported ones, and up to two where the frame
differs most from its past. A faint target that hardly moves waits for the next search. A lamp scores higher in a
window, so a window's score is discounted until its track is reported. The other families cannot take windows, and
search the whole frame whenever there is anything to look at.

`pitnet` knows drones up to about 100 px wide. For nearer ones it searches smaller copies of the frame: when something
large has moved that the search at full size has not found, and in every 16th search. While it follows a target of 72 px
or more, it searches them in every frame. A frame of over 2 megapixels is searched in overlapping tiles.
"""

import math
from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Boxes
from pitviper.boxes import around, as_boxes, centres_xy
from pitviper.conditioning.borders import Region
from pitviper.detections import BatchNetwork, Detections
from pitviper.model import ModelCard
from pitviper.motion.warping import inverted, moved_points
from pitviper.pipeline.aligning import Aligned, Searched
from pitviper.runtime.near import LEAST_TARGET_PX, WELL_KNOWN_PX
from pitviper.runtime.search import search, search_round, takes_windows
from pitviper.runtime.windows import searched_parts, sees_well, window_round
from pitviper.tracking import Tracker
from pitviper.tracking.attention import Expected, lie_within

#: Tracks that are not reported get at most this many windows a frame, the likeliest first.
_MOST_CANDIDATES = 5
#: If the windows add up to more than this share of the frame, all of it is searched.
_MOST_WINDOW_SHARE = 0.6
#: A target is lost to its window if that gives it less than this share of the threshold.
_LOST_SHARE = 0.5
#: What moved is taken to be this large.
_CHANGE_PX = 12
#: The tracker compares a target with the past round it, up to this far beyond its window.
_SURROUND_PX = 16
#: A window at full size shows only the motors of a larger target.
_LARGEST_IN_WINDOW_PX = 110


@dataclass(frozen=True)
class _Plan:
    """In the pixels of the conditioned frame."""

    windows: list[Region]
    #: What each is for.
    boxes_xyxy: Boxes
    #: Where targets are expected that need the near pass.
    near_xyxy: Boxes


class SearchStage:
    """Of one camera. It takes each frame after the tracker has had the one before."""

    def __init__(self) -> None:
        self._may_search_again = True
        self._latest: Searched | None = None
        #: Where that search had the frame's past. None if that was everywhere.
        self._regions: list[Region] | None = None

    def search(self, network: BatchNetwork, card: ModelCard, aligned: Aligned, tracker: Tracker) -> Searched:
        """What the model reports in the parts of the frame that need a look."""
        if aligned.glance is None:
            self._may_search_again = True
            self._latest = self._whole(network, card, aligned)
        elif aligned.glance.is_copy and self._latest:
            aligned.complete_past(self._regions)
        else:
            self._latest = self._in_parts(network, card, aligned, tracker)
        return self._latest

    def _whole(self, network: BatchNetwork, card: ModelCard, aligned: Aligned) -> Searched:
        self._regions = None
        return search_whole(network, card, aligned)

    def _in_parts(self, network: BatchNetwork, card: ModelCard, aligned: Aligned, tracker: Tracker) -> Searched:
        assert aligned.glance is not None
        view, frame_wh = aligned.view, (aligned.view.frame.shape[1], aligned.view.frame.shape[0])
        expected = aligned.expected(tracker)
        plan = _plan(expected, aligned, frame_wh)
        self._regions = [_widened(window, frame_wh) for window in plan.windows]
        has_near = bool(len(plan.near_xyxy))
        if not (plan.windows or has_near):
            return Searched(Detections(), as_boxes([]))
        area_px2 = sum(math.prod(window.size_wh) for window in plan.windows)
        if not takes_windows(card) or area_px2 > _MOST_WINDOW_SHARE * view.frame.size:
            return self._whole(network, card, aligned)

        # Smaller copies cover more of the frame.
        self._regions = None if view.other_size_wh or has_near else self._regions
        aligned.complete_past(self._regions)
        threshold = card.threshold if has_near else None
        found = search_round(network, view, aligned.stack, plan.windows, plan.boxes_xyxy, tracker.min_score, threshold)
        parts_xyxy = view.to_file(np.vstack([searched_parts(plan.windows, frame_wh), plan.near_xyxy]))
        found = found.where(lie_within(centres_xy(found.boxes_xyxy), parts_xyxy)) if has_near else found
        least_span_px = LEAST_TARGET_PX * aligned.to_file[0, 0]
        large = [target for target in expected if target.span_px >= least_span_px]
        lost = [target for target in large if target.latest_score >= tracker.threshold]
        lost = [target for target in lost if not _shows(found, target, _LOST_SHARE * tracker.threshold)]
        if lost and self._may_search_again:
            # A near or blurred target shows only in the whole search's smaller copies. If that is so, this repeats.
            whole = self._whole(network, card, aligned)
            self._may_search_again = any(_shows(whole.found, target, tracker.threshold) for target in lost)
            return whole
        return Searched(found, parts_xyxy)


def search_whole(network: BatchNetwork, card: ModelCard, aligned: Aligned) -> Searched:
    aligned.complete_past()
    return Searched(search(lambda stack: network([stack])[0], card, aligned.view, aligned.stack))


def _plan(expected: list[Expected], aligned: Aligned, frame_wh: tuple[int, int]) -> _Plan:
    """A window for each target and each change, unless another shows it well."""
    assert aligned.glance is not None
    targets = expected[: sum(target.is_reported for target in expected) + _MOST_CANDIDATES]
    corners_xy = np.reshape([target.box_xyxy for target in targets], (-1, 2))
    targets_xyxy = as_boxes(moved_points(corners_xy, inverted(aligned.to_file)))
    spans_px = np.array([target.span_px for target in targets]) / aligned.to_file[0, 0]
    near_xyxy, targets_xyxy = targets_xyxy[spans_px >= WELL_KNOWN_PX], targets_xyxy[spans_px <= _LARGEST_IN_WINDOW_PX]
    changes_xy = aligned.glance.changes_xy
    changes_xy = changes_xy[~lie_within(changes_xy, near_xyxy)]
    windows: list[Region] = []
    boxes_xyxy = []
    for box_xyxy in [*targets_xyxy.tolist(), *around(changes_xy, np.full_like(changes_xy, _CHANGE_PX)).tolist()]:
        if not any(sees_well(window, box_xyxy, frame_wh) for window in windows):
            windows.append(window_round(box_xyxy, frame_wh))
            boxes_xyxy.append(box_xyxy)
    return _Plan(windows, as_boxes(boxes_xyxy), near_xyxy)


def _widened(window: Region, frame_wh: tuple[int, int]) -> Region:
    left, top, right, bottom = window
    right, bottom = min(right + _SURROUND_PX, frame_wh[0]), min(bottom + _SURROUND_PX, frame_wh[1])
    return Region(max(left - _SURROUND_PX, 0), max(top - _SURROUND_PX, 0), right, bottom)


def _shows(found: Detections, target: Expected, least_score: float) -> bool:
    return bool(lie_within(centres_xy(found.above(least_score).boxes_xyxy), as_boxes(target.box_xyxy)).any())
