"""A scene: all that one still or one sequence shows, decided before any pixel is drawn."""

import math
from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Floats
from pitviper_render.scene.background import Window
from pitviper_render.scene.flight import Flight, attitude, wing_phase, world_to_camera
from pitviper_render.targets.airframe import Airframe, View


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

    @property
    def range_m(self) -> float:
        return math.hypot(*self.position_m)


@dataclass(frozen=True, eq=False)
class CameraMotion:
    """How the whole picture moves, in frame pixels."""

    pan_px_s: Floats
    shake_px: float
    #: [2, tones]: a few unrelated tones on each axis read as a hand's or a mast's tremor.
    shake_rad_s: Floats
    shake_phase_rad: Floats

    def shift_px(self, time_s: float) -> Floats:
        tremor = np.sin(self.shake_rad_s * time_s + self.shake_phase_rad) - np.sin(self.shake_phase_rad)
        return self.pan_px_s * time_s + self.shake_px * tremor.mean(axis=1)


@dataclass(frozen=True, eq=False)
class Scene:
    size_wh: tuple[int, int]
    window: Window
    focal_length_mm: float
    pixel_pitch_um: float
    pitch_rad: float
    motion: CameraMotion
    cloud_drift_px_s: Floats
    #: In the world's frame: the zenith, or the lamp of the paper's recipe.
    light_xyz: Floats
    targets: tuple[Target, ...]

    @property
    def focal_px(self) -> float:
        return 1000 * self.focal_length_mm / self.pixel_pitch_um

    def views(self, time_s: float) -> dict[int, View]:
        """The targets that are in or near the frame at this time, by their index."""
        to_camera = world_to_camera(self.pitch_rad)
        half_wh = np.array(self.size_wh) / 2
        principal_x, principal_y = half_wh + self.motion.shift_px(time_s)
        views = {}
        for index, target in enumerate(self.targets):
            position_m = target.position_m + to_camera @ target.flight.offset_m(time_s)
            # One that has flown up to the lens would fill the frame many times over.
            if position_m[2] < target.position_m[2] / 3:
                continue
            px_per_m = self.focal_px / position_m[2]
            off_centre_px = np.abs([principal_x, principal_y] + position_m[:2] * px_per_m - half_wh)
            if (off_centre_px < half_wh + target.airframe.span_m * px_per_m).all():
                views[index] = View(
                    airframe=target.airframe,
                    phase=wing_phase(target.airframe, target.flight, time_s),
                    rotation=to_camera @ attitude(target.airframe, target.flight, time_s),
                    position_m=position_m,
                    focal_px=self.focal_px,
                    principal_xy=(principal_x, principal_y),
                    light_xyz=to_camera @ self.light_xyz,
                )
        return views

    def image_velocity_px_s(self, index: int, time_s: float) -> Floats:
        target = self.targets[index]
        across_m_s = (world_to_camera(self.pitch_rad) @ target.flight.velocity_at(time_s))[:2]
        return across_m_s * self.focal_px / target.position_m[2] + self.motion.pan_px_s
