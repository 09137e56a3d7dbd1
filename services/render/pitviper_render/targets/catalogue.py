"""The built-in airframes, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from pitviper.errors import InputError
from pitviper_render.targets import aircraft, birds, drones
from pitviper_render.targets.airframe import Airframe

_BUILDERS: dict[str, dict[str, Callable[[], Airframe]]] = {
    "drone": {
        "phantom": drones.phantom,
        "mavic": drones.mavic,
        "inspire": drones.inspire,
        "mini": drones.mini,
        "open-frame": drones.open_frame,
        "hexacopter": drones.hexacopter,
        "racer": drones.racer,
        "fixed-wing": drones.fixed_wing,
    },
    "bird": {name: partial(birds.bird, name) for name in birds.SPECIES},
    "airplane": {"airliner": aircraft.airliner, "turboprop": aircraft.turboprop, "light-plane": aircraft.light_plane},
    "helicopter": {"light-helicopter": aircraft.light_helicopter, "utility-helicopter": aircraft.utility_helicopter},
}
#: By class label.
AIRFRAME_NAMES: dict[str, tuple[str, ...]] = {label: tuple(builders) for label, builders in _BUILDERS.items()}


@cache
def airframe(name: str) -> Airframe:
    for builders in _BUILDERS.values():
        if name in builders:
            return centred(builders[name]())
    known = ", ".join(name for names in AIRFRAME_NAMES.values() for name in names)
    raise InputError(f"there is no built-in airframe '{name}'; choose from {known}")


def centred(frame: Airframe) -> Airframe:
    """Move the origin to the middle of the solid parts. All phases move alike, so a bird's body keeps still."""
    first = frame.meshes[0]
    solid = first.vertices_m[np.unique(first.triangles[first.part_ids > 0])]
    middle = (solid.min(axis=0) + solid.max(axis=0)) / 2
    return replace(frame, meshes=tuple(replace(mesh, vertices_m=mesh.vertices_m - middle) for mesh in frame.meshes))
