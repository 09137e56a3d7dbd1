"""Tracks that are rendered as patches."""

import json

import numpy as np
import pytest

from benchmarks.track_measures import measure
from pitviper.specs.render import RenderTracksSpec
from pitviper.tracklets import PATCH_PX, TRACK_CLASSES
from pitviper.tracklets.files import read_tracks, tracks_to_bytes
from pitviper_render.blender.sprites import render_sprites
from pitviper_render.scene.flight import world_to_camera
from pitviper_render.scene.sampling import UserMeshes
from pitviper_render.targets.airframe import View
from pitviper_render.targets.catalogue import airframe
from pitviper_render.tracks.point_models import point_model
from pitviper_render.tracks.renderer import TrackRenderer
from tests.render.test_sequences import CALM, PLAIN_CAMERA, Hillside, only

QUICK = {"width": 160, "height": 128, "duration_s": 1, "frame_rate_hz": 15}


class Overcast(Hillside):
    def __init__(self):
        super().__init__()
        self._pixels = np.full_like(self._pixels, 27_500)


def renderer(background, label=None, **settings):
    if label:
        settings["classes"] = {name: float(name == label) for name in TRACK_CLASSES}
    return TrackRenderer(RenderTracksSpec.parse({**QUICK, **settings}, "test"), [background], UserMeshes())


def clean_tracklets(label, camera_kind="stand", count=10, video_share=0):
    profile = {"camera": {**PLAIN_CAMERA, "quality": 50}, "clutter": CALM, "motion": only(camera_kind)}
    made = renderer(Overcast(), label, profile=profile, video_share=video_share, duration_s=2, frame_rate_hz=30)
    return [made.track(index).tracklet for index in range(count)]


def usual(tracklets, name):
    return np.nanmedian([measure(tracklet)[name] for tracklet in tracklets])


@pytest.mark.parametrize(("name", "phase"), [("phantom", 0), ("gull", 3), ("airliner", 0), ("light-helicopter", 1)])
def test_points_show_as_much_of_an_airframe_as_blender_does_and_in_the_same_place(name, phase):
    kind, span_px, rng = airframe(name), 100, np.random.default_rng(0)
    views = []
    for yaw_rad, pitch_rad in rng.uniform([0, 0.1], [2 * np.pi, 1.2], (4, 2)):
        turned = [[np.cos(yaw_rad), -np.sin(yaw_rad), 0], [np.sin(yaw_rad), np.cos(yaw_rad), 0], [0, 0, 1]]
        position_m = np.array([0, 0, 1000 * kind.span_m / span_px])
        views.append(View(kind, phase, world_to_camera(pitch_rad) @ turned, position_m, 1000, (0, 0), np.ones(3)))
    model = point_model(kind, span_px)
    for view, sprite in zip(views, render_sprites(views), strict=True):
        rows, columns = np.nonzero(sprite.part_ids)
        middle_xy = (np.array([columns.mean(), rows.mean()]) + 0.5) / sprite.supersample + sprite.origin_xy
        shown_m2 = model.shown_m2(np.array([phase]), -view.rotation[2:])[0] * (model.part_ids[phase] > 0)
        area_px2 = shown_m2.sum() * (span_px / kind.span_m) ** 2
        assert area_px2 == pytest.approx(len(rows) / sprite.supersample**2, rel=0.25)
        assert view.body_to_px @ (shown_m2 @ model.points_m[phase]) / shown_m2.sum() == pytest.approx(middle_xy, abs=2)


def test_birds_flicker_and_drones_hardly_do():
    birds, drones = (usual(clean_tracklets(label), "flicker, %") for label in ("bird", "drone"))
    assert birds > 8
    assert drones < birds / 2


def test_an_airplane_keeps_its_line_against_the_ground_however_the_camera_steps():
    tracklets = clean_tracklets("airplane", "step", count=16)
    moved = [tracklet for tracklet in tracklets if np.abs(tracklet.ground_shifts_xy).sum() > 3]
    assert len(moved) >= 4
    assert usual(moved, "jitter of its path, px") < 0.15
    assert usual(moved, "acceleration, widths a second squared") < 0.3


def test_the_codec_holds_the_noise_still():
    name = "change about it from frame to frame, greys"
    plain, coded = (usual(clean_tracklets("helicopter", count=6, video_share=share), name) for share in (0, 1))
    assert coded < plain / 3


def test_a_track_depends_on_its_index_alone_and_every_class_comes_whole(backgrounds):
    made = renderer(backgrounds)
    tracks = [made.track(index) for index in range(60)]
    assert tracks_to_bytes([renderer(backgrounds).track(47)]) == tracks_to_bytes([tracks[47]])
    for label in TRACK_CLASSES:
        tracklets = [track.tracklet for track in tracks if track.labels == (label,)]
        assert np.median([tracklet.duration_s for tracklet in tracklets]) == pytest.approx(14 / 15, abs=0.07)
        for tracklet in tracklets:
            assert tracklet.patches.shape == (len(tracklet), PATCH_PX, PATCH_PX)
            assert (np.diff(tracklet.times_s) > 0).all()
            assert np.isfinite([tracklet.centres_xy, tracklet.ground_shifts_xy]).all()
    assert {track.tracklet.is_aligned.all() for track in tracks} == {True, False}


@pytest.mark.parametrize("source", ["site", "procedural"])
def test_every_kind_of_clutter_can_be_drawn_on_a_small_view(source):
    made = renderer(Hillside(source, size_wh=(128, 96)), "clutter", duration_s=0.5)
    assert all(len(made.track(index).tracklet) >= 3 for index in range(50))


def test_a_site_keeps_its_greys():
    made = renderer(Hillside("site", size_wh=(128, 96)))
    assert np.median([np.median(made.track(index).tracklet.patches) for index in range(10)]) == pytest.approx(
        100, abs=4
    )


@pytest.mark.parametrize(("margin_px", "least_side_px"), [(30, 40), (200, 150)])
def test_a_looser_box_style_widens_the_window(margin_px, least_side_px):
    made = renderer(Overcast(), "drone", profile={"boxes": {"margin_x_px": margin_px}})
    assert made.track(0).tracklet.sides_px.min() > least_side_px


def test_the_command_writes_a_track_set(cli, backgrounds, tmp_path):
    settings, out = tmp_path / "settings.yaml", tmp_path / "tracks"
    settings.write_text(json.dumps(QUICK))
    command = ("render", "--tracks", "--count", 12, "--settings", settings, "--backgrounds", backgrounds.location)
    assert "--raw-counts: is for whole frames" in cli(*command, "--raw-counts", "--out", out, code=2).stderr
    kite = tmp_path / "kite.obj"
    kite.write_text("v 0 0 0.3\nv -0.3 0.1 -0.2\nv 0.3 0.1 -0.2\nf 1 2 3\n")
    result = json.loads(cli(*command, "--mesh", kite, "--out", out, "--json").stdout)
    tracks = read_tracks(out)
    assert len(tracks) == result["tracks"] == 12
    assert result["classes"] == {label: sum(track.labels == (label,) for track in tracks) for label in TRACK_CLASSES}
    assert all(track.is_synthetic for track in tracks)
