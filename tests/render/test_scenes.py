"""What the recipes put into frames, through real Blender."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from pitviper.boxes import centres_xy, sizes_wh
from pitviper.pixel_stats import crop
from pitviper.specs.render import RenderSpec
from pitviper_render.recipes.mixing import recipe_shares
from pitviper_render.recipes.paper import emission_grey, sample_look
from pitviper_render.renderer import Renderer
from pitviper_render.scene.sampling import UserMeshes
from pitviper_render.targets.catalogue import airframe

QUIET_CAMERA = {"overlay_share": 0, "dead_pixels_share": 0, "vignetting_share": 0, "noise_mk": [15, 30]}
ONE_DRONE = {"drones": [0, 1], "birds": 0, "airplanes": 0, "helicopters": 0}


def renderer(backgrounds, **settings):
    return Renderer(RenderSpec.parse({"width": 320, "height": 256, **settings}, "test"), [backgrounds], UserMeshes())


def rendered(backgrounds, **settings):
    made = renderer(backgrounds, **settings)
    return [(sample, pixels) for _, sample, pixels in made.frames(range(made.spec.scenes))]


@pytest.fixture(scope="module")
def default_frames(backgrounds):
    return rendered(backgrounds, count=300)


def test_the_default_has_every_class_and_zero_to_three_drones(default_frames):
    samples = [sample for sample, _ in default_frames]
    assert {sample.labels.count("drone") for sample in samples} == {0, 1, 2, 3}
    assert {label for sample in samples for label in sample.labels} == {"drone", "bird", "airplane", "helicopter"}
    drones = [target for sample in samples for target in sample.meta["targets"] if target["label"] == "drone"]
    assert len({target["airframe"] for target in drones}) == 8
    assert all(30 <= target["range_m"] <= 1000 for target in drones)
    spans_px = [target["span_px"] for target in drones if target["seen"]]
    assert min(spans_px) < 3
    assert max(spans_px) > 100
    assert all(len(set(target["rise_k"].values())) > 2 for target in drones)


def test_the_default_spans_other_cameras(default_frames):
    cameras = [sample.meta["camera"] for sample, _ in default_frames]
    for effect in ("defocus_px", "vignetting_k", "dead_pixels", "flatten", "overlay", "raw"):
        assert 0.02 < np.mean([bool(camera[effect]) for camera in cameras]) < 0.6, effect
    assert {camera["compression"] for camera in cameras} == {"video", "jpeg", "none"}


def test_seen_targets_and_no_others_have_boxes(default_frames):
    for sample, _ in default_frames:
        seen = [target for target in sample.meta["targets"] if target["seen"]]
        assert sample.labels == tuple(target["label"] for target in seen)
        tight_xyxy = np.reshape([target["tight_box_xyxy"] for target in seen], (-1, 4))
        assert centres_xy(sample.boxes_xyxy) == pytest.approx(centres_xy(tight_xyxy), abs=1)
    assert (
        0.02 < np.mean([not target["seen"] for sample, _ in default_frames for target in sample.meta["targets"]]) < 0.35
    )


def test_some_drones_are_colder_than_what_is_behind_them(default_frames):
    contrasts = [
        crop(pixels, box).mean() - np.median(crop(pixels, box + np.array([-6, -6, 6, 6])))
        for sample, pixels in default_frames
        for box in sample.boxes_of("drone")
    ]
    assert 0.01 < np.mean(np.less(contrasts, -3)) < 0.3


def test_a_box_holds_what_its_target_changes_and_the_lens_gives_its_size(backgrounds):
    made = renderer(backgrounds, count=24, raw_counts=True, profile={"targets": {**ONE_DRONE, "clutter_share": 0}})
    checked = 0
    for index, sample, counts in made.frames(range(24)):
        plan = made.plan(index)
        changed = np.abs(counts.astype(int) - made.recipe(plan).expose(0, {}).pixels)
        assert counts.dtype == np.uint16
        for box, target in zip(sample.boxes_xyxy, sample.meta["targets"], strict=False):
            y, x = np.unravel_index(changed.argmax(), changed.shape)
            assert (box[:2] - 1 <= [x + 0.5, y + 0.5]).all()
            assert (box[2:] + 1 >= [x + 0.5, y + 0.5]).all()
            focal_px = 1000 * sample.meta["focal_length_mm"] / sample.meta["pixel_pitch_um"]
            span_px = plan.scene.targets[0].airframe.span_m * focal_px / target["range_m"]
            if target["visible_share"] == 1 and span_px > 5:
                assert 0.4 < sizes_wh(box[None]).max() / span_px < 1.5
                checked += 1
    assert checked > 10


def test_evenness_blends_built_in_parts_and_not_ones_own(backgrounds):
    spec = RenderSpec(count=1, profile={"targets": {**ONE_DRONE, "evenness": [1, 1]}})
    spreads = []
    for user_meshes in (UserMeshes(), UserMeshes([replace(airframe("mavic"), built_in=False)], share=1)):
        made = Renderer(spec, [backgrounds], user_meshes)
        spreads.append(np.ptp(made.recipe(made.plan(0)).target_radiance(0, 0)[1:, 0]))
    assert spreads[0] < 1e-4 < 1 < spreads[1]


def test_the_papers_recipe_has_its_three_bright_drones_and_nothing_else(backgrounds):
    frames = rendered(backgrounds, count=48, recipe="paper")
    targets = [sample.meta["targets"] for sample, _ in frames]
    assert {len(in_frame) for in_frame in targets} == {1, 2, 3}
    assert {target["airframe"] for in_frame in targets for target in in_frame} == {"phantom", "mavic", "inspire"}
    peaks = [crop(pixels, box).max() for sample, pixels in frames for box in sample.boxes_xyxy]
    assert np.median(peaks) > 170
    assert RenderSpec(recipe="paper").size_wh == (512, 512)
    assert emission_grey(0.5, background_grey=30) > emission_grey(0.5, background_grey=200)


def test_the_papers_degradations_come_alone_together_or_not_at_all():
    rng = np.random.default_rng(0)
    looks = [sample_look(rng) for _ in range(500)]
    kinds = Counter((bool(look.gaussian_noise_greys), bool(look.photons_per_grey), look.blur_5x5) for look in looks)
    assert len(kinds) == 8
    assert kinds[False, False, False] / 500 == pytest.approx(0.4, abs=0.06)


@pytest.mark.parametrize(("low", "typical", "expected"), [(8, 20, (4, 10)), (2, 2.5, (1.5, 1.5)), (1, 8, (1, 4))])
def test_a_calibrated_mix_has_drones_further_off_than_were_labelled(low, typical, expected):
    def sizes(calibration_frames):
        targets = {"size_px": [low, 50], "typical_size_px": typical}
        spec = RenderSpec(recipe="mixed", profile={"calibration_frames": calibration_frames, "targets": targets})
        drawn = [profile.targets for _, _, profile in recipe_shares(spec)[:2]]
        return [(profile.size_px.low, profile.typical_size_px, profile.size_px.high) for profile in drawn]

    assert sizes(9) == [(low, typical, 50), (*expected, 50)]
    assert sizes(0) == [(low, typical, 50)] * 2


def test_a_mix_has_its_shares_and_one_box_style(backgrounds):
    profile = {"calibration_frames": 9, "camera": {"gamma": [2, 2]}, "boxes": {"margin_x_px": 9}}
    made = renderer(backgrounds, count=24, recipe="mixed", mix={"profile": 1, "other_scenes": 1}, profile=profile)
    mix = made.spec.mix
    odds = np.array([2, mix.other_cameras, mix.paper])
    variants = [made.plan(index).variant for index in range(400)]
    kinds = Counter((variant.recipe, variant.profile.camera.gamma.low == 2) for variant in variants)
    found = [kinds["radiometric", True], kinds["radiometric", False], kinds["paper", False]]
    assert np.divide(found, 400) == pytest.approx(odds / odds.sum(), abs=0.06)
    margins_px = [
        (box[2] - box[0]) - max(target["tight_box_xyxy"][2] - target["tight_box_xyxy"][0], 0)
        for _, sample, _ in made.frames(range(24))
        for box, target in zip(sample.boxes_xyxy, [one for one in sample.meta["targets"] if one["seen"]], strict=True)
        if box[0] > 0 and box[2] < 320
    ]
    assert margins_px == pytest.approx([9] * len(margins_px), abs=0.02)
