"""Crewed aircraft, at the sizes of common types. Temperatures are estimates."""

import numpy as np

from pitviper_render.targets.airframe import Airframe, Mesh, Part
from pitviper_render.targets.shapes import (
    FORWARD,
    LEFT,
    Pieces,
    Shape,
    assemble,
    body,
    disc,
    ellipsoid,
    mirrored,
    rod,
    wing,
)

FUSELAGE = Part("fuselage", (2.0, 16.0), 0.88)
WINGS = Part("wings", (0.0, 10.0), 0.8)
ENGINE = Part("engine", (15.0, 50.0), 0.85)
EXHAUST = Part("exhaust", (80.0, 250.0), 0.8)
GEAR = Part("gear", (0.0, 4.0), 0.9)
#: A few long, narrow blades fill less of their disc than a propeller does.
HELICOPTER_ROTOR_OPACITY = 0.08
_ROTOR_PHASES = 4


def airliner() -> Airframe:
    """A narrow-body twin jet."""
    hull = [(-19, 0.3, 0.35, 1.2), (-13, 1.5, 1.5, 0.5), (-8, 2, 2, 0), (13, 2, 2, 0), (16.5, 1.4, 1.4, -0.3)]
    main = wing((5, 0, -1.1, 7.5), (1.8, 6, -0.7, 4), (-3.8, 17, 0.4, 1.5), (-5.2, 17.6, 2.2, 0.5), thickness=0.12)
    pieces = {
        FUSELAGE: [body(*hull, (18.6, 0.25, 0.25, -0.6), sides=12)],
        WINGS: [
            mirrored(main, wing((-14, 0, 0.9, 3.8), (-17.6, 6.2, 1.4, 1.2))),
            wing((-11, 0, 1.4, 6), (-16.3, 0, 7.8, 1.9)),
        ],
        ENGINE: [mirrored(body((2.6, 0.85, 0.85, -2.1), (4.6, 1.15, 1.15, -2.1), (6.2, 1, 1, -2.1), y=5.75))],
        EXHAUST: [mirrored(rod((2.6, 5.75, -2.1), (0.9, 5.75, -2.1), 0.65, 0.3, sides=8))],
    }
    return Airframe("airliner", "airplane", tuple(pieces), (assemble(pieces),), (70.0, 150.0), hovers=False)


def turboprop() -> Airframe:
    """A regional airliner with a high, straight wing and a T tail."""
    hull = [(-13.5, 0.2, 0.3, 0.9), (-6, 1.4, 1.35, 0), (10, 1.4, 1.35, 0), (12.2, 0.95, 0.9, -0.3)]
    main = wing((2.6, 0, 1.4, 2.6), (2.6, 4.5, 1.4, 2.6), (2.1, 13.5, 1.7, 1.5), thickness=0.15)
    pieces = {
        FUSELAGE: [body(*hull, (13.6, 0.2, 0.2, -0.55), sides=12)],
        WINGS: [
            mirrored(main, wing((-11.6, 0, 5.3, 1.9), (-12.2, 3.7, 5.3, 1.1))),
            wing((-8, 0, 1, 4.8), (-11.6, 0, 5.6, 2.2)),
        ],
        ENGINE: [mirrored(ellipsoid((2.9, 4.05, 0.9), (4.4, 1.05, 1.3)))],
        EXHAUST: [mirrored(rod((1.4, 4.05, 0.6), (0.2, 4.05, 0.55), 0.3))],
    }
    mesh = assemble(pieces, [mirrored(disc((5.15, 4.05, 1), 3.93, FORWARD))])
    return Airframe("turboprop", "airplane", tuple(pieces), (mesh,), (55.0, 120.0), hovers=False)


def light_plane() -> Airframe:
    """A four-seater with a strutted high wing and fixed wheels."""
    hull = [(-4.4, 0.06, 0.15, 0.2), (-0.6, 0.45, 0.5, 0), (0.6, 0.56, 0.76, 0.1), (1.7, 0.56, 0.76, 0.1)]
    main = wing((1.8, 0, 0.88, 1.63), (1.8, 2.5, 0.95, 1.63), (1.65, 5.5, 1.05, 1.12), thickness=0.13)
    wheel = [rod((0.7, 0.4, -0.5), (0.6, 1.2, -1.05), 0.05), ellipsoid((0.6, 1.2, -1.1), (0.85, 0.25, 0.45))]
    pieces = {
        FUSELAGE: [body(*hull, (2.4, 0.54, 0.5, -0.12))],
        WINGS: [
            mirrored(
                main, wing((-3.3, 0, 0.2, 1.3), (-3.6, 1.72, 0.2, 0.75)), rod((1.4, 0.5, -0.4), (1.4, 2.6, 0.9), 0.045)
            ),
            wing((-2.9, 0, 0.25, 1.6), (-4.1, 0, 1.75, 0.7)),
        ],
        ENGINE: [body((2.4, 0.54, 0.5, -0.12), (3.2, 0.45, 0.33, -0.02), (3.5, 0.08, 0.08, 0.05))],
        EXHAUST: [rod((2.8, -0.2, -0.4), (2.5, -0.2, -0.78), 0.07)],
        GEAR: [
            mirrored(*wheel),
            rod((2.6, 0, -0.5), (2.7, 0, -1.05), 0.05),
            ellipsoid((2.7, 0, -1.1), (0.75, 0.22, 0.42)),
        ],
    }
    mesh = assemble(pieces, [disc((3.4, 0, 0.05), 1.9, FORWARD)])
    return Airframe("light-plane", "airplane", tuple(pieces), (mesh,), (30.0, 65.0), hovers=False)


def light_helicopter() -> Airframe:
    """A single-turbine five-seater: a pod on skids with a thin boom."""
    pod = [(-1.7, 0.3, 0.3, 0.25), (-0.7, 0.85, 0.8, 0), (1.3, 0.93, 0.85, 0), (2.4, 0.7, 0.58, -0.2)]
    struts = [rod((x, 0.6, -0.65), (x, 1.1, -1.35), 0.05) for x in (-0.4, 1.3)]
    skid = [rod((-0.9, 1.1, -1.35), (2, 1.1, -1.35), 0.055), rod((2, 1.1, -1.35), (2.4, 1.1, -1.15), 0.055)]
    pieces = {
        FUSELAGE: [body(*pod, (3, 0.15, 0.15, -0.4)), rod((-1.6, 0, 0.25), (-7, 0, 0.45), 0.33, 0.13, sides=8)],
        WINGS: [
            mirrored(wing((-4.9, 0, 0.4, 0.5), (-4.9, 1.25, 0.4, 0.45))),
            wing((-7.1, 0, -0.45, 0.35), (-6.5, 0, 0.45, 0.8), (-7.25, 0, 1.75, 0.4)),
        ],
        ENGINE: [ellipsoid((-0.5, 0, 0.95), (2.8, 0.95, 0.85)), *_mast(1.2, 1.85, 0.1)],
        EXHAUST: [rod((-1.7, 0, 0.95), (-2.4, 0, 1.1), 0.2, sides=8)],
        GEAR: [mirrored(*struts, *skid)],
    }
    rotors = [disc((0, 0, 1.9), 10.7), disc((-6.6, -0.3, 0.5), 1.86, LEFT)]
    meshes = _turning(pieces, rotors, blades=3, radius_m=5.35, hub_z=1.9)
    return Airframe("light-helicopter", "helicopter", tuple(pieces), meshes, (0.0, 65.0), True, wing_beat_hz=19.5)


def utility_helicopter() -> Airframe:
    """A twin-turbine transport: a long cabin on wheels, its tail rotor high on the fin."""
    hull = [(-8.6, 0.18, 0.28, -0.2), (-3.8, 0.55, 0.6, -0.1), (-1.8, 1.2, 1.05, 0), (2.6, 1.2, 1.05, 0)]
    wheel = [rod((1.4, 1, -0.5), (1.2, 1.4, -1.3), 0.09), rod((1.2, 1.3, -1.3), (1.2, 1.55, -1.3), 0.33, sides=8)]
    pieces = {
        FUSELAGE: [body(*hull, (3.9, 0.9, 0.6, -0.35), (4.8, 0.3, 0.22, -0.55), sides=10)],
        WINGS: [
            mirrored(wing((-8.8, 0, 0, 1.1), (-8.9, 2.2, 0, 0.8))),
            wing((-7.8, 0, -0.2, 1.5), (-9.5, 0, 2.2, 0.9), thickness=0.2),
        ],
        ENGINE: [mirrored(ellipsoid((-0.2, 0.6, 1.15), (3.8, 1.15, 0.95))), *_mast(1.2, 2.15, 0.16)],
        EXHAUST: [mirrored(rod((-1.7, 0.75, 1.15), (-2.8, 1.05, 1.15), 0.32, sides=8))],
        GEAR: [mirrored(*wheel), rod((-7, 0, -0.4), (-7.4, 0, -1.4), 0.1, 0.18)],
    }
    rotors = [disc((0, 0, 2.2), 16.4), disc((-9.9, -0.4, 1.9), 3.35, LEFT)]
    meshes = _turning(pieces, rotors, blades=4, radius_m=8.2, hub_z=2.2)
    return Airframe("utility-helicopter", "helicopter", tuple(pieces), meshes, (0.0, 75.0), True, wing_beat_hz=17.2)


def _turning(pieces: Pieces, rotors: list[Shape], blades: int, radius_m: float, hub_z: float) -> tuple[Mesh, ...]:
    """The helicopter as its blades move on by one. They turn slowly enough to show, and best when seen edge-on."""
    meshes = []
    for phase in range(_ROTOR_PHASES):
        angles_rad = (np.arange(blades) + phase / _ROTOR_PHASES) * (2 * np.pi / blades)
        tips = [(radius_m * np.cos(angle), radius_m * np.sin(angle), hub_z + 0.05 * radius_m) for angle in angles_rad]
        arms = [rod((0, 0, hub_z), tip, 0.018 * radius_m, 0.008 * radius_m, sides=4) for tip in tips]
        meshes.append(assemble({**pieces, WINGS: [*pieces[WINGS], *arms]}, rotors, HELICOPTER_ROTOR_OPACITY))
    return tuple(meshes)


def _mast(foot_z: float, head_z: float, radius_m: float) -> list[Shape]:
    head = np.array([0, 0, head_z])
    return [rod((0, 0, foot_z), head, radius_m), rod(head - (0, 0, 1.5 * radius_m), head, 4 * radius_m)]
