"""How targets move and lean. World axes: x east, y north (where the camera looks), z up.

Every class flies by the same rules, in legs joined by manoeuvres. A flight knows nothing of the frame, and a longer
sequence only shows more of it, so neither a clip's length nor staying in view tells a target's class.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pitviper.arrays import Floats
from pitviper.specs.profile import MotionProfile
from pitviper_render import distributions
from pitviper_render.targets.airframe import Airframe

GRAVITY_M_S2 = 9.81
#: Air drag over mass and speed; it leans a multicopter by about 25 degrees at 15 m/s.
_DRAG_PER_S = 0.3
_UP = np.array([0.0, 0.0, 1.0])
#: The hardest that a manoeuvre accelerates. What carries people is flown more gently.
_SMALL_ACCELERATION_M_S2, _LARGE_ACCELERATION_M_S2 = (1.0, 7.0), (0.5, 3.5)
_LARGE_SPAN_M = 3.0
_SHORTEST_MANOEUVRE_S = 0.3
_SLOWEST_HELICOPTER_M_S = 1.5
#: Legs on which a rotorcraft mostly climbs or sinks.
_STEEP_SHARE = 0.15
_GLIDING_BIRD_SHARE = 0.6


@dataclass(frozen=True, eq=False)
class Manoeuvre:
    """A smooth change from one leg's velocity to the next one's."""

    start_s: float
    duration_s: float
    change_m_s: Floats

    def progress(self, time_s: float) -> float:
        return min(max((time_s - self.start_s) / self.duration_s, 0), 1)

    def offset_m(self, time_s: float) -> Floats:
        done = self.progress(time_s)
        since_end_s = max(time_s - self.start_s - self.duration_s, 0)
        return self.change_m_s * (self.duration_s * (done**3 - done**4 / 2) + since_end_s)

    def velocity_m_s(self, time_s: float) -> Floats:
        done = self.progress(time_s)
        return self.change_m_s * (3 * done**2 - 2 * done**3)

    def acceleration_m_s2(self, time_s: float) -> Floats:
        done = self.progress(time_s)
        return self.change_m_s * (6 * done * (1 - done) / self.duration_s)


@dataclass(frozen=True, eq=False)
class Sway:
    """A slow swing along each axis, as gusts and the corrections for them give."""

    amplitude_m: Floats
    rate_rad_s: Floats
    phase_rad: Floats

    def offset_m(self, time_s: float) -> Floats:
        return self.amplitude_m * np.sin(self.rate_rad_s * time_s + self.phase_rad)

    def velocity_m_s(self, time_s: float) -> Floats:
        return self.amplitude_m * self.rate_rad_s * np.cos(self.rate_rad_s * time_s + self.phase_rad)

    def acceleration_m_s2(self, time_s: float) -> Floats:
        return -(self.rate_rad_s**2) * self.offset_m(time_s)


@dataclass(frozen=True)
class WingBeat:
    """Bouts of beats with glides between them. A helicopter's blades have one endless bout."""

    rate_hz: float
    beats_per_bout: int
    #: A glide's length, in beats.
    glide_beats: float
    #: How far through a bout and its glide the target is at time 0, from 0 to 1.
    start: float

    def phase(self, time_s: float) -> float:
        """From 0 to 1 in each beat, and 0 in a glide."""
        cycle_beats = self.beats_per_bout + self.glide_beats
        beats = (self.start * cycle_beats + self.rate_hz * time_s) % cycle_beats
        return beats % 1 if beats < self.beats_per_bout else 0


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

    def offset_m(self, time_s: float) -> Floats:
        return self._position_m(time_s) - self._origin_m

    @cached_property
    def _origin_m(self) -> Floats:
        return self._position_m(0)

    def _position_m(self, time_s: float) -> Floats:
        steady_m = self.first_velocity_m_s * time_s + self.sway.offset_m(time_s)
        return sum((manoeuvre.offset_m(time_s) for manoeuvre in self.manoeuvres), steady_m)

    def velocity_at(self, time_s: float) -> Floats:
        steady_m_s = self.first_velocity_m_s + self.sway.velocity_m_s(time_s)
        return sum((manoeuvre.velocity_m_s(time_s) for manoeuvre in self.manoeuvres), steady_m_s)

    def acceleration_at(self, time_s: float) -> Floats:
        sway_m_s2 = self.sway.acceleration_m_s2(time_s)
        return sum((manoeuvre.acceleration_m_s2(time_s) for manoeuvre in self.manoeuvres), sway_m_s2)


def sample_flight(rng: np.random.Generator, airframe: Airframe, motion: MotionProfile, reach_s: float) -> Flight:
    """A flight that is worked out for `reach_s` to either side of time 0."""
    past_rng, future_rng = rng.spawn(2)
    heading_rad = rng.uniform(0, 2 * math.pi)
    velocity_m_s = _sample_velocity_m_s(rng, airframe, motion, heading_rad)
    wind_m_s = rng.normal(0, 4, 3) * [1, 1, 0]
    # Time 0 may fall on a leg or within the manoeuvre that follows it.
    leg_s = distributions.log_uniform(rng, motion.leg_s)
    leg_end_s = rng.uniform(-1, leg_s)

    manoeuvres, start_s = [], leg_end_s
    for change_m_s, duration_s in _changes(future_rng, airframe, motion, velocity_m_s):
        if start_s > reach_s:
            break
        manoeuvres.append(Manoeuvre(start_s, duration_s, change_m_s))
        start_s += duration_s + distributions.log_uniform(future_rng, motion.leg_s)
    first_velocity_m_s, end_s = velocity_m_s, leg_end_s - leg_s
    for change_m_s, duration_s in _changes(past_rng, airframe, motion, velocity_m_s):
        if end_s < -reach_s:
            break
        manoeuvres.append(Manoeuvre(end_s - duration_s, duration_s, -change_m_s))
        first_velocity_m_s = first_velocity_m_s + change_m_s
        end_s -= duration_s + distributions.log_uniform(past_rng, motion.leg_s)

    return Flight(
        # Wings are carried along by the air, so a bird that heads into the wind may hang nearly still.
        first_velocity_m_s=first_velocity_m_s if airframe.hovers else first_velocity_m_s + wind_m_s,
        manoeuvres=tuple(manoeuvres),
        sway=_sample_sway(rng, airframe),
        yaw_rad=rng.uniform(0, 2 * math.pi) if airframe.label == "drone" else heading_rad,
        wind_m_s=wind_m_s,
        wing_beat=_sample_wing_beat(rng, airframe),
    )


def attitude(airframe: Airframe, flight: Flight, time_s: float) -> Floats:
    """Body to world, [3, 3]. Lift points along the body's z axis, and balances gravity, turning and drag."""
    through_air_m_s = flight.velocity_at(time_s) - flight.wind_m_s
    lift = flight.acceleration_at(time_s) + GRAVITY_M_S2 * _UP
    # Nothing here flies inverted, however hard it starts to sink.
    lift[2] = max(lift[2], GRAVITY_M_S2 * 0.8)
    if airframe.hovers:
        drag_per_s = _DRAG_PER_S if airframe.label == "drone" else _DRAG_PER_S / 12
        up = _unit(lift + drag_per_s * through_air_m_s * [1, 1, 0])
        left = _unit(_cross(up, np.array([math.sin(flight.yaw_rad), math.cos(flight.yaw_rad), 0])))
        forward = _cross(left, up)
    else:
        forward = _unit(through_air_m_s)
        left = _unit(_cross(lift, forward))
        up = _cross(forward, left)
    return np.column_stack([forward, left, up])


def wing_phase(airframe: Airframe, flight: Flight, time_s: float) -> int:
    """An index into the airframe's meshes."""
    return int(flight.wing_beat.phase(time_s) * len(airframe.meshes)) % len(airframe.meshes)


def world_to_camera(pitch_rad: float) -> Floats:
    """For a camera that looks north and `pitch_rad` above the horizon; its axes are right, down and ahead."""
    cos, sin = math.cos(pitch_rad), math.sin(pitch_rad)
    return np.array([[1, 0, 0], [0, sin, -cos], [0, cos, sin]])


def _changes(
    rng: np.random.Generator, airframe: Airframe, motion: MotionProfile, velocity_m_s: Floats
) -> Iterator[tuple[Floats, float]]:
    """Endless changes of velocity from leg to leg, each with the seconds that it takes."""
    is_large = airframe.span_m > _LARGE_SPAN_M
    while True:
        heading_rad = math.atan2(velocity_m_s[0], velocity_m_s[1])
        if airframe.hovers and not is_large:
            heading_rad = rng.uniform(0, 2 * math.pi)
        else:
            heading_rad += rng.uniform(-1, 1) * (0.4 if is_large else 1.5)
        change_m_s = _sample_velocity_m_s(rng, airframe, motion, heading_rad) - velocity_m_s
        hardest_m_s2 = rng.uniform(*(_LARGE_ACCELERATION_M_S2 if is_large else _SMALL_ACCELERATION_M_S2))
        # At its middle, a manoeuvre accelerates 1.5 times as hard as on average.
        yield change_m_s, max(1.5 * math.hypot(*change_m_s) / hardest_m_s2, _SHORTEST_MANOEUVRE_S)
        velocity_m_s = velocity_m_s + change_m_s


def _sample_velocity_m_s(
    rng: np.random.Generator, airframe: Airframe, motion: MotionProfile, heading_rad: float
) -> Floats:
    """On one leg: over the ground for a rotorcraft, and through the air for wings."""
    climb_rad, top_speed_m_s = rng.normal(0, 0.12), airframe.speed_m_s[1]
    if not airframe.hovers:
        speed_m_s = rng.uniform(*airframe.speed_m_s)
    elif distributions.happens(rng, motion.hover_share):
        speed_m_s = 0
    elif airframe.label == "drone":
        speed_m_s = min(distributions.log_uniform(rng, motion.drone_speed_m_s), top_speed_m_s)
    else:
        speed_m_s = distributions.log_between(rng, _SLOWEST_HELICOPTER_M_S, top_speed_m_s)
    if airframe.hovers and speed_m_s < top_speed_m_s / 4 and distributions.happens(rng, _STEEP_SHARE):
        climb_rad = rng.uniform(-math.pi / 2, math.pi / 2)
    level = math.cos(climb_rad)
    return speed_m_s * np.array([level * math.sin(heading_rad), level * math.cos(heading_rad), math.sin(climb_rad)])


def _sample_sway(rng: np.random.Generator, airframe: Airframe) -> Sway:
    rate_rad_s = rng.uniform(0.5, 2.5, 3) / (4 if airframe.span_m > _LARGE_SPAN_M else 1)
    # A rotorcraft holds its place to centimetres in calm air.
    least_m_s, most_m_s = (0.005, 0.3) if airframe.hovers else (0.1, 1)
    swing_m_s = distributions.log_between(rng, least_m_s, most_m_s) * rng.random(3) * [1, 1, 0.5]
    return Sway(swing_m_s / rate_rad_s, rate_rad_s, rng.uniform(0, 2 * math.pi, 3))


def _sample_wing_beat(rng: np.random.Generator, airframe: Airframe) -> WingBeat:
    glides = airframe.label == "bird" and distributions.happens(rng, _GLIDING_BIRD_SHARE)
    return WingBeat(
        rate_hz=airframe.wing_beat_hz * distributions.log_between(rng, 0.75, 1.3),
        beats_per_bout=int(rng.integers(2, 16)),
        glide_beats=distributions.log_between(rng, 1, 60) if glides else 0,
        start=rng.random(),
    )


def _unit(vector: Floats) -> Floats:
    return vector / math.hypot(*vector)


def _cross(first: Floats, second: Floats) -> Floats:
    # np.cross spends 30 µs on checks, more than all the rest of a pose.
    return first[[1, 2, 0]] * second[[2, 0, 1]] - first[[2, 0, 1]] * second[[1, 2, 0]]
