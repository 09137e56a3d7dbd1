"""How targets move and lean. World axes: x east, y north (where the camera looks), z up."""

import math
from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Floats
from pitviper_render import distributions
from pitviper_render.targets.airframe import Airframe

GRAVITY_M_S2 = 9.81
#: Air drag over mass and speed; it leans a multicopter by about 25 degrees at 15 m/s.
_DRAG_PER_S = 0.3
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Flight:
    """A straight course with a sway along each axis. At time 0 the target is where the scene placed it."""

    velocity_m_s: Floats
    sway_m: Floats
    sway_rad_s: Floats
    sway_phase_rad: Floats
    #: A multicopter may face any way, and leans into the wind even when it hovers.
    yaw_rad: float
    wind_m_s: Floats
    beat_phase: float

    def offset_m(self, time_s: float) -> Floats:
        sway = np.sin(self.sway_rad_s * time_s + self.sway_phase_rad) - np.sin(self.sway_phase_rad)
        return self.velocity_m_s * time_s + self.sway_m * sway

    def velocity_at(self, time_s: float) -> Floats:
        return self.velocity_m_s + self.sway_m * self.sway_rad_s * np.cos(
            self.sway_rad_s * time_s + self.sway_phase_rad
        )

    def acceleration_at(self, time_s: float) -> Floats:
        return -self.sway_m * self.sway_rad_s**2 * np.sin(self.sway_rad_s * time_s + self.sway_phase_rad)


def sample_flight(rng: np.random.Generator, airframe: Airframe, field_m: float, duration_s: float) -> Flight:
    """A flight for a view that is `field_m` wide at the target, and lasts `duration_s`."""
    heading_rad, climb = rng.uniform(0, 2 * math.pi), rng.normal(0, 0.12)
    speed_m_s = rng.uniform(*airframe.speed_m_s)
    if airframe.hovers:
        # Multicopters loiter more than they dash, and slower ones stay in view for a whole sequence.
        speed_m_s *= 0 if distributions.happens(rng, 0.25) else rng.random()
        speed_m_s = min(speed_m_s, field_m / max(duration_s, 1e-6))
    sway_rad_s = rng.uniform(0.5, 1.6, 3) / (1 if airframe.span_m < 3 else 4)
    # Turns of up to about 0.3 g, which bank a flier by 17 degrees.
    sway_m = rng.uniform(0, 3, 3) * [1, 1, 0.3] / sway_rad_s**2
    sway_m = np.minimum(sway_m, field_m / 8 if airframe.hovers else 0.4 * speed_m_s / sway_rad_s)
    return Flight(
        velocity_m_s=speed_m_s * np.array([math.sin(heading_rad), math.cos(heading_rad), climb]),
        sway_m=sway_m if speed_m_s else sway_m / 10,
        sway_rad_s=sway_rad_s,
        sway_phase_rad=rng.uniform(0, 2 * math.pi, 3),
        yaw_rad=rng.uniform(0, 2 * math.pi) if airframe.label == "drone" else heading_rad,
        wind_m_s=rng.normal(0, 4, 3) * [1, 1, 0],
        beat_phase=rng.random(),
    )


def attitude(airframe: Airframe, flight: Flight, time_s: float) -> Floats:
    """Body to world, [3, 3]. Lift points along the body's z axis, and balances gravity, turning and drag."""
    velocity = flight.velocity_at(time_s)
    lift = flight.acceleration_at(time_s) + GRAVITY_M_S2 * _UP
    if airframe.hovers:
        drag_per_s = _DRAG_PER_S if airframe.label == "drone" else _DRAG_PER_S / 12
        up = _unit(lift + drag_per_s * (velocity - flight.wind_m_s) * [1, 1, 0])
        left = _unit(_cross(up, np.array([math.sin(flight.yaw_rad), math.cos(flight.yaw_rad), 0])))
        forward = _cross(left, up)
    else:
        forward = _unit(velocity)
        left = _unit(_cross(lift, forward))
        up = _cross(forward, left)
    return np.column_stack([forward, left, up])


def wing_phase(airframe: Airframe, flight: Flight, time_s: float) -> int:
    return int((flight.beat_phase + airframe.wing_beat_hz * time_s) % 1 * len(airframe.meshes)) % len(airframe.meshes)


def world_to_camera(pitch_rad: float) -> Floats:
    """For a camera that looks north and `pitch_rad` above the horizon; its axes are right, down and ahead."""
    cos, sin = math.cos(pitch_rad), math.sin(pitch_rad)
    return np.array([[1, 0, 0], [0, sin, -cos], [0, cos, sin]])


def _unit(vector: Floats) -> Floats:
    return vector / math.hypot(*vector)


def _cross(first: Floats, second: Floats) -> Floats:
    # np.cross spends 30 µs on checks, more than all the rest of a pose.
    return first[[1, 2, 0]] * second[[2, 0, 1]] - first[[2, 0, 1]] * second[[1, 2, 0]]
