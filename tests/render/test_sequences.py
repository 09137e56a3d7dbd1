"""How rendered sequences behave in time."""

from dataclasses import replace
from itertools import groupby, pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitviper.boxes import centres_xy
from pitviper.data import Sample
from pitviper.errors import InputError
from pitviper.imaging.range_codes import range_code
from pitviper.specs.profile import CameraProfile, MotionProfile
from pitviper.specs.render import RenderSpec
from pitviper_render.blender.sprites import render_sprites
from pitviper_render.camera.detector import noise_deviation, white_noise
from pitviper_render.camera.recorder import Recorder
from pitviper_render.camera.settings import sample_camera
from pitviper_render.compositing import target_patch, with_patches
from pitviper_render.renderer import Renderer
from pitviper_render.scene.sampling import UserMeshes
from pitviper_render.scene.timing import sample_timing
from pitviper_render.sprite_reuse import render_tracks
from pitviper_render.targets.airframe import View
from pitviper_render.targets.catalogue import airframe

SIZE_WH = (160, 128)
KINDS = ("stand", "pan", "step", "follow", "zoom")
UNEVEN_S = (0, 0.5, 1, 1.6, 1.85, 2)
NOTHING_ELSE = {"birds": 0, "airplanes": 0, "helicopters": 0}
CALM = {"wind_share": 0, "shimmer_share": 0, "traffic_share": 0, "insects_share": 0}
PLAIN_CAMERA = {
    **dict.fromkeys(["overlay_share", "dead_pixels_share", "vignetting_share", "defocus_share", "flatten_share"], 0),
    **dict.fromkeys(["video_share", "jpeg_share", "raw_share", "stripes", "fixed_pattern", "detail", "glow"], 0),
    "noise_mk": 20,
    "blur_px": 0.7,
}


class Hillside:
    """In place of a stored set: one background of dense, fine texture, all at one range."""

    def __init__(self, source="procedural", range_m=3000, size_wh=(400, 320)):
        noise = np.random.default_rng(0).normal(size=size_wh[::-1])
        texture = cv2.GaussianBlur(noise, (0, 0), 1.5)
        if source == "site":
            self._pixels, self._codes = (100 + 20 * cv2.blur(texture, (9, 9)) + 2 * noise).astype(np.uint8), None
        else:
            self._pixels = (28_800 + 400 * texture / texture.std()).astype(np.uint16)
            self._codes = np.full(texture.shape, range_code(range_m))
        self.samples = [Sample("hillside", size_wh, meta={"source": source})]

    def __len__(self):
        return 1

    def pixels(self, _):
        return self._pixels

    def layer(self, _, name):
        return self._codes if name == "range" else None


def only(kind, **motion):
    odds = {f"{name}_odds": float(name == kind) for name in KINDS}
    return {**odds, "shake_share": 0, "freezes_per_s": 0, **motion}


def renderer(background, motion, scenes=1, times_s=UNEVEN_S, camera=(), **targets):
    profile = {
        "camera": {**PLAIN_CAMERA, **dict(camera)},
        "scene": {"contrast": 1, "fog_share": 0},
        "targets": {"drones": [1], **NOTHING_ELSE, **targets},
        "motion": motion,
        "clutter": CALM,
    }
    width, height = SIZE_WH
    spec = RenderSpec(
        count=scenes * len(times_s), width=width, height=height, sequence_times_s=times_s, profile=profile
    )
    return Renderer(spec, [background], UserMeshes())


def sequences(made):
    frames = [(sample, pixels) for _, sample, pixels in made.frames(range(made.spec.scenes))]
    return [list(group) for _, group in groupby(frames, lambda frame: frame[0].sequence)]


def test_frames_lie_on_the_cameras_own_ticks_nearest_to_the_chosen_times():
    spec, motion = RenderSpec(sequence_times_s=(1, 2, 2.95, 3), frame_rate_hz=None), MotionProfile()
    timings = [sample_timing(np.random.default_rng(seed), spec, motion) for seed in range(100)]
    rates_hz = [timing.frame_rate_hz for timing in timings]
    assert 9 <= min(rates_hz) < 11
    assert 50 < max(rates_hz) <= 60
    for timing in timings:
        ticks = np.multiply(timing.clock_s, timing.frame_rate_hz)
        assert ticks == pytest.approx(ticks.round())
        assert np.diff(ticks).min() > 0.99
        assert timing.clock_s == pytest.approx([0, 1, 1.95, 2], abs=1.5 / timing.frame_rate_hz)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sequence_times_s": [0, 1, 1]}, "must rise"),
        ({"sequence_times_s": [0, 1], "sequence_frames": 3}, "only one"),
        ({"profile": {"motion": only(None)}}, "odds are all 0"),
    ],
)
def test_impossible_settings_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        RenderSpec.parse(values, "settings")


def test_a_sequence_has_times_one_camera_and_steady_tracks_whatever_is_rendered_with_it(backgrounds):
    spec = RenderSpec(count=22, width=160, height=128, sequence_frames=6, profile={"motion": {"freezes_per_s": 0}})
    made = Renderer(spec, [backgrounds], UserMeshes())
    clips = sequences(made)
    assert [len(clip) for clip in clips] == [6, 6, 6, 4]
    for clip in clips:
        samples = [sample.with_ignored()[0] for sample, _ in clip]
        assert [sample.time_s for sample in samples] == pytest.approx(np.arange(len(clip)) / 30, abs=1e-6)
        assert len({sample.meta["camera"]["serial"] for sample in samples}) == 1
        tracks = {track for sample in samples for track in zip(sample.track_ids, sample.labels, strict=True)}
        assert len(tracks) == len(dict(tracks))
    alone = [pixels for _, _, pixels in made.frames([2])]
    assert np.abs(np.subtract(alone, [pixels for _, pixels in clips[2]], dtype=int)).mean() < 0.1


@pytest.mark.parametrize("kind", ["pan", "step", "zoom"])
def test_the_picture_moves_as_its_meta_says(kind):
    motion = only(kind, pan_widths_s=0.1, step_widths=0.05, pause_s=0.4, zoom_per_s=1.1)
    ((first, *_, (sample, middle), _, _),) = sequences(renderer(Hillside(), motion))
    moved = first[0].meta["camera_motion"]
    assert sample.meta["camera_motion"] == {"kind": kind, "shift_xy": [0, 0], "zoom": 1}
    offset_xy = (1 - moved["zoom"]) * (np.array(SIZE_WH) - 1) / 2 + moved["shift_xy"]
    expected = cv2.warpAffine(middle, np.column_stack([moved["zoom"] * np.eye(2), offset_xy]), SIZE_WH)
    inner = np.s_[32:-32, 40:-40]
    assert np.corrcoef(expected[inner].ravel(), first[1][inner].ravel())[0, 1] > 0.95
    assert np.corrcoef(middle[inner].ravel(), first[1][inner].ravel())[0, 1] < 0.6


@settings(max_examples=40)
@given(st.integers(0, 10_000), st.sampled_from(KINDS), st.sampled_from([(400, 320), (170, 130), (100, 100)]))
def test_no_camera_runs_off_its_background(index, kind, size_wh):
    motion = only(kind, shake_share=1, shake_px=20, pan_widths_s=2, step_widths=1, zoom_per_s=2)
    made = renderer(Hillside(size_wh=size_wh), motion, scenes=index + 1, drones=[0, 1])
    scene = made.plan(index).scene
    corners = np.array([[0, 0, 1], [159, 0, 1], [0, 127, 1], [159, 127, 1]])
    for time_s in scene.times_s:
        corners_xy = corners @ scene.to_background(time_s).T
        assert (corners_xy > -0.51).all()
        assert (corners_xy < np.array(size_wh) - 0.49).all()


def test_a_following_camera_holds_its_target_while_the_ground_moves_in_jerks():
    motion = only("follow", hover_share=0, drone_speed_m_s=3, pause_s=0.25, leg_s=600)
    made = renderer(Hillside(size_wh=(2000, 2000)), motion, scenes=20, drones=[0, 1], size_px=8, airframes=["mavic"])
    drifts_px, travels_px, resting = [], [], []
    for scene in (made.plan(index).scene for index in range(20)):
        times_s = np.linspace(-1.6, 0.4, 60)
        shifts_xy = np.array([scene.aim(time_s).shift_xy for time_s in times_s])
        flown_xy = [scene.targets[0].off_axis_xy(time_s, scene.pitch_rad, scene.focal_px) for time_s in times_s]
        drifts_px.append(np.ptp(flown_xy + shifts_xy, axis=0).max())
        travels_px.append(np.ptp(shifts_xy, axis=0).max())
        resting.append(np.mean(~np.diff(shifts_xy, axis=0).any(axis=1)))
    assert np.median(travels_px) > 60
    assert np.median(np.divide(drifts_px, travels_px)) < 0.35
    assert min(resting) == 0 < 0.4 < np.median(resting)


def test_a_quick_pan_smears_the_whole_picture_along_its_way():
    def sharpness_xy(motion):
        ((*_, (_, middle), _),) = sequences(renderer(Hillside(), motion, times_s=(0, 0.03, 0.06)))
        return np.array([np.diff(middle.astype(int), axis=axis).std() for axis in (1, 0)])

    along, across = sharpness_xy(only("pan", pan_widths_s=5)) / sharpness_xy(only("stand"))
    assert along < 0.75 * across


def test_a_closed_shutter_repeats_a_frame_with_its_labels():
    motion = only("pan", freezes_per_s=1, freeze_s=0.4)
    made = renderer(Hillside(), motion, scenes=4, times_s=np.arange(15) / 10, drones=[0, 1], size_px=12)
    frozen = []
    for clip in sequences(made):
        for (earlier, earlier_pixels), (later, later_pixels) in pairwise(clip):
            frozen.append(np.array_equal(earlier_pixels, later_pixels))
            assert later.time_s > earlier.time_s
            assert not frozen[-1] or np.array_equal(earlier.boxes_xyxy, later.boxes_xyxy)
    assert 0.1 < np.mean(frozen) < 0.6


def test_predicted_frames_hold_noise_still_and_key_frames_do_not():
    rng = np.random.default_rng(0)
    camera = replace(sample_camera(rng, CameraProfile()), compression="video", quality=70, overlay=False)
    sky = np.tile(np.linspace(60, 120, 128, dtype=np.float32)[:, None], 160)

    def unchanged_share(key_frame_interval_s):
        record = Recorder(replace(camera, key_frame_interval_s=key_frame_interval_s))
        frames = [record(sky + 1.5 * white_noise(rng, sky.shape), number / 30) for number in range(10)]
        return np.mean(np.diff(frames, axis=0) == 0)

    assert unchanged_share(600) > 0.97
    assert unchanged_share(0.01) < 0.8


def test_noise_is_no_shifted_copy_of_an_earlier_frames():
    rng = np.random.default_rng(0)
    first, second = (np.fft.rfft(white_noise(rng, (512, 640)).ravel()) for _ in range(2))
    assert np.abs(np.fft.irfft(first * second.conj())).max() / (512 * 640) < 0.02


def test_a_sites_frames_get_fresh_noise_and_their_grain_does_not_pulse():
    site, times_s = Hillside("site"), np.arange(10) / 30
    (standing,) = sequences(renderer(site, only("stand"), times_s=times_s))
    assert 1 < np.diff([pixels.astype(int) for _, pixels in standing], axis=0).std() < 3.2
    (panning,) = sequences(renderer(site, only("pan", pan_widths_s=0.07, shake_share=1), times_s=times_s))
    assert len({tuple(sample.meta["camera_motion"]["shift_xy"]) for sample, _ in panning}) > 2
    grain = [noise_deviation(pixels.astype(np.float32)) for _, pixels in panning]
    assert max(grain) < 1.15 * min(grain)


def seen_by(clips, frames):
    targets = [target for clip in clips for sample, _ in clip[frames] for target in sample.meta["targets"]]
    return [target["seen_by"] for target in targets if target["visible_share"] == 1]


def test_a_drone_lost_in_clutter_is_labelled_once_it_has_moved_and_ignored_while_it_hovers():
    faint = {"drones": [0, 0, 0, 1], "size_px": 5, "contrast": 0.6, "airframes": ["mavic"], "cold_share": 0}
    flying = sequences(renderer(Hillside(), only("stand", hover_share=0, drone_speed_m_s=1), scenes=5, **faint))
    assert seen_by(flying, np.s_[:1]).count(None) >= 0.8 * len(seen_by(flying, np.s_[:1])) > 5
    assert seen_by(flying, np.s_[3:]).count("motion") >= 0.5 * len(seen_by(flying, np.s_[3:])) > 5
    hovering = sequences(renderer(Hillside(), only("stand", hover_share=1), scenes=5, times_s=(0, 0.1), **faint))
    assert seen_by(hovering, np.s_[1:]).count(None) >= 0.8 * len(seen_by(hovering, np.s_[1:])) > 5
    for sample, _ in (frame for clip in flying for frame in clip):
        unseen = tuple(target["track_id"] for target in sample.meta["targets"] if not target["seen"])
        assert (sample.ignored.track_ids or ()) == unseen
        assert len(sample.labels) + len(unseen) == len(sample.meta["targets"])


def test_a_drone_that_flies_behind_a_ridge_is_hidden_from_then_on_and_keeps_its_track(monkeypatch):
    made = renderer(Hillside(range_m=100), only("stand"), drones=[0, 1], size_px=14, contrast=5)
    plan = made.plan(0)
    (target,) = plan.scene.targets
    away = replace(target.flight, first_velocity_m_s=np.array([0, 10.0, 0]), manoeuvres=())
    target = replace(target, position_m=np.array([0, 0, 103.0]), flight=away, behind_clutter=True)
    scene = replace(plan.scene, targets=(target,), pitch_rad=0, focal_length_mm=60)
    monkeypatch.setattr(made, "plan", lambda _: replace(plan, scene=scene))
    samples = [sample for sample, _ in sequences(made)[0]]
    assert [(sample.track_ids, sample.ignored.track_ids) for sample in samples] == [((1,), None)] * 3 + [((), (1,))] * 3
    assert centres_xy(samples[-1].ignored.boxes_xyxy)[0] == pytest.approx([80, 64], abs=8)


@pytest.mark.parametrize("span_px", [3, 24])
def test_a_reused_sprite_moves_by_fractions_of_a_pixel_as_a_fresh_one_does(span_px):
    mavic, sky = airframe("mavic"), np.zeros((64, 64), np.float32)
    position_m = np.array([0, 0, 1000 * mavic.span_m / span_px])
    path_xy = [(30 + 0.13 * step, 33 - 0.21 * step) for step in range(8)]
    views = [View(mavic, 0, np.eye(3), position_m, 1000, xy, np.array([0, 0, 1.0])) for xy in path_xy]

    def picture(sprite):
        surface = np.ones(sprite.part_ids.shape, np.float32)
        return with_patches(sky, {0: target_patch(sprite, surface, 1, sky, blur_px=0.7, smear_xy=np.zeros(2))})

    (reused,) = render_tracks([views])
    assert len({np.count_nonzero(sprite.part_ids) for sprite in reused}) == 1
    moments = [cv2.moments(picture(sprite)) for sprite in reused]
    centres = np.array([(moment["m10"], moment["m01"]) for moment in moments]) / moments[0]["m00"]
    assert centres - centres[0] == pytest.approx(np.subtract(path_xy, path_xy[0]), abs=0.05)
    fresh = picture(render_sprites(views[-1:])[0])
    assert np.abs(picture(reused[-1]) - fresh).sum() < 0.1 * fresh.sum()
