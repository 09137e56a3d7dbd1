"""Long-wave infrared radiometry."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from pitviper.arrays import Floats

BAND_UM = (8.0, 14.0)
#: Planck's radiation constants, 2hc² in W µm⁴ / (m² sr) and hc/k in µm K.
_C1, _C2 = 1.191042972e8, 14387.76877


def band_radiance(temperature_k: ArrayLike) -> Floats:
    """A black body's radiance from 8 to 14 µm, in W / (m² sr): Planck's law by Gauss-Legendre quadrature."""
    wavelength_um, weights_um = _quadrature()
    kelvin = np.asarray(temperature_k, dtype=np.float64)[..., None]
    return (_C1 / wavelength_um**5 / np.expm1(_C2 / (wavelength_um * kelvin)) * weights_um).sum(axis=-1)


@cache
def radiance_per_k() -> float:
    """The slope of band radiance at 300 K, where makers state a camera's noise."""
    return float(band_radiance(300.5) - band_radiance(299.5))


@cache
def radiance_by_centikelvin() -> Floats:
    """A look-up table for temperature maps, which are stored as uint16 hundredths of a kelvin."""
    # Below 50 K the exponential overflows, and the radiance is zero to float precision.
    return band_radiance(np.maximum(np.arange(2**16) / 100, 50)).astype(np.float32)


def transmittance(range_m: ArrayLike, extinction_per_km: float) -> Floats:
    """The Beer-Lambert law."""
    return np.exp(-extinction_per_km * np.asarray(range_m) / 1000)


def through_air(radiance: Floats, transmitted: Floats | float, air_radiance: float) -> Floats:
    """What reaches the lens: the air replaces what it absorbs with its own glow."""
    arriving = radiance - air_radiance
    arriving *= transmitted
    arriving += air_radiance
    return arriving


@cache
def _quadrature() -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(6)
    half_width_um = (BAND_UM[1] - BAND_UM[0]) / 2
    return BAND_UM[0] + half_width_um * (nodes + 1), half_width_um * weights
