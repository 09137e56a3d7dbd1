"""One camera, drawn from a profile."""

from dataclasses import dataclass

import numpy as np

from pitviper.specs.profile import CameraProfile
from pitviper_render.distributions import happens, log_uniform, uniform
from pitviper_render.physics import radiance_per_k

#: Calibration does not look for these, and turns them off. The `mixed` recipe brings them back.
RARE_EFFECTS = ("defocus_share", "overlay_share", "dead_pixels_share")


@dataclass(frozen=True)
class Camera:
    """`CameraProfile` explains the fields. An effect that is off has the value 0."""

    blur_px: float
    glow: float
    defocus_px: float
    vignetting_k: float
    noise_mk: float
    fixed_pattern: float
    stripes: float
    dead_pixels: int
    raw: bool
    flatten: float
    flatten_radius: float
    tail_cut_percent: float
    max_gain_grey_per_k: float
    equalisation: float
    plateau: float
    detail: float
    gamma: float
    black_level: float
    white_level: float
    gain_damping_s: float
    overlay: bool
    #: "video", "jpeg" or "none".
    compression: str
    quality: float
    key_frame_interval_s: float
    #: Decides all that stays the same from frame to frame: fixed patterns, dead pixels and the overlay.
    serial: int

    @property
    def noise_radiance(self) -> float:
        return self.noise_mk / 1000 * radiance_per_k()

    @property
    def span_greys(self) -> float:
        return self.white_level - self.black_level


def sample_camera(rng: np.random.Generator, profile: CameraProfile) -> Camera:
    video, jpeg = happens(rng, profile.video_share), happens(rng, profile.jpeg_share)
    return Camera(
        blur_px=log_uniform(rng, profile.blur_px),
        glow=uniform(rng, profile.glow),
        defocus_px=log_uniform(rng, profile.defocus_px) * happens(rng, profile.defocus_share),
        vignetting_k=uniform(rng, profile.vignetting_k) * happens(rng, profile.vignetting_share),
        noise_mk=log_uniform(rng, profile.noise_mk),
        fixed_pattern=uniform(rng, profile.fixed_pattern),
        stripes=uniform(rng, profile.stripes),
        dead_pixels=int(rng.integers(1, 12)) * happens(rng, profile.dead_pixels_share),
        raw=happens(rng, profile.raw_share),
        flatten=uniform(rng, profile.flatten) * happens(rng, profile.flatten_share),
        flatten_radius=log_uniform(rng, profile.flatten_radius),
        tail_cut_percent=log_uniform(rng, profile.tail_cut_percent),
        max_gain_grey_per_k=log_uniform(rng, profile.max_gain_grey_per_k),
        equalisation=uniform(rng, profile.equalisation),
        plateau=log_uniform(rng, profile.plateau),
        detail=uniform(rng, profile.detail),
        gamma=log_uniform(rng, profile.gamma),
        black_level=uniform(rng, profile.black_level),
        white_level=uniform(rng, profile.white_level),
        gain_damping_s=log_uniform(rng, profile.gain_damping_s),
        overlay=happens(rng, profile.overlay_share),
        compression="video" if video else "jpeg" if jpeg else "none",
        quality=uniform(rng, profile.quality),
        serial=int(rng.integers(2**32)),
        key_frame_interval_s=log_uniform(rng, profile.key_frame_interval_s),
    )
