import numpy as np
import pytest

from pitviper.identification.features import FEATURE_SHAPES, features_of
from pitviper.identification.measures import measure
from pitviper.tracklets import TrackletRecorder
from tests.identification.flights import box_at, flapping, recorded, sky_with, straight, turning


def features(tracklet):
    return features_of(measure(tracklet))


@pytest.mark.parametrize("peak", [120, -50])
def test_the_path_is_found_to_a_tenth_of_a_pixel_however_the_boxes_jitter(peak):
    rng = np.random.default_rng(0)
    tracklet = recorded(turning, peak=lambda _: peak, box=lambda centre: box_at(centre + rng.uniform(-1.5, 1.5, 2)))
    measures = measure(tracklet)
    assert np.abs(measures.centroids_xy - [turning(time_s) for time_s in measures.times_s]).max() < 0.1


def test_neither_gain_nor_level_nor_box_style_changes_the_features():
    usual = features(recorded(turning, peak=lambda _: 180))
    other = features(recorded(turning, peak=lambda _: 120, level=130, box=lambda centre: box_at(centre, 14)))
    assert np.abs(usual.look - other.look).max() < 0.05
    assert np.abs(usual.path - other.path).max() < 0.1


def test_a_pan_is_taken_out_of_the_path():
    def in_a_pan(time_s):
        return np.add(turning(time_s), (9 * time_s, 0))

    still, panned = features(recorded(turning)), features(recorded(in_a_pan, ground_xy=(0.3, 0)))
    unaware = features(recorded(in_a_pan))
    assert np.abs(still.path - panned.path)[:50].max() < 0.15 < np.abs(still.path - unaware.path)[:50].max()


@pytest.mark.parametrize("rate_hz", [15, 25, 60])
def test_wing_beats_have_their_frequency_at_any_frame_rate(rate_hz):
    flux = features(recorded(straight, rate_hz=rate_hz, peak=flapping)).flicker[0]
    assert np.fft.rfftfreq(len(flux), 1 / 30)[np.abs(np.fft.rfft(flux)).argmax()] == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("seed", range(20))
def test_any_track_gives_finite_features(seed):
    rng, recorder, time_s = np.random.default_rng(seed), TrackletRecorder(), 0
    for _ in range(rng.choice([1, 2, 3, 4, 40])):
        frame = rng.integers(0, rng.choice([1, 256]), (40, 50), np.uint8)
        time_s += rng.choice([1e-3, 0.03, 1.4, 20])
        recorder.see(frame, box_at(rng.uniform(0, 45, 2), rng.choice([0, 3, 70])), time_s, None)
    parts = features(recorder.tracklet())
    assert tuple(part.shape for part in parts) == FEATURE_SHAPES
    assert all(np.isfinite(part).all() for part in parts)


def test_a_dot_is_measured_apart_from_the_ground_that_it_crosses():
    fields = np.kron(np.random.default_rng(0).integers(0, 100, (12, 16)), np.ones((8, 8), int))
    recorder, times_s = TrackletRecorder(), np.arange(90) / 30
    for time_s in times_s:
        frame = (fields + sky_with(turning(time_s), peak=70, width_px=0.8)).astype(np.uint8)
        recorder.see(frame, box_at(turning(time_s)), time_s, None)
    measures = measure(recorder.tracklet())
    errors_px = np.linalg.norm(measures.centroids_xy - [turning(time_s) for time_s in times_s], axis=1)
    assert np.median(errors_px) < 0.3
    assert measures.roughness.mean() > 0.9
    assert measure(recorded(turning)).roughness.max() == 0
