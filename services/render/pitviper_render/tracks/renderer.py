"""From a spec to labelled tracks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pitviper.arrays import Array, Boxes, Floats
from pitviper.boxes import centres_xy, sizes_wh
from pitviper.data.stored import StoredDataset
from pitviper.rng import rng_for
from pitviper.specs.render import MOST_TRACK_FRAMES, TRACKS_PER_BACKGROUND, TRACKS_PER_VIEW, RenderTracksSpec
from pitviper.tracklets import CLUTTER, PATCH_PX, LabelledTracklet, Tracklet, TrackletRecorder
from pitviper_render import distributions
from pitviper_render.recipes.mixing import mixed_shares
from pitviper_render.renderer import suitable
from pitviper_render.scene.background import Background
from pitviper_render.scene.sampling import UserMeshes, check_airframe_names
from pitviper_render.tracks.aiming import Aiming, sample_aiming
from pitviper_render.tracks.clutter import sample_clutter_subject
from pitviper_render.tracks.contrast import shows, visible_light
from pitviper_render.tracks.flyers import sample_flyer
from pitviper_render.tracks.sightings import sample_boxes, sample_found
from pitviper_render.tracks.view import TrackView
from pitviper_render.tracks.windows import Windows, backdrop, recorded, sensed_greys

#: Room about a patch for the blur and the sharpening.
_MARGIN_PX = 4
_FEWEST_FRAMES = 3
#: A subject that is found in fewer of its frames is drawn anew, a few times over.
_LEAST_FOUND_SHARE, _ATTEMPTS = 0.4, 4


class TrackRenderer:
    """Makes any track of a spec from its index alone."""

    def __init__(self, spec: RenderTracksSpec, backgrounds: Sequence[StoredDataset], user_meshes: UserMeshes) -> None:
        check_airframe_names(spec.profile.targets)
        self._spec, self._user_meshes = spec, user_meshes
        self._variants = [
            (share, profile, [suitable(dataset, profile.scene.sky_share) for dataset in backgrounds])
            for share, recipe, profile in mixed_shares(spec.profile, spec.mix)
            if recipe == "radiometric"
        ]
        self._background = lru_cache(maxsize=1)(lambda which, index: Background(backgrounds[which], index))
        self._view = lru_cache(maxsize=1)(self._make_view)

    def track(self, index: int) -> LabelledTracklet:
        spec, rng = self._spec, rng_for(self._spec.seed, "track", index)
        odds = spec.classes.model_dump()
        label = list(odds)[distributions.weighted_index(rng, list(odds.values()))]
        view = self._view(index // TRACKS_PER_VIEW)
        rate_hz = spec.frame_rate_hz or distributions.log_uniform(rng, view.profile.motion.frame_rate_hz)
        frames = round(distributions.uniform(rng, spec.duration_s) * rate_hz)
        times_s = np.arange(min(max(frames, _FEWEST_FRAMES), MOST_TRACK_FRAMES)) / rate_hz
        for _ in range(_ATTEMPTS):
            tracklet, does_show = self._tracklet(rng, label, view, times_s)
            if does_show:
                break
        recording = f"synthetic-{spec.seed}-{index // TRACKS_PER_BACKGROUND:07d}"
        return LabelledTracklet(tracklet, (label,), recording, is_synthetic=True)

    def _make_view(self, index: int) -> TrackView:
        spec, group = self._spec, index * TRACKS_PER_VIEW // TRACKS_PER_BACKGROUND
        shares = [share for share, _, _ in self._variants]
        _, profile, pools = self._variants[distributions.weighted_index(rng_for(spec.seed, "variant", group), shares)]
        turn, which = divmod(group, len(pools))
        background = self._background(which, pools[which][turn % len(pools[which])])
        return TrackView(spec.seed, index, profile, background, spec.size_wh)

    def _tracklet(
        self, rng: np.random.Generator, label: str, view: TrackView, times_s: Floats
    ) -> tuple[Tracklet, bool]:
        """With whether its subject shows often enough for a tracker. If not, it has all frames."""
        if label == CLUTTER:
            subject = sample_clutter_subject(rng, view, times_s)
        else:
            subject = sample_flyer(rng, label, view, times_s, self._user_meshes)
        aiming = sample_aiming(rng, view, times_s, subject.path_xy)
        places_xy = subject.path_xy if subject.is_in_camera else subject.path_xy + aiming.shifts_xy
        boxes_xyxy = sample_boxes(rng, view.profile.boxes, places_xy, subject.sizes_wh, times_s, view.camera.blur_px)
        side_px = _window_side_px(boxes_xyxy)
        windows = Windows(times_s, np.rint(centres_xy(boxes_xyxy) - side_px / 2).astype(int), side_px)

        empty = backdrop(rng, view, windows, aiming)
        light = visible_light(rng, view, subject, windows, places_xy, aiming, empty, is_flyer=label != CLUTTER)
        camera = replace(
            view.camera,
            compression="video" if distributions.happens(rng, self._spec.video_share) else "none",
            # Live streams are starved of bits more often than the files from which stills are cut.
            quality=min(view.camera.quality, distributions.uniform(rng, view.profile.camera.quality)),
            serial=int(rng.integers(2**32)),
        )
        pixels = recorded(camera, windows, sensed_greys(rng, view, windows, empty + light))

        is_found = sample_found(rng, times_s)
        if subject.intensities.any():
            is_found &= shows(view, pixels, empty, light)
        does_show = bool(is_found.sum() >= max(_LEAST_FOUND_SHARE * len(times_s), _FEWEST_FRAMES))
        return _cut(windows, pixels, boxes_xyxy, is_found | (not does_show), aiming), does_show


def _window_side_px(boxes_xyxy: Boxes) -> int:
    """Enough for the largest patch that the recorder will cut."""
    recorder, blank = TrackletRecorder(most_frames=len(boxes_xyxy)), np.zeros((1, 1), np.uint8)
    if sizes_wh(boxes_xyxy).max() <= 0.8 * PATCH_PX:
        return PATCH_PX + 2 * _MARGIN_PX
    for frame, box_xyxy in enumerate(boxes_xyxy):
        recorder.see(blank, box_xyxy, frame, None)
    return int(recorder.tracklet().sides_px.max()) + 2 * _MARGIN_PX


def _cut(windows: Windows, pixels: Array, boxes_xyxy: Boxes, is_found: Array, aiming: Aiming) -> Tracklet:
    recorder = TrackletRecorder(most_frames=len(pixels))
    in_windows_xyxy = boxes_xyxy - np.tile(windows.corners_xy, 2)
    for frame, time_s in enumerate(windows.times_s.tolist()):
        step_xy = aiming.measured_steps_xy[frame] if aiming.is_measured[frame] else None
        if is_found[frame]:
            recorder.see(pixels[frame], in_windows_xyxy[frame], time_s, step_xy)
        elif len(recorder):
            recorder.miss(step_xy)
    tracklet = recorder.tracklet()
    return replace(tracklet, centres_xy=tracklet.centres_xy + windows.corners_xy[is_found])
