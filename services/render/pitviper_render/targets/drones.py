"""Drones at true size.

Motor diagonals and propellers follow the makers' figures; the shapes between them are approximate. No credible
measurement of the parts' temperatures was found, so their ranges are wide estimates.
"""

import numpy as np

from pitviper.arrays import Floats
from pitviper_render.targets.airframe import Airframe, Part
from pitviper_render.targets.shapes import (
    FORWARD,
    UP,
    Pieces,
    Shape,
    assemble,
    body,
    box,
    disc,
    ellipsoid,
    mirrored,
    rod,
    wing,
)

SHELL = Part("shell", (1.0, 10.0), 0.93)
#: The speed controllers sit in or on the arms, but the propellers' wash cools them.
ARMS = Part("arms", (0.0, 6.0), 0.88)
MOTOR = Part("motor", (10.0, 40.0), 0.85)
BATTERY = Part("battery", (10.0, 30.0), 0.93)
CAMERA = Part("camera", (4.0, 18.0), 0.9)
ELECTRONICS = Part("electronics", (8.0, 28.0), 0.9)
LEGS = Part("legs", (0.0, 2.0), 0.92)
WINGS = Part("wings", (0.0, 3.0), 0.93)


def phantom() -> Airframe:
    """One moulded shell over two tall skids, with the camera hanging between them."""
    hubs = _hubs(4, diagonal_m=0.35, z=0.05)
    skid = [(0.045, 0.045, 0.0), (0.07, 0.08, -0.115), (-0.07, 0.08, -0.115), (-0.045, 0.045, 0.0)]
    pieces = {
        SHELL: [ellipsoid((0, 0, 0.025), (0.19, 0.13, 0.095))],
        ARMS: [rod(0.03 * UP, hub * (1.08, 1.08, 0.75), 0.032, 0.016) for hub in hubs],
        MOTOR: _motors(hubs, 0.028, 0.028),
        BATTERY: [box((-0.05, 0, 0.008), (0.095, 0.066, 0.05))],
        CAMERA: [rod((0.01, 0, -0.02), (0.015, 0, -0.06), 0.014), box((0.025, 0, -0.07), (0.045, 0.045, 0.036))],
        LEGS: [mirrored(*map(rod, skid, skid[1:], [0.007] * 3))],
    }
    return _multirotor("phantom", pieces, _propellers(hubs, 0.24, 0.032), top_speed_m_s=20)


def mavic() -> Airframe:
    """A long, flat body with thin folding arms, the rear pair lower than the front."""
    hubs = np.array([(0.1, 0.135, 0.012), (0.1, -0.135, 0.012), (-0.11, 0.125, -0.014), (-0.11, -0.125, -0.014)])
    hull = [
        (-0.1, 0.024, 0.016, 0),
        (-0.06, 0.042, 0.032, -0.003),
        (0.05, 0.044, 0.032, 0),
        (0.105, 0.03, 0.012, 0.012),
    ]
    pieces = {
        SHELL: [body(*hull)],
        ARMS: [rod(hub * (0.5, 0.25, 1), hub, 0.011, 0.008) for hub in hubs],
        MOTOR: _motors(hubs, 0.026, 0.02),
        BATTERY: [box((-0.02, 0, 0.024), (0.1, 0.055, 0.026))],
        ELECTRONICS: [box((-0.005, 0, -0.031), (0.09, 0.045, 0.012))],
        CAMERA: [box((0.088, 0, -0.02), (0.032, 0.036, 0.03))],
        LEGS: [rod(hub, hub - 0.055 * UP, 0.008, 0.004) for hub in hubs[:2]],
    }
    return _multirotor("mavic", pieces, _propellers(hubs, 0.211, 0.024), top_speed_m_s=18)


def mini() -> Airframe:
    """A palm-sized quadcopter: a flat cross with no legs or gimbal, and motors that are large for its body."""
    hubs = _hubs(4, diagonal_m=0.15, z=-0.01)
    pieces = {
        SHELL: [ellipsoid((0, 0, 0.002), (0.09, 0.048, 0.026))],
        ARMS: [rod(0 * UP, hub * (1, 1, 0), 0.009, 0.007) for hub in hubs],
        MOTOR: _motors(hubs, 0.016, 0.024),
        BATTERY: [box((-0.008, 0, -0.008), (0.055, 0.03, 0.012))],
    }
    return _multirotor("mini", pieces, _propellers(hubs, 0.08, 0.027), top_speed_m_s=7)


def inspire() -> Airframe:
    """In flight its two side booms rise into a V above the body."""
    hubs = _hubs(4, diagonal_m=0.581, z=0.1)
    side = hubs[0, 1]
    hull = [(-0.22, 0.012, 0.015, 0.035), (-0.12, 0.05, 0.05, 0.01), (0.06, 0.055, 0.065, 0), (0.2, 0.02, 0.018, -0.03)]
    pieces = {
        SHELL: [body(*hull)],
        ARMS: [
            mirrored(rod((0, 0.03, -0.01), (0, side, 0.09), 0.015), rod((-side, side, 0.09), (side, side, 0.09), 0.013))
        ],
        MOTOR: _motors(hubs, 0.042, 0.036),
        BATTERY: [box((-0.085, 0, 0.045), (0.14, 0.075, 0.055))],
        CAMERA: [rod((0.13, 0, -0.04), (0.13, 0, -0.1), 0.018), ellipsoid((0.135, 0, -0.125), (0.08, 0.075, 0.07))],
        LEGS: [rod(hub, hub * (1.12, 1.05, -0.15), 0.017, 0.006) for hub in hubs],
    }
    return _multirotor("inspire", pieces, _propellers(hubs, 0.33, 0.042), top_speed_m_s=22)


def open_frame() -> Airframe:
    """A 450 mm kit: bare arms between two plates, with everything that is warm in plain view."""
    hubs = _hubs(4, diagonal_m=0.45, z=0.022)
    pieces = {
        SHELL: [box((0, 0, 0.02), (0.11, 0.11, 0.004)), box((0, 0, -0.018), (0.17, 0.115, 0.004))],
        ARMS: [rod(hub * (0.18, 0.18, 0), hub * (1.06, 1.06, 0.7), 0.02, 0.011, sides=4) for hub in hubs],
        MOTOR: _motors(hubs, 0.028, 0.03),
        BATTERY: [box((0, 0, -0.037), (0.14, 0.046, 0.032))],
        ELECTRONICS: [
            box((0, 0, 0.032), (0.08, 0.05, 0.018)),
            *(box(hub * (0.55, 0.55, -0.5), (0.032, 0.032, 0.011)) for hub in hubs),
        ],
        LEGS: [
            *(rod(hub * (0.25, 0.25, -0.5), hub * (0.6, 0.6, -6), 0.008, 0.005) for hub in hubs),
            rod((-0.04, 0, 0.02), (-0.04, 0, 0.13), 0.003),
            rod((-0.04, 0, 0.13), (-0.04, 0, 0.143), 0.026),
        ],
    }
    return _multirotor("open-frame", pieces, _propellers(hubs, 0.254, 0.036), top_speed_m_s=16)


def hexacopter() -> Airframe:
    """A heavy lifter with a gimbal between its legs."""
    hubs = _hubs(6, diagonal_m=1.133, z=0.13)
    leg = [rod((0, 0.1, 0.03), (0, 0.25, -0.34), 0.013), rod((-0.22, 0.25, -0.34), (0.22, 0.25, -0.34), 0.011)]
    pieces = {
        SHELL: [rod(0.07 * UP, 0.13 * UP, 0.18, sides=12), rod(0.13 * UP, 0.19 * UP, 0.15, 0.08, sides=12)],
        ARMS: [rod(0.09 * UP, hub, 0.016) for hub in hubs],
        MOTOR: _motors(hubs - 0.025 * UP, 0.068, 0.065),
        BATTERY: [rod(-0.01 * UP, 0.07 * UP, 0.15)],
        CAMERA: [rod(-0.01 * UP, -0.13 * UP, 0.025), box((0.02, 0, -0.18), (0.17, 0.14, 0.11))],
        LEGS: [mirrored(*leg)],
    }
    return _multirotor("hexacopter", pieces, _propellers(hubs, 0.533, 0.048), top_speed_m_s=18)


def racer() -> Airframe:
    """A five-inch first-person-view quadcopter, its battery strapped on top."""
    hubs = _hubs(4, diagonal_m=0.225, z=-0.012)
    pieces = {
        SHELL: [box((0, 0, z), (0.14, 0.04, 0.004)) for z in (-0.014, 0.012)],
        ARMS: [
            *(rod(-0.014 * UP, hub * (1.1, 1.1, 1.2), 0.008, sides=4) for hub in hubs),
            rod((-0.065, 0, 0.01), (-0.105, 0, 0.06), 0.003),
        ],
        MOTOR: _motors(hubs, 0.028, 0.02),
        BATTERY: [box((-0.008, 0, 0.033), (0.078, 0.037, 0.038))],
        ELECTRONICS: [box((-0.012, 0, -0.001), (0.075, 0.036, 0.022))],
        CAMERA: [box((0.056, 0, 0), (0.024, 0.022, 0.022))],
    }
    return _multirotor("racer", pieces, _propellers(hubs, 0.127, 0.024), top_speed_m_s=35)


def fixed_wing() -> Airframe:
    """A two-metre survey plane with a pusher propeller and a V tail."""
    pod = [(-0.2, 0.03, 0.035, 0.04), (-0.05, 0.07, 0.08, 0), (0.33, 0.075, 0.08, 0), (0.55, 0.015, 0.015, -0.02)]
    pieces = {
        SHELL: [body(*pod), rod((-0.05, 0, -0.055), (-0.68, 0, -0.055), 0.02, 0.012)],
        WINGS: [
            mirrored(
                wing((0.2, 0, 0.07, 0.27), (0.19, 0.6, 0.085, 0.24), (0.13, 1.0, 0.12, 0.13), thickness=0.12),
                wing((-0.52, 0, -0.055, 0.17), (-0.6, 0.26, 0.14, 0.1)),
            )
        ],
        MOTOR: [rod((-0.2, 0, 0.075), (-0.255, 0, 0.075), 0.024)],
        BATTERY: [box((0.25, 0, -0.02), (0.16, 0.135, 0.11))],
        CAMERA: [ellipsoid((0.42, 0, -0.07), (0.075, 0.075, 0.075))],
    }
    mesh = assemble(pieces, [disc((-0.26, 0, 0.075), 0.22, FORWARD)])
    return Airframe("fixed-wing", "drone", tuple(pieces), (mesh,), speed_m_s=(12.0, 30.0), hovers=False)


def _hubs(count: int, *, diagonal_m: float, z: float) -> Floats:
    """The feet of the motors, evenly spaced with none straight ahead."""
    angles = (np.arange(count) + 0.5) * 2 * np.pi / count
    return np.stack([diagonal_m / 2 * np.cos(angles), diagonal_m / 2 * np.sin(angles), np.full(count, z)], axis=1)


def _motors(hubs: Floats, diameter_m: float, height_m: float) -> list[Shape]:
    return [rod(hub, hub + height_m * UP, diameter_m / 2, sides=8) for hub in hubs]


def _propellers(hubs: Floats, diameter_m: float, above_m: float) -> list[Shape]:
    return [disc(hub + above_m * UP, diameter_m) for hub in hubs]


def _multirotor(name: str, pieces: Pieces, rotors: list[Shape], *, top_speed_m_s: float) -> Airframe:
    return Airframe(name, "drone", tuple(pieces), (assemble(pieces, rotors),), (0.0, top_speed_m_s), hovers=True)
