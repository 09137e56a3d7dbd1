"""Users' 3D files, read into plain arrays. Nothing of a file stays in Blender, and none of its settings is used."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pitviper.arrays import Floats
from pitviper.errors import InputError
from pitviper_render.blender.links import check_buffers, cut_links
from pitviper_render.blender.session import bpy, data_blocks, quiet, reason, scratch
from pitviper_render.targets.naming import RISE_PROPERTY, Piece
from pitviper_render.targets.shapes import Shape, compact

SUFFIXES = (".blend", ".fbx", ".glb", ".gltf", ".obj")
MAX_FILE_BYTES = 2 * 2**30
MAX_INSTANCES = 200_000


@dataclass(frozen=True, eq=False)
class Contents:
    """What a file would render, in Blender's world frame (z up) and in metres."""

    pieces: list[Piece]
    #: The scene's camera in Blender's own axes, [4, 4], and its focal length in picture widths.
    camera: tuple[Floats, float] | None


def read(path: Path, max_triangles: int) -> Contents:
    """`max_triangles` counts an instanced mesh once."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: not a 3D format that Pitviper reads; export it as one of {', '.join(SUFFIXES)}")
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 2**30} GiB; export it without textures")
    with scratch(), quiet():
        try:
            scene = _append(path) if path.suffix.lower() == ".blend" else _import(path)
        except (RuntimeError, OSError) as error:
            raise InputError(f"{path}: Blender cannot read it ({reason(error)}); export or copy it again") from error
        _show_as_rendered(scene)
        # Checked before modifiers run, since a few bytes can ask for more triangles than memory holds.
        check_triangles(path, max(map(_expected_triangles, scene.objects), default=0), max_triangles)
        with _active(scene):
            graph = bpy.context.evaluated_depsgraph_get()
            to_m = np.diag([*[scene.unit_settings.scale_length] * 3, 1])
            pieces = _pieces(path, graph, to_m, max_triangles)
            camera = None
            if scene.camera and scene.camera.type == "CAMERA":
                shot = scene.camera.evaluated_get(graph)
                camera = to_m @ np.array(shot.matrix_world), shot.data.lens / shot.data.sensor_width
    if not pieces:
        raise InputError(f"{path}: holds no visible surface; export the meshes too, with their faces")
    if not all(np.isfinite(piece.shape.vertices_m).all() and np.isfinite(piece.matrices).all() for piece in pieces):
        raise InputError(f"{path}: some coordinates are not numbers; repair the mesh and export it again")
    return Contents(pieces, camera)


def check_triangles(path: Path, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"{path}: has more than the limit of {limit:,} triangles; decimate it or subdivide it less")


@contextmanager
def _active(scene: Any) -> Iterator[None]:
    window = bpy.context.window
    previous, window.scene = window.scene, scene
    try:
        yield
    finally:
        window.scene = previous


def _import(path: Path) -> Any:
    scene = bpy.data.scenes.new("imported")
    with _active(scene):
        match path.suffix.lower():
            case ".obj":
                bpy.ops.wm.obj_import(filepath=str(path.absolute()), use_split_groups=True)
            case ".fbx":
                bpy.ops.wm.fbx_import(filepath=str(path.absolute()))
            case _:
                check_buffers(path)
                bpy.ops.import_scene.gltf(filepath=str(path.absolute()), import_pack_images=False)
    return scene


def _append(path: Path) -> Any:
    """Appending, unlike opening, starts no script and evaluates nothing, so drivers can be removed before they run."""
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    before = data_blocks()
    with bpy.data.libraries.load(str(path.absolute())) as (offered, taken):
        taken.scenes = offered.scenes
    cut_links(path, blocks := data_blocks() - before)
    for block in blocks:
        for owner in (block, getattr(block, "node_tree", None)):
            if animation := getattr(owner, "animation_data", None):
                for driver in list(animation.drivers):
                    animation.drivers.remove(driver)
    scenes = [scene for scene in taken.scenes if scene and scene.objects]
    if len(scenes) != 1:
        names = ", ".join(repr(scene.name) for scene in scenes) or "none"
        raise InputError(f"{path}: must hold one scene with objects, and holds {names}; save a copy with just one")
    return scenes[0]


def _show_as_rendered(scene: Any) -> None:
    """Scripts can only evaluate the viewport's version of a scene, so make that the same as the render's."""
    scene.render.use_simplify = False
    for thing in bpy.data.objects:
        for modifier in thing.modifiers:
            modifier.show_viewport = modifier.show_render
            if modifier.type in ("SUBSURF", "MULTIRES"):
                modifier.levels = modifier.render_levels
    for block in (*bpy.data.objects, *bpy.data.collections):
        block.hide_viewport = block.hide_render
    layer = scene.view_layers[0]
    branches = [layer.layer_collection]
    while branches:
        branch = branches.pop()
        branch.hide_viewport = False
        branches.extend(branch.children)
    for thing in list(layer.objects):
        thing.hide_set(False, view_layer=layer)


def _expected_triangles(thing: Any) -> int:
    """A lower bound, from the modifiers that multiply faces."""
    if thing.type != "MESH" or thing.hide_render:
        return 0
    factors = [len(thing.data.polygons)]
    for modifier in thing.modifiers:
        if modifier.show_render and modifier.type in ("SUBSURF", "MULTIRES"):
            factors.append(4**modifier.render_levels)
        elif modifier.show_render and modifier.type == "ARRAY" and modifier.fit_type == "FIXED_COUNT":
            factors.append(modifier.count)
    return math.prod(factors)


def _pieces(path: Path, graph: Any, to_m: Floats, max_triangles: int) -> list[Piece]:
    found: dict[tuple[str, int], list[Piece]] = {}
    triangles = 0
    for count, instance in enumerate(graph.object_instances):
        if count >= MAX_INSTANCES:
            raise InputError(f"{path}: has more than the limit of {MAX_INSTANCES:,} objects and instances; thin them")
        thing = instance.object
        # Curves and text come twice: as themselves, and as the mesh that they make.
        if thing.type != "MESH" or not instance.show_self:
            continue
        key = thing.name_full, thing.data.as_pointer()
        if key not in found:
            triangles += len(thing.data.loop_triangles)
            check_triangles(path, triangles, max_triangles)
            found[key] = list(_split_by_material(thing))
        for piece in found[key]:
            piece.matrices.append(to_m @ np.array(instance.matrix_world))
    return [piece for pieces in found.values() for piece in pieces]


def _split_by_material(thing: Any) -> Iterator[Piece]:
    mesh = thing.data
    vertices = np.empty((len(mesh.vertices), 3), np.float32)
    triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
    slots = np.empty(len(triangles), np.int32)
    mesh.vertices.foreach_get("co", vertices.ravel())
    mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
    mesh.loop_triangles.foreach_get("material_index", slots)
    materials = {number: slot.material for number, slot in enumerate(thing.material_slots)}
    parents = [thing.original]
    while parents[-1].parent:
        parents.append(parents[-1].parent)
    used = np.unique(slots).tolist()
    for slot in used:
        own = [owner for owner in (thing.original, materials.get(slot)) if owner]
        # Where an object has several materials, they say more than it does.
        ranks = [[owner] for owner in own[::-1]] if len(used) > 1 else [own]
        ranks += [[parent] for parent in parents[1:]]
        rises = (owner[RISE_PROPERTY] for rank in ranks for owner in rank if RISE_PROPERTY in owner)
        rise_k: Any = next(rises, None)
        yield Piece(
            ranks=tuple(tuple(owner.name for owner in rank) for rank in ranks),
            rise_k=rise_k.to_list() if hasattr(rise_k, "to_list") else rise_k,
            shape=compact(Shape(vertices, triangles[slots == slot])),
            matrices=[],
        )
