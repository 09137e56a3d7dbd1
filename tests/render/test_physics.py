import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import constants, integrate

from pitviper_render import distributions
from pitviper_render.physics import band_radiance, radiance_by_centikelvin, radiance_per_k, through_air, transmittance
from pitviper_render.recipes.radiometric import Weather, surface_radiance
from pitviper_render.recipes.skyline import Skyline
from pitviper_render.scene.flight import GRAVITY_M_S2, Flight, attitude, sample_flight, wing_phase
from pitviper_render.targets.airframe import Part
from pitviper_render.targets.catalogue import airframe

CLEAR = {"sun_k": 0, "extinction_per_km": 0.2, "contrast": 1, "cloud_contrast": 1}


@pytest.mark.parametrize("kelvin", [180, 250, 300, 400, 700])
def test_band_radiance_is_plancks_law_from_8_to_14_microns(kelvin):
    def planck(wavelength_m):
        energy = constants.h * constants.c / wavelength_m
        return 2 * energy * constants.c / wavelength_m**4 / math.expm1(energy / (constants.k * kelvin))

    expected = integrate.quad(planck, 8e-6, 14e-6)[0]
    assert band_radiance(kelvin) == pytest.approx(expected, rel=1e-5)
    assert radiance_by_centikelvin()[min(100 * kelvin, 65_000)] == pytest.approx(band_radiance(min(kelvin, 650)))


def test_air_halves_a_contrast_at_the_half_distance():
    assert through_air(np.array([70.0, 30.0]), transmittance(1000, math.log(2)), 50) == pytest.approx([60, 40])


def test_fog_dims_only_the_way_through_its_layer():
    clear, foggy = (Weather(air_k=288, sky_k=250, fog_per_km=each, **CLEAR) for each in (0, 2))
    loss = foggy.transmitted(np.array([100, 600, 5000])) / clear.transmitted(np.array([100, 600, 5000]))
    assert loss == pytest.approx(np.exp([-0.2, -1.2, -1.2]))


def test_a_mirror_shows_the_sky_and_a_black_body_its_own_heat():
    weather = Weather(air_k=288, sky_k=250, fog_per_km=0, **CLEAR)
    mirror, black = surface_radiance([Part("a", (0, 0), 0), Part("b", (0, 0), 1)], np.array([30.0, 30.0]), weather)
    assert mirror == pytest.approx(band_radiance([288, 250]))
    assert black == pytest.approx(band_radiance([318, 318]))


@pytest.mark.parametrize("land_k", [-3, 2, 30])
def test_a_skyline_has_its_steps_whatever_the_background(land_k):
    is_sky = np.arange(300)[:, None].repeat(60, axis=1) < 210
    kelvin = np.r_[np.linspace(-4, 0, 210), land_k + np.linspace(-6, 3, 90)][:, None].repeat(60, axis=1)
    shaped_k = Skyline(np.array([6.0, 12, 2]))((50 + kelvin * radiance_per_k()).astype(np.float32), is_sky)
    shaped_k = shaped_k / radiance_per_k()
    levels_k = [*np.percentile(shaped_k[is_sky], [2, 95]), *np.percentile(shaped_k[~is_sky], [65, 97])]
    assert np.diff(levels_k) == pytest.approx([6, 12, 2], abs=0.4)


def test_a_frame_of_sky_alone_has_no_skyline():
    radiance = np.random.default_rng(0).uniform(30, 50, (30, 30))
    assert np.array_equal(Skyline(np.ones(3))(radiance, np.ones((30, 30), bool)), radiance)


@given(st.integers(0, 2**32), st.sampled_from(["phantom", "fixed-wing", "gull", "airliner"]), st.floats(-5, 5))
def test_a_flight_is_smooth_and_upright(seed, name, time_s):
    frame = airframe(name)
    flight = sample_flight(np.random.default_rng(seed), frame, field_m=200, duration_s=10)
    assert flight.offset_m(0) == pytest.approx([0, 0, 0])
    slope = (flight.offset_m(time_s + 1e-4) - flight.offset_m(time_s - 1e-4)) / 2e-4
    assert slope == pytest.approx(flight.velocity_at(time_s), abs=1e-4)
    rotation = attitude(frame, flight, time_s)
    assert rotation @ rotation.T == pytest.approx(np.eye(3), abs=1e-9)
    assert np.linalg.det(rotation) == pytest.approx(1)
    assert rotation[2, 2] > 0.5
    if not frame.hovers:
        assert np.cross(rotation[:, 0], slope) == pytest.approx([0, 0, 0], abs=1e-2)


def test_a_multicopter_leans_into_its_course():
    still = np.zeros(3)
    eastward = Flight(np.array([15.0, 0, 0]), still, still, still, yaw_rad=1, wind_m_s=still, beat_phase=0)
    up = attitude(airframe("mavic"), eastward, 0)[:, 2]
    assert up[0] / up[2] == pytest.approx(0.3 * 15 / GRAVITY_M_S2)
    assert up[1] == pytest.approx(0)


def test_a_bird_passes_through_every_phase_in_one_beat():
    gull = airframe("gull")
    flight = sample_flight(np.random.default_rng(0), gull, 100, 1)
    phases = [wing_phase(gull, flight, time_s) for time_s in np.linspace(0, 1 / gull.wing_beat_hz, 100)]
    assert set(phases) == set(range(len(gull.meshes)))
    assert phases[0] == phases[-1]


def test_sizes_are_densest_at_the_typical_one():
    rng = np.random.default_rng(0)
    logs = np.log2([distributions.log_triangular(rng, 2, 8, 128) for _ in range(4000)])
    assert 1 <= logs.min() < logs.max() <= 7
    assert np.mean(logs < 3) == pytest.approx(1 / 3, abs=0.03)
    assert logs.mean() == pytest.approx((1 + 3 + 7) / 3, abs=0.06)
