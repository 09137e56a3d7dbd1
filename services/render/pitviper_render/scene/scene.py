"""A scene: all that one still or one sequence shows, decided before any pixel is drawn."""

import math
from dataclasses import dataclass, field

import numpy as np

from pitviper.arrays import Floats
from pitviper_render.scene.background import Window
from pitviper_render.scene.camera_motion import Aim, CameraMotion
from pitviper_render.scene.flight import Flight, attitude, wing_phase, world_to_camera
from pitviper_render.targets.airframe import Airframe, View

#: A microbolometer's thermal time constant, which smears motion as an exposure would.
EXPOSURE_S = 0.010
#: A target that has come nearer than this share of its first depth is left out: it would fill the frame many times.
_NEAREST_DEPTH_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Target:
    airframe: Airframe
    #: In the camera's frame, at time 0.
    position_m: Floats
    flight: Flight
    #: For each of the airframe's parts, kelvin above the air.
    rise_k: Floats
    #: Whether nearer things in the background hide it. Otherwise it flies in front of them all.
    behind_clutter: bool
    #: What has been worked out so far, by time and pitch.
    _positions_m: dict[tuple[float, float], Floats] = field(default_factory=dict, init=False, repr=False)

    def position_at(self, time_s: float, pitch_rad: float) -> Floats:
        """In the frame of a camera that has not turned."""
        if time_s == 0:
            return self.position_m
        if (key := (time_s, pitch_rad)) not in self._positions_m:
            self._positions_m[key] = self.position_m + world_to_camera(pitch_rad) @ self.flight.offset_m(time_s)
        return self._positions_m[key]

    def off_axis_xy(self, time_s: float, pitch_rad: float, focal_px: float) -> Floats:
        """How many pixels from that camera's axis it lies."""
        position_m = self.position_at(time_s, pitch_rad)
        return focal_px * position_m[:2] / max(position_m[2], _NEAREST_DEPTH_SHARE * self.position_m[2])


@dataclass(frozen=True, eq=False)
class Scene:
    size_wh: tuple[int, int]
    #: The instants that its frames show, in order.
    times_s: tuple[float, ...]
    window: Window
    #: At time 0.
    focal_length_mm: float
    pixel_pitch_um: float
    pitch_rad: float
    motion: CameraMotion
    cloud_drift_px_s: Floats
    #: In the world's frame: the zenith, or the lamp of the paper's recipe.
    light_xyz: Floats
    targets: tuple[Target, ...]
    #: What has been worked out so far, by time.
    _views: dict[float, dict[int, View]] = field(default_factory=dict, init=False, repr=False)
    _aims: dict[float, Aim] = field(default_factory=dict, init=False, repr=False)
    _maps: dict[float, Floats] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_still(self) -> bool:
        return len(self.times_s) == 1

    @property
    def focal_px(self) -> float:
        return 1000 * self.focal_length_mm / self.pixel_pitch_um

    def aim(self, time_s: float) -> Aim:
        if time_s not in self._aims:
            self._aims[time_s] = self.motion.aim(time_s)
        return self._aims[time_s]

    def to_background(self, time_s: float) -> Floats:
        """The [2, 3] map from the frame's pixels to the background's."""
        if time_s not in self._maps:
            self._maps[time_s] = self.window.to_background(self.size_wh, *self.aim(time_s))
        return self._maps[time_s]

    def to_sky(self, time_s: float) -> Floats:
        """The same for the sky, whose clouds drift."""
        shift_xy, zoom = self.aim(time_s)
        return self.window.to_background(self.size_wh, shift_xy + zoom * self.cloud_drift_px_s * time_s, zoom)

    def views(self, time_s: float) -> dict[int, View]:
        """The targets that are in or near the frame at this time, by their index."""
        if time_s not in self._views:
            self._views[time_s] = self._find_views(time_s)
        return self._views[time_s]

    def _find_views(self, time_s: float) -> dict[int, View]:
        to_camera, aim = world_to_camera(self.pitch_rad), self.aim(time_s)
        half_wh, focal_px = np.array(self.size_wh) / 2, aim.zoom * self.focal_px
        principal_x, principal_y = half_wh + aim.shift_xy
        views = {}
        for index, target in enumerate(self.targets):
            position_m = target.position_at(time_s, self.pitch_rad)
            if position_m[2] < _NEAREST_DEPTH_SHARE * target.position_m[2]:
                continue
            px_per_m = focal_px / position_m[2]
            off_centre_px = np.abs(aim.shift_xy + position_m[:2] * px_per_m)
            if (off_centre_px < half_wh + target.airframe.span_m * px_per_m).all():
                views[index] = View(
                    airframe=target.airframe,
                    phase=int(wing_phase(target.airframe, target.flight, time_s)),
                    rotation=to_camera @ attitude(target.airframe, target.flight, time_s),
                    position_m=position_m,
                    focal_px=focal_px,
                    principal_xy=(principal_x, principal_y),
                    light_xyz=to_camera @ self.light_xyz,
                )
        return views

    def range_m(self, index: int, time_s: float) -> float:
        return math.hypot(*self.targets[index].position_at(time_s, self.pitch_rad))

    def picture_smear_xy(self, time_s: float) -> Floats:
        """How far the camera's turning and shaking move the picture during an exposure, in pixels."""
        if self.motion.whole_pixels:
            return np.zeros(2)
        return self.aim(time_s).shift_xy - self.aim(time_s - EXPOSURE_S).shift_xy

    def target_smear_xy(self, index: int, time_s: float) -> Floats:
        """The same for a target, with its own flight. One that the camera follows well stays sharp."""
        target = self.targets[index]
        start_xy = target.off_axis_xy(time_s - EXPOSURE_S, self.pitch_rad, self.focal_px)
        end_xy = target.off_axis_xy(time_s, self.pitch_rad, self.focal_px)
        return self.aim(time_s).zoom * (end_xy - start_xy) + self.picture_smear_xy(time_s)
