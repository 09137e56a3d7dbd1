"""Drawing a flight.

A flight knows nothing of the frame, and a longer sequence only shows more of it, so neither a clip's length nor
staying in view tells a target's class.
"""

import math
from collections.abc import Iterator

import numpy as np

from pitviper.arrays import Floats
from pitviper.specs.profile import MotionProfile
from pitviper_render.distributions import happens, log_between, log_uniform
from pitviper_render.scene.flight import GRAVITY_M_S2, Flight, Manoeuvre, Sway, WingBeat
from pitviper_render.scene.habits import Habit, sample_habit, sample_wing_beat
from pitviper_render.targets.airframe import Airframe

_SHORTEST_MANOEUVRE_S = 0.3
#: No rotorcraft climbs or sinks steeply at more than this.
_FASTEST_STEEP_M_S = 5.0
_GUSTS = 4
_YAWING_DRONE_SHARE = 0.3
_THERMAL_RADIUS_M = (12, 60)


def sample_flight(rng: np.random.Generator, airframe: Airframe, motion: MotionProfile, reach_s: float) -> Flight:
    """A flight that is worked out for `reach_s` to either side of time 0."""
    habit = sample_habit(rng, airframe, motion)
    heading_rad = rng.uniform(0, 2 * math.pi)
    if happens(rng, habit.end_on_share):
        heading_rad = math.pi * rng.integers(2) + rng.normal(0, 0.1)
    velocity_m_s = _sample_velocity_m_s(rng, habit, heading_rad)
    wind_m_s = rng.normal(0, log_between(rng, 1, 6), 3) * [1, 1, 0]
    wing_beat = sample_wing_beat(rng, airframe, habit)
    swings = [_sample_gusts(rng, habit)]

    manoeuvres: list[Manoeuvre] = []
    if habit.name == "soaring":
        swings.append(_sample_circling(rng, math.hypot(*velocity_m_s)))
        velocity_m_s = np.array([0, 0, rng.uniform(-0.3, 1.5)])
    else:
        # Time 0 may fall on a leg, or within the manoeuvre that follows it.
        leg_s = habit.leg_scale * log_uniform(rng, motion.leg_s)
        leg_end_s = rng.uniform(-1.5, leg_s)
        # Most stills lie within their leg, and generators are slow to make.
        if min(leg_end_s, leg_s - leg_end_s) <= reach_s:
            past_rng, future_rng = rng.spawn(2)
            manoeuvres += _manoeuvres(future_rng, habit, motion, velocity_m_s, heading_rad, leg_end_s, reach_s)
            # The past is drawn like a future, with time running backwards.
            for later in _manoeuvres(past_rng, habit, motion, velocity_m_s, heading_rad, leg_s - leg_end_s, reach_s):
                manoeuvres.append(Manoeuvre(-later.start_s - later.duration_s, later.duration_s, -later.change_m_s))
                velocity_m_s = velocity_m_s + later.change_m_s
    if habit.name in ("bounding", "gliding"):
        swings.append(_undulation(wing_beat, 0.5 if habit.name == "bounding" else 0.08))

    is_drone = airframe.label == "drone"
    return Flight(
        # Wings are carried along by the air, so a bird that heads into the wind may hang nearly still.
        first_velocity_m_s=velocity_m_s if airframe.hovers else velocity_m_s + wind_m_s,
        manoeuvres=tuple(manoeuvres),
        sway=Sway(*np.concatenate(swings, axis=1)),
        yaw_rad=rng.uniform(0, 2 * math.pi) if is_drone else heading_rad,
        wind_m_s=wind_m_s,
        wing_beat=wing_beat,
        yaw_rad_s=rng.normal(0, 0.4) * (is_drone and happens(rng, _YAWING_DRONE_SHARE)),
    )


def _manoeuvres(
    rng: np.random.Generator,
    habit: Habit,
    motion: MotionProfile,
    velocity_m_s: Floats,
    heading_rad: float,
    start_s: float,
    reach_s: float,
) -> Iterator[Manoeuvre]:
    """Those from `start_s` on that start within reach."""
    while start_s <= reach_s:
        heading_rad += rng.uniform(-1, 1) * habit.turn_rad
        change_m_s = _sample_velocity_m_s(rng, habit, heading_rad) - velocity_m_s
        # At its middle, a manoeuvre accelerates 1.5 times as hard as on average.
        duration_s = max(1.5 * math.hypot(*change_m_s) / rng.uniform(*habit.acceleration_m_s2), _SHORTEST_MANOEUVRE_S)
        yield Manoeuvre(start_s, duration_s, change_m_s)
        velocity_m_s = velocity_m_s + change_m_s
        start_s += duration_s + habit.leg_scale * log_uniform(rng, motion.leg_s)


def _sample_velocity_m_s(rng: np.random.Generator, habit: Habit, heading_rad: float) -> Floats:
    speed_m_s = log_between(rng, *habit.speed_m_s) * (not happens(rng, habit.hover_share))
    climb_rad, steep_rad = rng.normal(0, habit.climb_rad), rng.uniform(-math.pi / 2, math.pi / 2)
    if happens(rng, habit.steep_share) and speed_m_s < _FASTEST_STEEP_M_S:
        climb_rad = steep_rad
    level = math.cos(climb_rad)
    return speed_m_s * np.array([level * math.sin(heading_rad), level * math.cos(heading_rad), math.sin(climb_rad)])


def _sample_gusts(rng: np.random.Generator, habit: Habit) -> Floats:
    """Amplitudes, rates and phases, [3, swings, 3], as `Sway` takes them. Quick gusts are the weaker ones."""
    slowest_hz, fastest_hz = habit.gust_hz
    rate_hz = slowest_hz * (fastest_hz / slowest_hz) ** rng.random((_GUSTS, 3))
    swing_m_s = habit.gust_m_s * rng.random((_GUSTS, 3)) * [0.7, 0.7, 0.5] * (slowest_hz / rate_hz) ** 0.33
    rate_rad_s = 2 * math.pi * rate_hz
    return np.array([swing_m_s / rate_rad_s, rate_rad_s, rng.uniform(0, 2 * math.pi, (_GUSTS, 3))])


def _sample_circling(rng: np.random.Generator, speed_m_s: float) -> Floats:
    radius_m, phase_rad = log_between(rng, *_THERMAL_RADIUS_M), rng.uniform(0, 2 * math.pi)
    quarter_turn_rad = rng.choice([-1, 1]) * math.pi / 2
    phases_rad = [phase_rad, phase_rad + quarter_turn_rad, 0]
    return np.array([[radius_m, radius_m, 0], [speed_m_s / radius_m] * 3, phases_rad])[:, None]


def _undulation(wing_beat: WingBeat, fall_g: float) -> Floats:
    """A bird rises while it beats and sinks while it rests. It is highest in the middle of its pause."""
    rate_rad_s = 2 * math.pi * wing_beat.rate_hz / wing_beat.cycle_beats
    amplitude_m = min(fall_g * GRAVITY_M_S2 / rate_rad_s**2, 0.6)
    mid_pause = 1 - wing_beat.pause_beats / wing_beat.cycle_beats / 2
    phase_rad = math.pi / 2 + 2 * math.pi * (wing_beat.start - mid_pause)
    return np.array([[0, 0, amplitude_m], [rate_rad_s] * 3, [phase_rad] * 3])[:, None]
