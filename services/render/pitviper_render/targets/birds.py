"""Birds: one jointed model, with each species' proportions. Sizes are typical adults'; temperatures are estimates."""

from dataclasses import dataclass

import numpy as np

from pitviper_render.targets.airframe import Airframe, Part
from pitviper_render.targets.shapes import Shape, assemble, body, ellipsoid, mirrored, rod, wing

PHASES = 12
#: Feathers insulate, so even the head shows far less than the blood's 40 C.
HEAD = Part("head", (7.0, 18.0), 0.96)
BODY = Part("body", (4.0, 12.0), 0.96)
#: The flight muscles and the thinly feathered underwing.
INNER_WING = Part("inner wing", (3.0, 10.0), 0.96)
FEATHERS = Part("feathers", (0.5, 4.0), 0.96)


@dataclass(frozen=True)
class Species:
    span_m: float
    length_m: float
    chord_m: float
    wing_beat_hz: float
    speed_m_s: tuple[float, float]
    #: The chord near the tip against that at the root: small for a pointed wing.
    taper: float
    #: How far the tip trails the wrist, in chords.
    sweep: float
    #: The arm's swing to either side of its middle.
    swing_deg: float
    #: Shares of the length.
    neck: float = 0.06
    tail: float = 0.3
    #: How far the tail's corners trail its middle, in tail lengths: negative for a fan, positive for a fork.
    fork: float = -0.15


SPECIES = {
    "gull": Species(1.35, 0.58, 0.19, 3.0, (8, 14), taper=0.35, sweep=0.9, swing_deg=32, tail=0.24),
    "crow": Species(0.95, 0.47, 0.19, 4.0, (8, 14), taper=0.7, sweep=0.35, swing_deg=40, tail=0.34),
    "pigeon": Species(0.66, 0.33, 0.125, 6.5, (12, 20), taper=0.4, sweep=0.8, swing_deg=50),
    "raptor": Species(1.25, 0.54, 0.27, 3.0, (7, 14), taper=0.8, sweep=0.15, swing_deg=25, neck=0.02, tail=0.36),
    "swallow": Species(0.33, 0.16, 0.05, 8.0, (8, 16), taper=0.3, sweep=1.2, swing_deg=48, neck=0.01, fork=0.8),
    "goose": Species(1.6, 0.85, 0.25, 3.8, (15, 21), taper=0.45, sweep=0.6, swing_deg=36, neck=0.28, tail=0.14),
    "starling": Species(0.39, 0.21, 0.085, 11.0, (10, 17), taper=0.35, sweep=0.6, swing_deg=52, neck=0.03, tail=0.24),
    "heron": Species(1.8, 0.9, 0.34, 2.6, (8, 13), taper=0.75, sweep=0.2, swing_deg=30, neck=0.12, tail=0.2),
}


def bird(name: str) -> Airframe:
    """Phase 0 has the wings spread level on their way down, which also serves for a glide."""
    species = SPECIES[name]
    length = species.length_m
    trunk, girth = length * (0.84 - species.neck - species.tail), 0.105 * length
    front, rear = 0.4 * trunk, -0.6 * trunk
    head_x, head_z = front + length * (species.neck + 0.03), 0.25 * girth
    head = [
        ellipsoid((head_x, 0, head_z), (0.15 * length, 1.05 * girth, 1.05 * girth)),
        rod((head_x + 0.06 * length, 0, head_z), (head_x + 0.13 * length, 0, 0), 0.22 * girth, 0.04 * girth, sides=4),
    ]
    profile = ((rear - 0.06 * length, 0.3), (-0.3 * trunk, 0.82), (0.05 * trunk, 1), (0.3 * trunk, 0.8), (front, 0.48))
    torso = [
        body(*((x, girth * share, girth * share, -0.2 * girth * share) for x, share in profile)),
        rod((0.9 * front, 0, 0), (head_x, 0, head_z), 0.5 * girth, 0.36 * girth),
    ]
    tail_m = species.tail * length
    corner_x = rear - tail_m * (1 + species.fork)
    tail = mirrored(
        wing(
            (rear + 0.2 * tail_m, 0, 0, 1.2 * tail_m), (corner_x + 0.2 * tail_m, girth, 0, 0.2 * tail_m), thickness=0.05
        )
    )
    meshes = []
    for phase in range(PHASES):
        arm, hand = _wing(species, girth, 2 * np.pi * phase / PHASES)
        pieces = {HEAD: head, BODY: torso, INNER_WING: [mirrored(arm)], FEATHERS: [mirrored(hand), tail]}
        meshes.append(assemble(pieces))
    return Airframe(
        name, "bird", tuple(pieces), tuple(meshes), species.speed_m_s, hovers=False, wing_beat_hz=species.wing_beat_hz
    )


def _wing(species: Species, girth_m: float, beat_rad: float) -> tuple[Shape, Shape]:
    """The left arm and hand. The wing is straight on the way down; on the way up the wrist droops and folds back."""
    chord = species.chord_m
    shoulder = np.array([0.45 * chord, 0.5 * girth_m, 0.3 * girth_m])
    reach = species.span_m / 2 - shoulder[1]
    folded = (1 - np.cos(beat_rad)) ** 2 / 4
    arm_rad = np.radians(8 - species.swing_deg * np.sin(beat_rad))
    hand_rad = arm_rad - np.radians(12 + 0.45 * species.swing_deg * np.sin(beat_rad) + 45 * folded)

    arm = 0.43 * reach * (1 - 0.2 * folded) * np.array([0, np.cos(arm_rad), np.sin(arm_rad)])
    wrist = shoulder + arm + (0.18 * chord, 0, 0)
    hand = 0.57 * reach * np.array([-0.5 * folded, np.cos(hand_rad), np.sin(hand_rad)]) / np.hypot(1, 0.5 * folded)
    trail = np.array([-species.sweep * chord, 0, 0])
    sections = [
        (wrist, chord),
        (wrist + 0.45 * hand + 0.2 * trail, chord * (1 + species.taper) / 1.9),
        (wrist + 0.85 * hand + 0.68 * trail, chord * species.taper),
        (wrist + hand + trail - (0.15 * chord, 0, 0), chord * species.taper**2 * 0.5),
    ]
    root, *outer = [(x, y, z, width) for (x, y, z), width in [(shoulder, chord), *sections]]
    return wing(root, outer[0], thickness=0.16), wing(*outer, thickness=0.07)
