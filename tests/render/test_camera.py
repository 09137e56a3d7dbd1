from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.specs.profile import CameraProfile
from pitviper_render.camera.detector import COUNTS_PER_K, MAX_COUNT, digitise, sense, white_noise
from pitviper_render.camera.gain import GainControl, to_frame, tone_curve
from pitviper_render.camera.recorder import Recorder
from pitviper_render.camera.settings import Camera, sample_camera
from pitviper_render.physics import band_radiance, radiance_per_k

#: Linear, with every effect off.
IDEAL = replace(
    Camera(**dict.fromkeys((field.name for field in fields(Camera)), 0)),
    tail_cut_percent=0.1,
    max_gain_grey_per_k=1000,
    plateau=3,
    gamma=1,
    white_level=255,
    gain_damping_s=1,
    compression="none",
    key_frame_interval_s=1e6,
)
FLAT = np.full((200, 240), band_radiance(300), np.float32)
RAMP = np.tile(np.linspace(6000, 8000, 240), (200, 1)).astype(np.uint16)


def sensed_k(seed=0, **changes):
    return (sense(FLAT, replace(IDEAL, **changes), np.random.default_rng(seed)) - FLAT) / radiance_per_k()


def record(greys, camera):
    return Recorder(camera)(greys)


def shown(counts, **changes):
    return to_frame(GainControl(replace(IDEAL, **changes))(counts)).astype(int)


def test_temporal_noise_has_its_netd_and_the_fixed_pattern_stays():
    first, second = (sensed_k(seed, noise_mk=50, fixed_pattern=2) for seed in (0, 1))
    assert (first - second).std() == pytest.approx(0.05 * 2**0.5, rel=0.03)
    assert np.mean(first * second) ** 0.5 == pytest.approx(0.1, rel=0.03)
    another_camera = sensed_k(1, noise_mk=50, fixed_pattern=2, serial=1)
    assert abs(np.corrcoef(first.ravel(), another_camera.ravel())[0, 1]) < 0.02


@pytest.mark.parametrize("effect", [{"fixed_pattern": 2}, {"stripes": 2}, {"vignetting_k": 4}])
def test_a_still_has_the_noise_of_a_sequences_frame(effect):
    def deviations(is_still):
        cameras = [replace(IDEAL, noise_mk=50, serial=serial, **effect) for serial in range(200)]
        rng = np.random.default_rng(0)
        noise = np.array([sense(FLAT, camera, rng, is_still=is_still) - FLAT for camera in cameras])
        return [noise.std(), noise.mean(axis=1).std(), noise.mean(axis=2).std()]

    assert deviations(is_still=True) == pytest.approx(deviations(is_still=False), rel=0.1)


def test_white_noise_is_gaussian_and_no_row_comes_twice():
    rng = np.random.default_rng(0)
    noise = np.vstack([white_noise(rng, (512, 512)) for _ in range(4)])
    assert [noise.mean(), noise.std()] == pytest.approx([0, 1], abs=0.01)
    assert np.mean(np.abs(noise) > 3) == pytest.approx(0.0027, rel=0.1)
    assert np.abs(np.corrcoef(noise) - np.eye(len(noise))).max() < 0.5


def test_greys_are_rounded_and_clipped():
    greys = np.array([[-300, -0.6, 0.4, 0.6, 254.6, 900]], np.float32)
    assert to_frame(greys).tolist() == [[0, 0, 0, 1, 255, 255]]
    assert to_frame(greys, gain=0.5, offset=16).tolist() == [[0, 16, 16, 16, 143, 255]]


def test_stripes_are_stronger_in_columns_than_in_rows():
    noise_k = sensed_k(noise_mk=100, stripes=1)
    assert noise_k.mean(axis=0).std() == pytest.approx(0.1, rel=0.15)
    assert noise_k.mean(axis=1).std() == pytest.approx(0.05, rel=0.15)


def test_vignetting_warms_the_corners_and_dead_pixels_stay_put_or_blink():
    glow_k = sensed_k(vignetting_k=4)
    assert glow_k[[0, 0, -1, -1], [0, -1, 0, -1]].mean() - glow_k[100, 120] == pytest.approx(4, rel=0.05)
    dead = np.array([sensed_k(seed, dead_pixels=40) != 0 for seed in range(12)])
    steady, ever = dead.all(axis=0).sum(), dead.any(axis=0).sum()
    assert 20 < steady < ever
    assert 40 < ever < 80


def test_counts_are_14_bits_with_300_k_at_mid_scale():
    cold, middle, warmer, hot = digitise(np.array([-1e3, *band_radiance([300, 301, 900])], np.float32)).tolist()
    assert (cold, hot) == (0, MAX_COUNT)
    assert middle == pytest.approx(MAX_COUNT / 2, abs=1)
    assert warmer - middle == pytest.approx(COUNTS_PER_K, abs=1)


def test_linear_gain_control_stretches_between_its_levels():
    greys = shown(RAMP, black_level=20, white_level=220)
    assert greys[0] == pytest.approx(np.linspace(20, 220, 240), abs=2)
    assert np.array_equal(shown(RAMP + 500, black_level=20, white_level=220), greys)


def test_an_empty_sky_is_not_stretched_beyond_the_greatest_gain():
    one_kelvin = np.tile(np.linspace(7000, 7000 + COUNTS_PER_K, 240), (200, 1)).astype(np.uint16)
    for equalisation in (0, 1):
        assert np.ptp(shown(one_kelvin, max_gain_grey_per_k=30, equalisation=equalisation)) == pytest.approx(30, abs=2)


def test_equalisation_gives_greys_to_the_crowded_counts_up_to_the_plateau():
    counts = np.random.default_rng(0).integers(6000, 6100, (200, 240), dtype=np.uint16)
    counts[160:] = RAMP[160:]

    def sky_span(**changes):
        return np.ptp(shown(counts, **changes)[:160])

    assert sky_span() == pytest.approx(255 / 20, abs=2)
    assert sky_span(equalisation=1, plateau=100) == pytest.approx(255 * 0.81, abs=5)
    assert sky_span() * 2 < sky_span(equalisation=1, plateau=2) < sky_span(equalisation=1, plateau=100) * 0.7


@pytest.mark.parametrize(("changes", "near_px"), [({"flatten": 0.8, "flatten_radius": 0.05}, 4), ({"detail": 1}, 1)])
def test_local_processing_leaves_a_dark_halo_beside_warm_land(changes, near_px):
    counts = np.full((200, 240), 6000, np.uint16)
    counts[150:] = 7000
    column = shown(counts, black_level=60, white_level=200, **changes)[:, 100]
    assert column[150 - near_px] < column[20] - 10


def test_gain_control_follows_a_new_scene_with_its_time_constant():
    control = GainControl(replace(IDEAL, gain_damping_s=0.5))
    settled = int(to_frame(control(RAMP))[0, 120])
    excess = [int(to_frame(control(RAMP + 600, frame / 10))[0, 120]) - settled for frame in range(1, 41)]
    assert excess[4] == pytest.approx(255 * 0.3 / np.e, abs=2)
    assert excess[-1] == 0


@given(st.integers(0, 2**32), st.integers(0, MAX_COUNT), st.sampled_from([0, 1, 50, 5000]))
def test_warmer_is_never_darker(seed, level, spread):
    rng = np.random.default_rng(seed)
    counts = np.clip(rng.normal(level, spread, (32, 32)), 0, MAX_COUNT).astype(np.uint16)
    curve = tone_curve(counts, sample_camera(rng, CameraProfile()))
    assert np.isfinite(curve).all()
    assert np.diff(np.clip(curve, 0, 255)).min() >= -1e-3


def test_compression_loses_more_at_lower_quality_and_video_skips_greys():
    rng = np.random.default_rng(0)
    frame = np.clip(np.linspace(0, 255, 240) + rng.normal(0, 4, (200, 240)), 0, 255).astype(np.uint8)
    assert np.array_equal(record(frame, IDEAL), frame)
    for method, greys in (("jpeg", 256), ("video", 220)):
        coarse, fine = (record(frame, replace(IDEAL, compression=method, quality=quality)) for quality in (30, 95))
        assert np.abs(fine - frame.astype(int)).mean() < np.abs(coarse - frame.astype(int)).mean() < 5
        assert len(np.unique(fine)) == pytest.approx(greys, abs=2)


def test_an_overlay_belongs_to_the_camera():
    grey = np.full((200, 240), 100, np.uint8)
    first, again, other = (record(grey, replace(IDEAL, overlay=True, serial=serial)) for serial in (1, 1, 2))
    assert 0.001 < np.mean(first != 100) < 0.1
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert (grey == 100).all()


def test_a_still_owes_nothing_to_those_that_were_encoded_before_it():
    camera = replace(IDEAL, compression="video", quality=60)
    for greys in np.random.default_rng(0).normal(120, 20, (3, 48, 64)).astype(np.float32):
        assert np.array_equal(Recorder(camera, is_still=True)(greys), Recorder(camera)(greys))
