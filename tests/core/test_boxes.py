import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask

from pitviper import boxes
from pitviper.rng import rng_for

XYWH = st.lists(st.tuples(*[st.floats(-50, 50)] * 2, *[st.floats(0.1, 60)] * 2), max_size=5).map(boxes.as_boxes)


@given(XYWH)
def test_conversions_round_trip(xywh):
    xyxy = boxes.xywh_to_xyxy(xywh)
    assert boxes.xyxy_to_xywh(xyxy) == pytest.approx(xywh, abs=1e-9)
    assert boxes.around(boxes.centres_xy(xyxy), boxes.sizes_wh(xyxy)) == pytest.approx(xyxy, abs=1e-9)


@given(XYWH, XYWH)
def test_iou_agrees_with_coco(first, second):
    expected = np.reshape(mask.iou(first, second, [0] * len(second)), (len(first), len(second)))
    assert boxes.iou(boxes.xywh_to_xyxy(first), boxes.xywh_to_xyxy(second)) == pytest.approx(expected, abs=1e-9)


def test_clipping_keeps_width_and_height_apart():
    assert boxes.clip_to_frame(boxes.as_boxes([[-1, -2, 50, 50]]), (30, 20)).tolist() == [[0, 0, 30, 20]]


def test_each_seed_purpose_and_sample_has_its_own_stream():
    keys = [(0, "a", 0), (1, "a", 0), (0, "b", 0), (0, "a", 1)]
    assert len({rng_for(*key).random() for key in keys * 2}) == 4
