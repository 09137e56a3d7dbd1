import math

import numpy as np
import pytest
from scipy import constants, integrate

from pitviper_render import distributions
from pitviper_render.physics import band_radiance, radiance_by_centikelvin, radiance_per_k, through_air, transmittance
from pitviper_render.recipes.skyline import Skyline
from pitviper_render.recipes.weather import Weather, surface_radiance
from pitviper_render.targets.airframe import Part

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
    clear, foggy = (Weather(air_k=288, sky_k=250, fog_per_km=fog, **CLEAR) for fog in (0, 2))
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
    shaped_k = Skyline((6, 12, 2))((50 + kelvin * radiance_per_k()).astype(np.float32), is_sky)
    shaped_k = shaped_k / radiance_per_k()
    levels_k = [*np.percentile(shaped_k[is_sky], [2, 95]), *np.percentile(shaped_k[~is_sky], [65, 97])]
    assert np.diff(levels_k) == pytest.approx([6, 12, 2], abs=0.4)


def test_a_frame_of_sky_alone_has_no_skyline():
    radiance = np.random.default_rng(0).uniform(30, 50, (30, 30))
    assert np.array_equal(Skyline((1, 1, 1))(radiance, np.ones((30, 30), bool)), radiance)


def test_sizes_are_densest_at_the_typical_one():
    rng = np.random.default_rng(0)
    logs = np.log2([distributions.log_triangular(rng, 2, 8, 128) for _ in range(4000)])
    assert 1 <= logs.min() < logs.max() <= 7
    assert np.mean(logs < 3) == pytest.approx(1 / 3, abs=0.03)
    assert logs.mean() == pytest.approx((1 + 3 + 7) / 3, abs=0.06)
