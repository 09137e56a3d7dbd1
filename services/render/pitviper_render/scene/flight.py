"""How a target moves and leans. World axes: x east, y north (where the camera looks), z up.

A function of time takes one instant, or an array of them, which then gives its result a first axis.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper_render.targets.airframe import Airframe

Times = float | Floats

GRAVITY_M_S2 = 9.81
#: Air drag over mass and speed; it leans a multicopter by about 25 degrees at 15 m/s.
_DRAG_PER_S = 0.3
_UP, _LEVEL = np.array([0.0, 0.0, 1.0]), np.array([1.0, 1.0, 0.0])


@dataclass(frozen=True, eq=False)
class Manoeuvre:
    """A smooth change from one leg's velocity to the next one's."""

    start_s: float
    duration_s: float
    change_m_s: Floats


@dataclass(frozen=True, eq=False)
class Sway:
    """A sum of swings along each axis: gusts and the corrections for them, a bird's undulation, or its circling."""

    #: Each is [swings, 3].
    amplitude_m: Floats
    rate_rad_s: Floats
    phase_rad: Floats

    def offset_m(self, time_s: Times) -> Floats:
        return (self.amplitude_m * np.sin(self._angles_rad(time_s))).sum(axis=-2)

    def velocity_m_s(self, time_s: Times) -> Floats:
        return (self.amplitude_m * self.rate_rad_s * np.cos(self._angles_rad(time_s))).sum(axis=-2)

    def acceleration_m_s2(self, time_s: Times) -> Floats:
        return -(self.amplitude_m * self.rate_rad_s**2 * np.sin(self._angles_rad(time_s))).sum(axis=-2)

    def _angles_rad(self, time_s: Times) -> Floats:
        return np.multiply.outer(time_s, self.rate_rad_s) + self.phase_rad


@dataclass(frozen=True)
class WingBeat:
    """Bouts of beats with pauses between them. A helicopter's blades have one endless bout."""

    rate_hz: float
    beats_per_bout: int = 1
    #: A pause's length, in beats.
    pause_beats: float = 0
    #: How far through a bout and its pause the target is at time 0, from 0 to 1.
    start: float = 0
    #: The phase that is held in a pause: 0 for a glide on spread wings, and 0.5 for a bound on folded ones.
    pause_phase: float = 0
    #: No bird keeps time. Its rate swings by this share, about once in `waver_s`.
    waver: float = 0
    waver_s: float = 1

    @property
    def cycle_beats(self) -> float:
        return self.beats_per_bout + self.pause_beats

    def phase(self, time_s: Times) -> Floats:
        """From 0 to 1 in each beat."""
        waver_rad_s = 2 * math.pi / self.waver_s
        own_time_s = time_s + self.waver / waver_rad_s * np.sin(waver_rad_s * time_s)
        beats = (self.start * self.cycle_beats + self.rate_hz * own_time_s) % self.cycle_beats
        return (np.minimum(beats, self.beats_per_bout) + self.pause_phase) % 1


@dataclass(frozen=True, eq=False)
class Flight:
    """At time 0 the target is where the scene placed it. Velocities are over the ground."""

    #: Before the first manoeuvre.
    first_velocity_m_s: Floats
    manoeuvres: tuple[Manoeuvre, ...]
    sway: Sway
    #: A multicopter may face any way, and leans into the wind even when it hovers.
    yaw_rad: float
    wind_m_s: Floats
    wing_beat: WingBeat
    yaw_rad_s: float = 0

    def offset_m(self, time_s: Times) -> Floats:
        return self._position_m(time_s) - self._origin_m

    def velocity_at(self, time_s: Times) -> Floats:
        velocity_m_s = self.first_velocity_m_s + self.sway.velocity_m_s(time_s)
        if self.manoeuvres:
            done, _ = self._progress(time_s)
            velocity_m_s += (3 * done**2 - 2 * done**3) @ self._changes_m_s
        return velocity_m_s

    def acceleration_at(self, time_s: Times) -> Floats:
        acceleration_m_s2 = self.sway.acceleration_m_s2(time_s)
        if self.manoeuvres:
            done, _ = self._progress(time_s)
            acceleration_m_s2 += (6 * done * (1 - done) / self._durations_s) @ self._changes_m_s
        return acceleration_m_s2

    def _position_m(self, time_s: Times) -> Floats:
        position_m = np.multiply.outer(time_s, self.first_velocity_m_s) + self.sway.offset_m(time_s)
        if self.manoeuvres:
            done, since_end_s = self._progress(time_s)
            position_m += (self._durations_s * (done**3 - done**4 / 2) + since_end_s) @ self._changes_m_s
        return position_m

    def _progress(self, time_s: Times) -> tuple[Floats, Floats]:
        """For each manoeuvre, the share of it that is done, and the time since its end."""
        since_start_s = np.maximum(np.subtract.outer(time_s, self._starts_s), 0)
        within_s = np.minimum(since_start_s, self._durations_s)
        return within_s / self._durations_s, since_start_s - within_s

    @cached_property
    def _origin_m(self) -> Floats:
        return self._position_m(0)

    @cached_property
    def _starts_s(self) -> Floats:
        return np.array([manoeuvre.start_s for manoeuvre in self.manoeuvres])

    @cached_property
    def _durations_s(self) -> Floats:
        return np.array([manoeuvre.duration_s for manoeuvre in self.manoeuvres])

    @cached_property
    def _changes_m_s(self) -> Floats:
        return np.array([manoeuvre.change_m_s for manoeuvre in self.manoeuvres])


def attitude(airframe: Airframe, flight: Flight, time_s: Times) -> Floats:
    """Body to world, [3, 3]. Lift points along the body's z axis, and balances gravity, turning and drag."""
    through_air_m_s = flight.velocity_at(time_s) - flight.wind_m_s
    lift = flight.acceleration_at(time_s) + GRAVITY_M_S2 * _UP
    # Nothing here flies inverted, however hard it starts to sink.
    lift[..., 2] = np.maximum(lift[..., 2], GRAVITY_M_S2 * 0.8)
    if airframe.hovers:
        drag_per_s = _DRAG_PER_S if airframe.label == "drone" else _DRAG_PER_S / 12
        up = _unit(lift + drag_per_s * through_air_m_s * _LEVEL)
        yaw_rad = flight.yaw_rad + flight.yaw_rad_s * time_s
        left = _unit(_cross(up, np.array([np.sin(yaw_rad), np.cos(yaw_rad), 0 * yaw_rad]).T))
        forward = _cross(left, up)
    else:
        forward = _unit(through_air_m_s)
        left = _unit(_cross(lift, forward))
        up = _cross(forward, left)
    return np.stack([forward, left, up], axis=-1)


def wing_phase(airframe: Airframe, flight: Flight, time_s: Times) -> Array:
    """An index into the airframe's meshes."""
    return (flight.wing_beat.phase(time_s) * len(airframe.meshes)).astype(int) % len(airframe.meshes)


def world_to_camera(pitch_rad: float) -> Floats:
    """For a camera that looks north and `pitch_rad` above the horizon; its axes are right, down and ahead."""
    cos, sin = math.cos(pitch_rad), math.sin(pitch_rad)
    return np.array([[1, 0, 0], [0, sin, -cos], [0, cos, sin]])


def _unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt((vectors**2).sum(axis=-1, keepdims=True))


def _cross(first: Floats, second: Floats) -> Floats:
    # np.cross spends 30 µs on checks, more than all the rest of a pose.
    onward, back = (1, 2, 0), (2, 0, 1)
    return first.take(onward, -1) * second.take(back, -1) - first.take(back, -1) * second.take(onward, -1)
