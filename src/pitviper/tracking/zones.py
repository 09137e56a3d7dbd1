"""Parts of the view in which detections do not count."""

from collections.abc import Sequence

import cv2
import numpy as np

from pitviper.arrays import Array, Boxes
from pitviper.boxes import centres_xy
from pitviper.detections import Detections
from pitviper.specs.tracking import Zone


def in_zones(boxes_xyxy: Boxes, zones: Sequence[Zone], size_wh: tuple[int, int]) -> Array:
    """bool [N]: whether each box has its centre in a zone, or on its edge."""
    outlines = [np.array(zone.corners_xy, np.float32) for zone in zones]
    places = (centres_xy(boxes_xyxy) / size_wh).clip(0, 1).tolist()
    is_inside = [any(cv2.pointPolygonTest(outline, place, False) >= 0 for outline in outlines) for place in places]
    return np.array(is_inside, bool)


def outside_zones(detections: Detections, zones: Sequence[Zone], size_wh: tuple[int, int]) -> Detections:
    return detections.where(~in_zones(detections.boxes_xyxy, zones, size_wh)) if zones else detections
