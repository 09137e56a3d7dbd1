import numpy as np
import pytest
import supervision

from pitviper import Detector
from tests.serving.helpers import flight, make_model

pytestmark = pytest.mark.filterwarnings("ignore::pitviper.FootageWarning")


def test_supervision_draws_and_filters_results(tmp_path):
    detector, frames = Detector(make_model(tmp_path)), list(flight(14))
    empty, *_, tracked = detector.track(frames)
    for result, track_ids in ((empty, []), (tracked, [1]), (detector.detect(frames[0]), None)):
        found = result.to_supervision()
        np.testing.assert_allclose(found.xyxy, result.boxes_xyxy, atol=1e-4)
        np.testing.assert_allclose(found.confidence, result.scores, atol=1e-6)
        assert found[found.class_id == 0]["class_name"].tolist() == list(result.labels)
        assert (None if found.tracker_id is None else found.tracker_id.tolist()) == track_ids
        scene = np.zeros_like(result.plot())
        assert supervision.BoxAnnotator().annotate(scene, found).any() == bool(len(result))
