"""Calibration against a camera that we simulate, on other backgrounds and scenes than those it may use."""

import json

import cv2
import numpy as np
import pytest

from pitviper.boxes import around
from pitviper.data import open_dataset
from pitviper.specs.profile import Profile
from pitviper.specs.render import RenderSpec
from pitviper_render.calibration.targets import MeasuredDrone, fit_airframe_odds, fit_box_style
from pitviper_render.calibration.trial_scenes import TrialBackgrounds, TrialScenes
from pitviper_render.renderer import Renderer
from pitviper_render.scene.sampling import UserMeshes

TRUTH = {
    "camera": {
        "blur_px": [1.3, 1.3],
        "noise_mk": [160, 160],
        "fixed_pattern": [0.6, 0.6],
        "stripes": [0.3, 0.3],
        "tail_cut_percent": [0.4, 0.4],
        "max_gain_grey_per_k": [60, 60],
        "equalisation": [0.1, 0.1],
        "detail": [0.3, 0.3],
        "gamma": [1, 1],
        "black_level": [45, 45],
        "white_level": [210, 210],
        "video_share": 0,
        "jpeg_share": 1,
        "quality": [88, 88],
        **dict.fromkeys(
            ("defocus_share", "vignetting_share", "dead_pixels_share", "raw_share", "flatten_share", "overlay_share"), 0
        ),
    },
    "scene": {"sky_share": [0.66, 0.74], "skyline_k": [14, 14], "fog_share": 0},
    "targets": {"drones": [0, 1, 1], "size_px": [7, 40], "typical_size_px": 17, "cold_share": 0, "clutter_share": 0.1},
    "boxes": {"margin_x_px": 6, "margin_y_px": 3},
}


@pytest.fixture(scope="module")
def camera_frames(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    (folder / "truth.yaml").write_text(json.dumps(TRUTH))
    cli("backgrounds", "--count", 30, "--seed", 7, "--out", folder / "backgrounds")
    flags = ("--profile", folder / "truth.yaml", "--backgrounds", folder / "backgrounds", "--seed", 7)
    cli("render", "--count", 60, "--size", "256x192", *flags, "--out", folder / "frames")
    return folder / "frames"


@pytest.fixture(scope="module")
def fitted_file(cli, camera_frames, backgrounds):
    out = camera_frames.parent / "fitted.yaml"
    cli("calibrate", camera_frames, "--backgrounds", backgrounds.location, "--out", out)
    return out


def test_a_trial_owes_nothing_to_those_before_it(backgrounds):
    def trial_scenes():
        return TrialScenes(first, TrialBackgrounds(backgrounds), (160, 128), scenes=6, seed=0)

    def pixels(scenes, profile):
        return np.array([trial.pixels for trial in scenes.frames(profile)])

    first = Profile().changed("test", TRUTH)
    used = trial_scenes()
    for section, name in (("camera", "gamma"), ("scene", "skyline_k"), ("scene", "cloud_contrast")):
        before, profile = pixels(used, first), first.changed("test", {section: {name: [2, 2]}})
        after = pixels(used, profile)
        assert not np.array_equal(after, before)
        assert np.array_equal(after, pixels(trial_scenes(), profile))


def middle(bounds):
    return (bounds.low + bounds.high) / 2


def test_the_simulated_camera_is_recovered(fitted_file):
    # Each true value lies further from where the fit starts than it is allowed to miss by.
    camera = Profile.from_yaml(fitted_file).camera
    assert middle(camera.blur_px) == pytest.approx(1.3, rel=0.2)
    assert (camera.video_share, camera.jpeg_share) == (0, 1)
    assert middle(camera.quality) == pytest.approx(88, abs=8)


def recipes_of(profile, backgrounds):
    renderer = Renderer(RenderSpec(width=256, height=192, count=24, profile=profile), [backgrounds], UserMeshes())
    return [renderer.recipe(renderer.plan(index)) for index in range(24)]


def test_the_darkest_and_brightest_greys_are_recovered(fitted_file, backgrounds):
    # The black and white levels themselves cannot be known, as other settings of gain control make up for them.
    def extremes(profile):
        frames = [recipe.expose(0, {}).pixels for recipe in recipes_of(profile, backgrounds)]
        return np.median([np.percentile(frame, [2, 98]) for frame in frames], axis=0)

    true = Profile.parse(TRUTH, "truth")
    at_start = true.changed("test", {"camera": {"black_level": [5, 5], "white_level": [250, 250]}})
    assert extremes(Profile.from_yaml(fitted_file)) == pytest.approx(extremes(true), abs=6)
    assert np.abs(extremes(at_start) - extremes(true)).min() > 25


def test_the_noise_is_recovered_in_greys(fitted_file, backgrounds):
    # In kelvins it cannot be known, as a weaker scene with less noise gives the same picture.
    def noise_greys(profile):
        recipes = recipes_of(profile, backgrounds)
        return np.median(
            [(recipe.expose(0, {}).pixels.astype(int) - recipe.expose(0, {}).pixels).std() for recipe in recipes]
        )

    true = Profile.parse(TRUTH, "truth")
    assert noise_greys(Profile.from_yaml(fitted_file)) == pytest.approx(noise_greys(true), rel=0.25)
    assert noise_greys(true.changed("test", {"camera": {"noise_mk": [50, 50]}})) < 0.6 * noise_greys(true)


def test_the_box_style_and_the_sizes_are_recovered(fitted_file):
    fitted = Profile.from_yaml(fitted_file)
    style = fitted.boxes
    assert 17 * style.scale_x + style.margin_x_px == pytest.approx(17 + 6, abs=1.5)
    assert 7 * style.scale_y + style.margin_y_px == pytest.approx(7 + 3, abs=1.2)
    assert np.abs([style.shift_x_px, style.shift_y_px]).max() < 0.7
    # These labels are exact, but the drones are less even than the fit's own, so their outlines are harder to trace.
    # Samples of this size give 0.14 to 0.30, and 0.30 to 0.46 if the labels' true scatter is 0.3.
    assert style.scatter <= 0.3
    assert fitted.targets.typical_size_px == pytest.approx(17, rel=0.3)


def measured(visible_wh, box_wh):
    box_xyxy, visible_xyxy = around(np.full((2, 2), 100), np.array([box_wh, visible_wh], float))
    return MeasuredDrone(box_xyxy, visible_xyxy, contrast_greys=100, in_clutter=False)


def test_the_scatter_of_labels_is_measured():
    rng = np.random.default_rng(0)
    sizes_wh = rng.uniform(4, 20, (300, 2))
    real = [measured(size_wh, size_wh + 8 * rng.lognormal(0, 0.3)) for size_wh in sizes_wh]
    style = fit_box_style(real, [measured(size_wh, size_wh) for size_wh in sizes_wh])
    assert (style.scatter, style.margin_x_px + 12 * style.scale_x) == pytest.approx((0.3, 20), rel=0.15)


def test_flat_drones_favour_flat_airframes():
    flat, tall = measured((12, 4), (12, 4)), measured((8, 8), (8, 8))
    odds = fit_airframe_odds([flat] * 80 + [tall] * 20, [flat, tall], ["mini", "phantom"], {"racer": 0.6})
    assert odds["mini"] / odds["phantom"] == pytest.approx(4, rel=0.35)
    assert odds["racer"] == 0.6


def test_the_profile_explains_itself_and_has_pictures(fitted_file, camera_frames):
    assert "# Temporal noise (NETD).\n  noise_mk: [" in fitted_file.read_text()
    with_drones = sum("drone" in sample.labels for sample in open_dataset(camera_frames).samples)
    assert Profile.from_yaml(fitted_file).calibration_frames == with_drones
    picture = cv2.imread(str(fitted_file.with_name("fitted-before_after.png")))
    assert all(row.std() > 20 for row in np.array_split(picture, 3))


def test_one_frame_is_enough_and_an_edited_profile_is_kept(cli, camera_frames, backgrounds, tmp_path):
    cli("data", "export", camera_frames, "--format", "coco", "--out", tmp_path / "one")
    labels = json.loads((tmp_path / "one" / "annotations.json").read_bytes())
    (drone,) = [category["id"] for category in labels["categories"] if category["name"] == "drone"]
    labels["annotations"] = [next(box for box in labels["annotations"] if box["category_id"] == drone)]
    (tmp_path / "one" / "annotations.json").write_text(json.dumps(labels))
    out = tmp_path / "mine.yaml"
    out.write_text("camera: {}")
    command = ("calibrate", tmp_path / "one", "--backgrounds", backgrounds.location, "--iterations", 0, "--out", out)
    assert "--overwrite" in cli(*command, code=2).stderr
    assert out.read_text() == "camera: {}"
    cli(*command, "--overwrite")
    assert Profile.from_yaml(out).calibration_frames == 1


def test_frames_without_drones_are_refused(cli, backgrounds, tmp_path):
    (line,) = cli("calibrate", backgrounds.location, "--out", tmp_path / "mine.yaml", code=2).stderr.splitlines()
    assert "label" in line
    assert not list(tmp_path.iterdir())
