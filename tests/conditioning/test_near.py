"""The search for near targets must not depend on how loosely a model's labels were drawn."""

import cv2
import numpy as np
import pytest

from pitviper.boxes import as_boxes, sizes_wh
from pitviper.conditioning.schedule import NearSchedule
from pitviper.detections import Detections
from pitviper.runtime.near import with_near_targets


def finder_of_small_blobs(padding_px):
    def network(stack):
        _, _, stats, _ = cv2.connectedComponentsWithStats((stack[0] > 115).astype(np.uint8))
        boxes = as_boxes([(x, y, x + w, y + h) for x, y, w, h, _ in stats[1:] if max(w, h) <= 16])
        return Detections(
            boxes + np.array([-1, -1, 1, 1]) * padding_px / 2, np.ones(len(boxes)), ("drone",) * len(boxes)
        )

    return network


def searched(size_wh, padding_px):
    frame = cv2.ellipse(np.full((256, 320), 80, np.uint8), ((160, 128), size_wh, 0), 230, cv2.FILLED)
    network = finder_of_small_blobs(padding_px)
    return with_near_targets(network(frame[None]), network, frame[None], NearSchedule(), threshold=0.5)


@pytest.mark.parametrize("padding_px", [0, 10, 20])
def test_a_small_sharp_cloud_is_no_near_drone(padding_px):
    assert len(searched((32, 14), padding_px)) == 0


@pytest.mark.parametrize("padding_px", [0, 10, 20])
def test_a_near_drones_box_has_the_padding_once(padding_px):
    (size_wh,) = sizes_wh(searched((96, 64), padding_px).boxes_xyxy)
    assert size_wh == pytest.approx(np.add((96, 64), padding_px), abs=10)


@pytest.mark.parametrize(("width_px", "passes"), [(10, 1), (60, 8)])
def test_a_drone_that_the_first_pass_is_sure_of_calls_for_no_near_pass_as_it_flies(width_px, passes):
    finder, schedule, sheets = finder_of_small_blobs(0), NearSchedule(), []

    def network(stack):
        sheets.append(stack)
        return Detections()

    for x in range(60, 220, 20):
        frame = cv2.circle(np.full((256, 320), 80, np.uint8), (x, 100), width_px // 2, 230, cv2.FILLED)
        with_near_targets(finder(frame[None]), network, frame[None], schedule, threshold=0.5)
    assert len(sheets) == passes


@pytest.mark.parametrize(("is_sure", "passes"), [(True, 12), (False, 2)])
def test_a_doubtful_find_keeps_the_near_pass_due_only_briefly(is_sure, passes):
    schedule, still, everywhere = NearSchedule(), np.zeros((32, 40), np.uint8), np.ones((32, 40), np.uint8)
    assert schedule.is_due(still, everywhere)
    schedule.found(is_sure)
    assert sum(schedule.is_due(still, everywhere) for _ in range(12)) == passes
