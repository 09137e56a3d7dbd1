"""How targets fly, and that nothing but their way of flying tells their class."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper.specs.profile import MotionProfile
from pitviper_render.scene.flight import GRAVITY_M_S2, Flight, Sway, WingBeat, attitude, wing_phase
from pitviper_render.scene.flight_plans import sample_flight
from pitviper_render.targets.catalogue import airframe

NAMES = st.sampled_from(["phantom", "racer", "fixed-wing", "gull", "airliner", "light-helicopter"])
SEEDS = st.integers(0, 2**32)


def flight_of(name, seed, reach_s=10, **motion):
    return sample_flight(np.random.default_rng(seed), airframe(name), MotionProfile(**motion), reach_s)


def speeds_m_s(flight, times_s):
    return np.linalg.norm([flight.velocity_at(time_s) for time_s in times_s], axis=1)


@given(SEEDS, NAMES, st.floats(-5, 5))
def test_a_flight_is_smooth_and_upright(seed, name, time_s):
    flight = flight_of(name, seed)
    assert flight.offset_m(0) == pytest.approx([0, 0, 0], abs=1e-9)
    for curve, slope in ((flight.offset_m, flight.velocity_at), (flight.velocity_at, flight.acceleration_at)):
        assert (curve(time_s + 1e-5) - curve(time_s - 1e-5)) / 2e-5 == pytest.approx(slope(time_s), abs=1e-3)
    rotation = attitude(airframe(name), flight, time_s)
    assert rotation @ rotation.T == pytest.approx(np.eye(3), abs=1e-9)
    assert np.linalg.det(rotation) == pytest.approx(1)
    assert rotation[2, 2] > 0.3
    if not airframe(name).hovers:
        through_air_m_s = flight.velocity_at(time_s) - flight.wind_m_s
        assert np.cross(rotation[:, 0], through_air_m_s) == pytest.approx([0, 0, 0], abs=1e-6)


@given(SEEDS, NAMES, st.floats(-1, 1))
def test_a_longer_sequence_only_shows_more_of_the_same_flight(seed, name, time_s):
    short, long = (flight_of(name, seed, reach_s) for reach_s in (1, 30))
    assert short.offset_m(time_s) == pytest.approx(long.offset_m(time_s), abs=1e-6)
    assert short.wing_beat == long.wing_beat


def test_drones_hover_creep_and_dash_and_go_from_one_to_another():
    speeds = np.array([speeds_m_s(flight_of("phantom", seed), range(-10, 11)) for seed in range(100)])
    shares = np.histogram(speeds, [0, 0.15, 1, 5, 21])[0] / speeds.size
    assert shares.min() > 0.08
    assert np.mean((speeds.min(axis=1) < 0.3) & (speeds.max(axis=1) > 2)) > 0.3


def test_the_profile_sets_a_drones_speed():
    assert speeds_m_s(flight_of("phantom", 0, hover_share=1), range(-10, 11)).max() < 0.5
    steady = flight_of("phantom", 0, hover_share=0, drone_speed_m_s=8, leg_s=600)
    assert speeds_m_s(steady, [0]) == pytest.approx(8, abs=0.5)


def test_a_multicopter_leans_into_its_course():
    still = np.zeros(3)
    eastward = Flight(np.array([15.0, 0, 0]), (), Sway(*np.zeros((3, 1, 3))), 1, still, WingBeat(0))
    up = attitude(airframe("mavic"), eastward, 0)[:, 2]
    assert up[0] / up[2] == pytest.approx(0.3 * 15 / GRAVITY_M_S2)
    assert up[1] == pytest.approx(0)


def test_birds_of_one_species_beat_at_different_rates_and_some_glide():
    gull, flights = airframe("gull"), [flight_of("gull", seed) for seed in range(40)]
    rates_hz = [flight.wing_beat.rate_hz for flight in flights]
    assert max(rates_hz) > 1.4 * min(rates_hz)
    phases = np.array([[wing_phase(gull, flight, time_s) for time_s in np.arange(0, 10, 0.02)] for flight in flights])
    assert set(phases.ravel()) == set(range(len(gull.meshes)))
    level_shares = np.mean(phases == 0, axis=1)
    assert level_shares.min() < 0.1
    assert level_shares.max() > 0.8


@given(SEEDS, NAMES)
def test_many_instants_at_once_give_what_each_gives_alone(seed, name):
    flight, times_s = flight_of(name, seed), np.array([-3, 0.2, 4])
    for function in (flight.offset_m, partial(attitude, airframe(name), flight), flight.wing_beat.phase):
        assert function(times_s) == pytest.approx(np.array([function(time_s) for time_s in times_s]))


def bends(name):
    """For each of many flights, how far it strays from a steady course in 4 s, against how far it flies."""
    times_s = np.linspace(-2, 2, 9)
    paths_m = np.array([flight_of(name, seed, 2).offset_m(times_s) for seed in range(100)])
    steady_m = paths_m[:, :1] + np.linspace(0, 1, 9)[:, None] * (paths_m[:, -1:] - paths_m[:, :1])
    return np.abs(paths_m - steady_m).max(axis=(1, 2)) / np.linalg.norm(np.diff(paths_m, axis=1), axis=2).sum(axis=1)


def test_airliners_keep_their_line_and_drones_mostly_but_not_always_leave_it():
    assert np.percentile(bends("airliner"), 90) < 0.01
    assert 0.08 < np.mean(bends("phantom") < 0.02) < 0.4


def test_large_birds_soar_in_circles_and_small_ones_bound_on_folded_wings():
    raptors, starlings = ([flight_of(name, seed, 40) for seed in range(40)] for name in ("raptor", "starling"))
    circling = [flight for flight in raptors if not flight.manoeuvres and flight.sway.amplitude_m.max() > 10]
    assert len(circling) >= 3
    for flight in circling:
        through_air_m_s = flight.velocity_at(np.linspace(-40, 40, 200)) - flight.wind_m_s
        assert np.ptp(np.unwrap(np.arctan2(*through_air_m_s.T[:2]))) > 2 * np.pi
    assert {flight.wing_beat.pause_phase for flight in starlings} == {0, 0.5}
    assert {flight.wing_beat.pause_phase for flight in raptors} == {0}
    assert min(flight.wing_beat.rate_hz for flight in starlings) > max(flight.wing_beat.rate_hz for flight in raptors)
