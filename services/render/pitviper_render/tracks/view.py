"""One background under one weather, through one camera. Tracks of every class are cut from it."""

import math
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.imaging.land_cover import Cover
from pitviper.imaging.range_codes import SKY_CODE
from pitviper.rng import rng_for
from pitviper.specs.profile import Profile
from pitviper_render.camera.detector import COUNTS_PER_K, MAX_COUNT, digitise, noise_deviation, sense
from pitviper_render.camera.gain import detail_limit_counts, shading_counts, sharpened, tone_curve
from pitviper_render.camera.settings import sample_camera
from pitviper_render.compositing import blurred
from pitviper_render.distributions import happens
from pitviper_render.physics import radiance_per_k
from pitviper_render.recipes.radiometric import LEAST_SITE_NOISE_GREYS, SITE_NOISE_SHARE
from pitviper_render.recipes.scenery import Scenery
from pitviper_render.recipes.skyline import sample_skyline
from pitviper_render.recipes.weather import sample_weather
from pitviper_render.scene.background import GREY_RADIANCE, Background, cut
from pitviper_render.scene.sampling import sample_scene

_PLACES_TRIED = 48
#: The default profile leans to poor cameras, which a detector must bear. One that is put up to watch the sky is
#: mostly sharp and quiet, and what it shows of a target's flicker must be learnt too.
_GOOD_CAMERA_SHARE = 0.6
#: Nothing shows before what is brighter than this.
_BRIGHTEST_GREY = 225


class TrackView:
    """Only windows of it are rendered in time, so its gain control is that of one whole frame, and stays."""

    def __init__(self, seed: int, index: int, profile: Profile, background: Background, size_wh: tuple[int, int]):
        self.profile, self.is_site = profile, background.already_imaged
        if self.is_site:
            size_wh = min(size_wh[0], background.size_wh[0]), min(size_wh[1], background.size_wh[1])
        no_targets = profile.targets.model_copy(update={"drones": (1,), "birds": 0, "airplanes": 0, "helicopters": 0})
        self.scene = sample_scene(seed, index, profile.model_copy(update={"targets": no_targets}), background, size_wh)
        rng = rng_for(seed, "track view", index)
        # These belong to places in the whole picture. Text and stuck pixels are rendered as tracks of their own.
        self.camera = replace(sample_camera(rng, profile.camera), vignetting_k=0, dead_pixels=0, overlay=False)
        if happens(rng, _GOOD_CAMERA_SHARE):
            others = [sample_camera(rng, profile.camera) for _ in range(3)]
            blur_px, noise_mk = min(other.blur_px for other in others), min(other.noise_mk for other in others)
            self.camera = replace(self.camera, blur_px=blur_px, noise_mk=noise_mk)
        #: Pixels are read out along their rows, which spreads a dot by this much more from side to side.
        self.row_blur_px = max(rng.uniform(-0.4, 0.75), 0)
        self.weather = sample_weather(rng, profile, background.air_k)
        scenery = Scenery(self.scene, background, self.weather, sample_skyline(rng, profile.scene))
        range_codes, cover = scenery.range_codes(0), background.land_cover
        #: None where the background does not tell.
        self.is_sky = None if range_codes is None else range_codes == SKY_CODE
        self.cover = None if cover is None else cut(cover, self.scene.to_background(0), size_wh)

        #: What lies behind a target.
        self.radiance = scenery.radiance(0)
        #: The same without the shading that the gain control takes out, and the grey of each count.
        self.flat_radiance, self.curve = self.radiance, np.zeros(0)
        self.detail_limit_counts = 0.0
        if self.is_site:
            self._keep_greys(rng)
        else:
            self._control_gain(rng)

    def _keep_greys(self, rng: np.random.Generator) -> None:
        """A site's frame has been through a camera already, and lacks only what changes with time."""
        black, white = GREY_RADIANCE
        noise = max(
            rng.uniform(*SITE_NOISE_SHARE) * noise_deviation(self.radiance),
            LEAST_SITE_NOISE_GREYS * (white - black) / 255,
        )
        self.camera = replace(self.camera, noise_mk=1000 * noise / radiance_per_k(), fixed_pattern=0, detail=0)
        black_count, white_count = digitise(np.array(GREY_RADIANCE, np.float32)).tolist()
        self.curve = (np.arange(MAX_COUNT + 1, dtype=np.float32) - black_count) * (255 / (white_count - black_count))

    def _control_gain(self, rng: np.random.Generator) -> None:
        camera = self.camera
        self.flat_radiance = self.radiance = blurred(self.radiance, math.hypot(camera.blur_px, camera.defocus_px))
        if camera.flatten:
            radius_px = camera.flatten_radius * self.radiance.shape[1]
            shading = shading_counts(digitise(self.radiance), camera.flatten, radius_px)
            self.flat_radiance = self.radiance - shading * np.float32(radiance_per_k() / COUNTS_PER_K)
        counts = digitise(sense(self.flat_radiance, camera, rng))
        if camera.detail:
            self.detail_limit_counts = detail_limit_counts(counts, camera)
            counts = sharpened(counts, camera.detail, self.detail_limit_counts)
        self.curve = tone_curve(counts, camera)

    def greys(self, flat_radiance: Floats) -> Floats:
        return self.curve.take(digitise(flat_radiance))

    def radiance_for(self, flat_radiance: float, more_greys: float) -> float:
        """How much more radiance makes that one so many greys brighter. The curve runs on beyond white."""
        count = int(digitise(np.array([flat_radiance], np.float32))[0])
        more_counts = np.searchsorted(self.curve, max(self.curve[count], 0) + more_greys) - count
        return max(float(more_counts), 1) * radiance_per_k() / COUNTS_PER_K

    @cached_property
    def shows_land(self) -> bool:
        return self.is_sky is None or self.is_sky[::4, ::4].mean() < 0.97

    @cached_property
    def is_foliage(self) -> Floats | None:
        """1 where leaves sway, with soft edges."""
        if self.cover is None or not (self.cover[::4, ::4] == Cover.FOLIAGE).any():
            return None
        return cv2.blur((self.cover == Cover.FOLIAGE).astype(np.float32), (5, 5))

    def sample_place_xy(self, rng: np.random.Generator, before_land: bool) -> Floats:
        """On land it is the roughest of a few, since open ground and water are as easy as the sky."""
        places_xy = self.sample_places_xy(rng, before_land, _PLACES_TRIED)[: rng.integers(1, 12) if before_land else 1]
        about_xy = places_xy[:, None] + rng.normal(0, 3, (16, 2))
        return places_xy[at(self.radiance, about_xy.reshape(-1, 2)).reshape(-1, 16).std(axis=1).argmax()]

    def sample_places_xy(self, rng: np.random.Generator, before_land: bool, count: int) -> Floats:
        """Those of `count` places that suit best. There is at least one."""
        places_xy = rng.random((count, 2)) * self.scene.size_wh
        suits = 2 * (self.greys(at(self.flat_radiance, places_xy)) < _BRIGHTEST_GREY)
        if self.is_sky is not None:
            suits += at(self.is_sky, places_xy) != before_land
        return places_xy[suits == suits.max()]

    def is_land_at(self, places_xy: Floats) -> Array:
        return np.ones(len(places_xy), bool) if self.is_sky is None else ~at(self.is_sky, places_xy)


def at(layer: Array, places_xy: Floats) -> Array:
    """A layer's values at these places. Beyond its edges, a view goes on as its mirror image."""
    size_wh = np.array(layer.shape[::-1])
    folded_xy = np.floor(places_xy).astype(int) % (2 * size_wh)
    x, y = np.minimum(folded_xy, 2 * size_wh - 1 - folded_xy).T
    return layer[y, x]
