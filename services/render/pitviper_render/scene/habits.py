"""The ways in which each class flies.

Every class has several, and they overlap: a drone may cruise as straight as an airplane, a helicopter hover as a
drone does, and a bird hang in the wind. So no single number tells a class.
"""

import math
from dataclasses import dataclass

import numpy as np

from pitviper.specs.profile import MotionProfile
from pitviper_render.distributions import happens, log_between, weighted_index
from pitviper_render.scene.flight import WingBeat
from pitviper_render.targets.airframe import Airframe

#: Of airplanes and helicopters, these come straight at the camera or leave it, and hardly move in the picture.
_END_ON_SHARE = 0.25
#: Smaller birds bound or hawk for insects, and larger ones with slow wings soar.
_SMALL_BIRD_SPAN_M, _SOARING_SPAN_M, _SOARING_BEAT_HZ = 0.5, 0.9, 3.5


@dataclass(frozen=True)
class Habit:
    """How one target flies for as long as it is watched: in legs, which are joined by manoeuvres."""

    name: str
    #: On a leg: over the ground for a rotorcraft, and through the air for wings.
    speed_m_s: tuple[float, float]
    #: Its legs are this many times as long as the profile's.
    leg_scale: float
    #: The hardest that a manoeuvre accelerates.
    acceleration_m_s2: tuple[float, float]
    #: The most that it turns from one leg to the next.
    turn_rad: float
    #: The deviation of its legs' slope.
    climb_rad: float
    #: How fast gusts swing it about its course, and how often.
    gust_m_s: float
    gust_hz: tuple[float, float]
    #: Legs on which it stands still, and slow ones on which it may go straight up or down.
    hover_share: float = 0
    steep_share: float = 0
    end_on_share: float = 0


def sample_habit(rng: np.random.Generator, airframe: Airframe, motion: MotionProfile) -> Habit:
    if airframe.label == "bird":
        return _bird(rng, airframe)
    if airframe.label == "helicopter":
        return _helicopter(rng, airframe, motion)
    if airframe.label == "airplane":
        return _airplane(rng, airframe)
    if airframe.hovers:
        return _multicopter(rng, airframe, motion)
    gust_m_s = log_between(rng, 0.1, 0.8)
    return Habit("survey", _about(rng, airframe.speed_m_s, 1.1), 1, (2, 8), 1.5, 0.1, gust_m_s, (0.1, 0.8))


def _multicopter(rng: np.random.Generator, airframe: Airframe, motion: MotionProfile) -> Habit:
    fastest_m_s = min(motion.drone_speed_m_s.high, airframe.speed_m_s[1])
    slowest_m_s = min(motion.drone_speed_m_s.low, fastest_m_s)
    # A position hold keeps its place to a centimetre in calm air, and to a few tens of them in gusts.
    gusts = log_between(rng, 0.015, 0.22), (0.08, 1.0)
    name = ("piloted", "waypoints", "steady")[weighted_index(rng, (5, 3, 2))]
    if name == "piloted":
        # The sticks hardly rest, so one gentle curve runs into the next, as often up and down as sideways.
        usual_m_s, hardest_m_s2 = log_between(rng, 0.35, 4), log_between(rng, 0.4, 4)
        low_m_s, high_m_s = np.clip([usual_m_s / 2, usual_m_s * 2], slowest_m_s, fastest_m_s).tolist()
        leg_scale, accelerations = log_between(rng, 0.05, 0.6), (hardest_m_s2 / 2, hardest_m_s2)
        return Habit(name, (low_m_s, high_m_s), leg_scale, accelerations, math.pi, 0.2, *gusts, motion.hover_share, 0.7)
    if name == "waypoints":
        return Habit(name, (slowest_m_s, fastest_m_s), 1, (1, 7), math.pi, 0.12, *gusts, motion.hover_share, 0.2)
    # One long leg: it watches from one place, or it is on its way.
    speeds_m_s = math.sqrt(slowest_m_s * fastest_m_s), fastest_m_s
    return Habit(name, speeds_m_s, 4, (1, 4), math.pi, 0.06, *gusts, 1 - (1 - motion.hover_share) ** 4, 0.1)


def _airplane(rng: np.random.Generator, airframe: Airframe) -> Habit:
    is_light = airframe.span_m < 15
    gust_m_s = log_between(rng, 0.05, 1 if is_light else 0.4)
    leg_scale, turn_rad = (3, 0.9) if is_light else (10, 0.5)
    speeds_m_s = _about(rng, airframe.speed_m_s, 1.04)
    return Habit("crossing", speeds_m_s, leg_scale, (1, 4), turn_rad, 0.06, gust_m_s, (0.02, 0.2), 0, 0, _END_ON_SHARE)


def _helicopter(rng: np.random.Generator, airframe: Airframe, motion: MotionProfile) -> Habit:
    gusts, top_m_s = (log_between(rng, 0.05, 0.6), (0.03, 0.25)), airframe.speed_m_s[1]
    if happens(rng, 0.5):
        speeds_m_s = _about(rng, (0.4 * top_m_s, top_m_s), 1.1)
        return Habit("cruise", speeds_m_s, 4, (1, 4), 0.8, 0.05, *gusts, 0, 0, _END_ON_SHARE)
    speeds_m_s, hover_share = _about(rng, (1.5, 0.4 * top_m_s), 1.8), 1 - (1 - motion.hover_share) ** 2
    return Habit("approach", speeds_m_s, 1.5, (0.5, 2.5), 0.6, 0.15, *gusts, hover_share, 0.15, _END_ON_SHARE)


def _bird(rng: np.random.Generator, airframe: Airframe) -> Habit:
    is_small = airframe.span_m < _SMALL_BIRD_SPAN_M
    can_soar = airframe.span_m > _SOARING_SPAN_M and airframe.wing_beat_hz < _SOARING_BEAT_HZ
    odds = {"flapping": 4, "gliding": 3, "foraging": 2, "bounding": 5 * is_small, "soaring": 2.5 * can_soar}
    name = list(odds)[weighted_index(rng, list(odds.values()))]
    slowest_m_s, fastest_m_s = airframe.speed_m_s
    gusts = log_between(rng, 0.15, 1.2), (0.1, 0.9)
    if name == "foraging":
        return Habit(name, (0.5 * slowest_m_s, 1.2 * slowest_m_s), 0.3, (3, 12), 2, 0.25, *gusts)
    speeds_m_s = _about(rng, (0.8 * slowest_m_s, fastest_m_s), 1.15)
    return Habit(name, speeds_m_s, log_between(rng, 0.7, 4), (1, 6), log_between(rng, 0.2, 1.5), 0.09, *gusts)


def sample_wing_beat(rng: np.random.Generator, airframe: Airframe, habit: Habit) -> WingBeat:
    rate_hz, start = airframe.wing_beat_hz * log_between(rng, 0.75, 1.3), rng.random()
    if airframe.label != "bird":
        return WingBeat(rate_hz, start=start)
    bouts = {
        "flapping": ((8, 40), (0.01, 2)),
        "gliding": ((3, 14), (2, 25)),
        "foraging": ((2, 12), (0.5, 12)),
        "bounding": ((3, 8), (2, 6)),
        "soaring": ((1, 4), (20, 150)),
    }
    beats, pause_beats = (log_between(rng, *bounds) for bounds in bouts[habit.name])
    pause_phase = 0.5 if habit.name == "bounding" else 0
    return WingBeat(rate_hz, round(beats), pause_beats, start, pause_phase, rng.uniform(0.02, 0.2), rng.uniform(1, 5))


def _about(rng: np.random.Generator, bounds: tuple[float, float], factor: float) -> tuple[float, float]:
    """A narrow range about one value within the bounds."""
    usual = log_between(rng, *bounds)
    return usual / factor, usual * factor
