"""A user's own mesh as an airframe.

In glTF and OBJ files, +Y is up and +Z is the front. In a `.blend` file, +Z is up and -Y is the front. An FBX file
declares its own axes. Keep a `.gltf` beside its `.bin`. Transforms, modifiers and instances are applied; textures, and
whatever is disabled in renders, are left out. An OBJ file that is cut off among its faces reads as a smaller mesh.

A drone must span 0.05 to 6 m without its propellers, which catches files in other units. A mesh of more than 50,000
triangles is welded on a grid of 1/400 of its span. The limits are 2 GiB a file, 5 million triangles in a mesh and 20
million in a scene, 200,000 objects and instances, 255 temperatures, and 4,096 px for a target in the frame. A `.blend`
file's drivers are removed unevaluated. Geometry nodes do run, and a heavy node tree can exhaust memory.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pitviper.errors import InputError
from pitviper_render.blender import files
from pitviper_render.targets import aircraft, birds, drones
from pitviper_render.targets.airframe import Airframe, Part
from pitviper_render.targets.catalogue import centred
from pitviper_render.targets.naming import Piece, assign_parts, words
from pitviper_render.targets.propellers import is_rotor, swept_discs, whole_propellers
from pitviper_render.targets.shapes import Shape, assemble, joined, welded

MAX_TRIANGLES = 5_000_000
#: Every atlas pays for every triangle, so denser meshes are welded on a grid too fine to see at 300 px.
DENSE_TRIANGLES = 50_000
GRID_CELLS_A_SPAN = 400
#: Blender's models face -y, and its importers turn each format's own front that way.
_TO_BODY = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


class _Kind(NamedTuple):
    span_m: tuple[float, float]
    speed_m_s: tuple[float, float]
    #: The words that name each part; the last takes the rest.
    parts: Mapping[Part, str]


_DRONE_PARTS = {
    drones.LEGS: "leg skid landing",
    drones.ARMS: "arm boom mount guard",
    drones.MOTOR: "motor engine",
    drones.BATTERY: "battery batteries lipo",
    drones.CAMERA: "camera cam gimbal",
    drones.ELECTRONICS: "electronics esc pcb board",
    drones.WINGS: "wing tail fin",
    drones.SHELL: "",
}
_AIRCRAFT_PARTS = {
    aircraft.EXHAUST: "exhaust nozzle",
    aircraft.ENGINE: "engine motor nacelle turbine",
    aircraft.GEAR: "gear wheel skid",
    aircraft.WINGS: "wing fin stabilizer stabiliser",
    aircraft.FUSELAGE: "",
}
_KINDS = {
    "drone": _Kind((0.05, 6), (0, 20), _DRONE_PARTS),
    "bird": _Kind((0.08, 4), (8, 18), {birds.HEAD: "head", birds.FEATHERS: "wing tail feather", birds.BODY: ""}),
    "airplane": _Kind((4, 100), (30, 150), _AIRCRAFT_PARTS),
    "helicopter": _Kind((3, 45), (0, 70), _AIRCRAFT_PARTS),
}
#: For a drone whose propellers all push it forward.
_FIXED_WING_SPEED_M_S = (12, 30)


def load_airframe(
    path: Path,
    *,
    label: str = "drone",
    span_m: float | None = None,
    part_rise_k: Mapping[str, tuple[float, float]] | None = None,
) -> Airframe:
    """Read a glTF, GLB, OBJ, FBX or .blend file, by the rules in this module's docstring.

    `span_m` rescales it to that greatest length or width, propellers left out. `part_rise_k` gives bounds of the
    temperature above the air's, for the objects or materials whose names hold each key.
    """
    if label not in _KINDS:
        raise InputError(f"{path}: there is no class '{label}'; choose from {', '.join(_KINDS)}")
    kind = _KINDS[label]
    pieces = files.read(path, MAX_TRIANGLES).pieces
    triangles = sum(len(piece.shape.triangles) * len(piece.matrices) for piece in pieces)
    files.check_triangles(path, triangles, MAX_TRIANGLES)

    solids: dict[Part, list[Shape]] = {}
    spinning = []
    for piece, part in zip(pieces, assign_parts(path, pieces, part_rise_k or {}, kind.parts, is_rotor), strict=True):
        if part:
            solids.setdefault(part, []).extend(_instances(piece))
        else:
            spinning.append(piece)
    if not solids:
        raise InputError(f"{path}: every part is named as a propeller; rename the body, or give it a temperature")
    rotors = _rotors(path, spinning)

    found_m = float(
        np.ptp(joined(shape for shapes in solids.values() for shape in shapes).vertices_m, axis=0)[:2].max()
    )
    if not found_m:
        raise InputError(f"{path}: the mesh has no length or width; check its scale and export it again")
    if span_m is None and not kind.span_m[0] <= found_m <= kind.span_m[1]:
        raise InputError(
            f"{path}: the {label} would span {found_m:.3g} m, outside {kind.span_m[0]:g} to {kind.span_m[1]:g} m, "
            "so the file is in other units or holds a background; set span_m to the true span, and export it alone"
        )
    lifting = [np.ptp(rotor.vertices_m[:, 2]) < 1e-6 * found_m for rotor in rotors]
    if label == "drone" and len(rotors) >= 3 and not any(lifting):
        raise InputError(
            f"{path}: none of its {len(rotors)} propellers points up, so it lies on its side; "
            "export it with the format's own up axis (Y for OBJ and glTF)"
        )
    hovers = label == "helicopter" or (label == "drone" and (any(lifting) or not rotors))
    speed_m_s = _FIXED_WING_SPEED_M_S if label == "drone" and not hovers else kind.speed_m_s

    if triangles > DENSE_TRIANGLES:
        solids = {part: [welded(joined(shapes), found_m / GRID_CELLS_A_SPAN)] for part, shapes in solids.items()}
    mesh = assemble(solids, rotors)
    mesh.vertices_m[:] *= (span_m or found_m) / found_m
    return centred(Airframe(path.stem, label, tuple(solids), (mesh,), speed_m_s, hovers, built_in=False))


def _instances(piece: Piece) -> list[Shape]:
    vertices, triangles = piece.shape
    return [Shape((vertices @ matrix[:3, :3].T + matrix[:3, 3]) @ _TO_BODY.T, triangles) for matrix in piece.matrices]


def _rotors(path: Path, pieces: list[Piece]) -> list[Shape]:
    # What spins is whatever bears the name: an object with all its materials, or a parent with all its children.
    named: dict[str, list[Shape]] = {}
    for piece in pieces:
        named.setdefault(next(filter(is_rotor, piece.names)), []).extend(_instances(piece))
    blades = [shape for name, shapes in named.items() if "blade" in words(name) for shape in shapes]
    propellers = [(name, joined(shapes)) for name, shapes in named.items() if "blade" not in words(name)]
    propellers.extend(("blade", shape) for shape in whole_propellers(blades))
    rotors = []
    for name, shape in propellers:
        discs = swept_discs(shape)
        if discs is None:
            raise InputError(
                f"{path}: {name!r} is named as a propeller but is not shaped like one; make each propeller an object "
                "of its own, or give this one a temperature to keep it solid"
            )
        rotors.extend(discs)
    return rotors
