"""From a sprite to what it adds to a frame, and to its box."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.specs.profile import BoxStyle
from pitviper_render.camera.gain import to_frame
from pitviper_render.compositing import target_patch, with_patches
from pitviper_render.labels import can_be_seen, styled
from pitviper_render.targets.airframe import Sprite

SAMPLES = 4
SKY = np.full((40, 60), 100, np.float32)


def plate(box_xyxy, value=200, *, blur_px=0.0, smear_xy=(0, 0), rotor=0, **options):
    """The patch of a uniform plate, whose edges lie on quarter pixels."""
    origin_xy = np.floor(box_xyxy[:2]).astype(int) - 1
    x0, y0, x1, y1 = ((np.array(box_xyxy) - np.tile(origin_xy, 2)) * SAMPLES).astype(int)
    ids = np.zeros([(end // SAMPLES + 2) * SAMPLES for end in (y1, x1)], np.uint8)
    ids[y0:y1, x0:x1] = 1
    sprite = Sprite(tuple(origin_xy), SAMPLES, ids, ids * 0, np.full_like(ids, rotor))
    surface = np.full(ids.shape, value, np.float32)
    return target_patch(sprite, surface, 150, SKY, blur_px=blur_px, smear_xy=np.array(smear_xy), **options)


def quarters(low, high):
    return st.integers(4 * low, 4 * high).map(lambda count: count / 4)


@given(quarters(12, 35), quarters(12, 20), quarters(0, 6), quarters(0, 6), st.floats(0, 1.5), st.floats(-4, 4))
def test_blur_and_motion_keep_a_targets_energy_centre_and_box(x, y, width, height, blur_px, smear_px):
    box = [x, y, x + width + 0.25, y + height + 0.25]
    made = plate(box, blur_px=blur_px, smear_xy=(smear_px, smear_px / 2))
    added = with_patches(SKY, {0: made}) - SKY
    assert made.box_xyxy.tolist() == box
    assert added.sum() == pytest.approx(100 * (width + 0.25) * (height + 0.25), rel=0.01)
    assert np.average(np.arange(60) + 0.5, weights=added.sum(axis=0)) == pytest.approx((box[0] + box[2]) / 2, abs=0.4)


def test_motion_smears_along_its_course():
    added = with_patches(SKY, {0: plate([30, 20, 31, 21], smear_xy=(4, 0))}) - SKY
    assert np.flatnonzero(added.sum(axis=0) > 1).tolist() == [28, 29, 30, 31, 32]
    assert np.flatnonzero(added.sum(axis=1) > 1).tolist() == [20]


def test_rotor_discs_veil_but_are_not_boxed():
    made = plate([30, 20, 34, 22], rotor=51)
    frame = with_patches(SKY, {0: made})
    assert made.box_xyxy.tolist() == [30, 20, 34, 22]
    assert (frame[20, 30], frame[19, 29]) == pytest.approx((0.8 * 200 + 0.2 * 150, 0.8 * 100 + 0.2 * 150))


def test_the_frames_edge_and_nearer_things_cut_the_box():
    cut = plate([-6, 10, 2, 14])
    assert (cut.box_xyxy.tolist(), cut.visible_share) == ([0, 10, 2, 14], 0.25)
    wall = np.zeros(SKY.shape, bool)
    wall[:, 32:] = True
    behind = plate([30, 10, 38, 14], hidden=wall)
    assert behind.box_xyxy.tolist() == [30, 10, 32, 14]
    assert (with_patches(SKY, {0: behind})[wall] == 100).all()
    assert plate([40, 10, 48, 14], hidden=wall) is None
    assert plate([-9, 10, -1, 14]) is None


@pytest.mark.parametrize(
    ("box", "value", "noise", "gain", "seen"),
    [
        ([30, 20, 36, 24], 130, 2, 1, True),
        pytest.param([30, 20, 36, 24], 70, 2, 1, True, id="colder"),
        pytest.param([30, 20, 31, 21], 255, 2, 1, True, id="one hot pixel"),
        pytest.param([30, 20, 36, 24], 100, 0, 1, False, id="as warm as the sky"),
        pytest.param([30, 20, 36, 24], 110, 15, 1, False, id="lost in noise"),
        pytest.param([30, 20, 36, 24], 130, 2, 0.05, False, id="lost in gain control"),
        pytest.param([-9, 20, 1, 24], 200, 2, 1, False, id="almost out of the frame"),
    ],
)
def test_only_what_can_be_seen_gets_a_box(box, value, noise, gain, seen):
    made = plate(box, value, blur_px=0.6)
    sensed = with_patches(SKY, {0: made}) + np.random.default_rng(0).normal(0, noise, SKY.shape)
    assert can_be_seen(made, sensed, to_frame(100 + gain * (sensed - 100))) is seen


def test_a_style_scales_pads_and_shifts():
    style = BoxStyle(scale_x=1.5, margin_x_px=9, margin_y_px=7, shift_y_px=-1)
    assert styled(np.array([[20.0, 20, 30, 24]]), style, (60, 40)).tolist() == [[13, 15.5, 37, 26.5]]


def test_scatter_varies_the_room_and_never_cuts_into_the_target():
    tight_xyxy, style = np.tile([100.0, 100, 110, 104], (3, 1)), BoxStyle(margin_x_px=8, scatter=np.log(2))
    boxes_xyxy = styled(tight_xyxy, style, (320, 256), looseness=[-1, 0, 1])
    assert boxes_xyxy - tight_xyxy == pytest.approx(np.outer([2, 4, 8], [-1, 0, 1, 0]))


def test_glow_moves_energy_into_a_skirt():
    sharp, glowing = (plate([30, 20, 31, 21], blur_px=0.7, glow=glow).difference for glow in (0, 0.5))
    assert glowing.sum() == pytest.approx(sharp.sum(), rel=0.03)
    assert glowing.max() == pytest.approx(sharp.max() * 0.53, rel=0.02)


@given(st.floats(0, 59.9), st.floats(0.1, 30), st.floats(0.2, 5), st.floats(-50, 200), st.floats(-20, 20))
def test_a_styled_box_stays_in_the_frame_and_has_an_area(x, width, scale, margin_px, shift_px):
    style = BoxStyle(scale_x=scale, margin_x_px=margin_px, shift_x_px=shift_px)
    ((x0, _, x1, _),) = styled(np.array([[x, 5, min(x + width, 60), 9]]), style, (60, 40))
    assert 0 <= x0 <= x1 - 1.999 < x1 <= 60
