"""Blender inside this process: starting it, keeping it quiet, and leaving nothing behind in it.

Blender has one global state, so none of this is for use from several threads.
"""

import io
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.errors import MissingExtraError, PitviperError
from pitviper_render.targets.airframe import Mesh

#: What bpy's Linux wheel links against and does not bring, even to render without a display.
DEBIAN_PACKAGES = "libgl1 libsm6 libx11-6 libxext6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxt6"


def _start() -> Any:
    """Import bpy apart from the user's own Blender: it would read their start-up scripts and colour settings, and
    make folders for thumbnails in their home."""
    environment = dict(os.environ)
    try:
        with tempfile.TemporaryDirectory(prefix="pitviper-") as folder:
            os.environ.update(XDG_CACHE_HOME=folder, BLENDER_USER_RESOURCES=folder)
            for name in ("OCIO", "BLENDER_OCIO"):
                os.environ.pop(name, None)
            import bpy
    except ModuleNotFoundError as error:
        raise MissingExtraError("bpy", "render") from error
    except ImportError as error:
        raise PitviperError(
            f"Blender cannot start ({error}); install its system libraries, "
            f"on Debian or Ubuntu with: sudo apt-get install {DEBIAN_PACKAGES}"
        ) from error
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
    return bpy


bpy = _start()

#: Camera frame (y down, looking along +z) to a Blender camera's own (y up, looking along -z), and back.
FLIP_YZ = np.diag([1.0, -1.0, -1.0, 1.0])
#: The rotor discs that one ray may cross.
_MAX_DISCS = 32

Picture = TypeVar("Picture")


@contextmanager
def quiet() -> Iterator[None]:
    """Drop what Blender and its add-ons print. Their failures arrive as exceptions all the same."""
    saved = {number: os.dup(number) for number in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            for number in saved:
                os.dup2(nowhere.fileno(), number)
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        for number, copy in saved.items():
            os.dup2(copy, number)
            os.close(copy)


def data_blocks() -> set[Any]:
    """Everything that Blender holds: objects, meshes, materials, scenes and so on."""
    kinds = (getattr(bpy.data, kind.identifier) for kind in bpy.data.bl_rna.properties if kind.type == "COLLECTION")
    return {block for kind in kinds for block in kind}


@contextmanager
def scratch() -> Iterator[None]:
    """Remove every data-block that is made inside. Blender never frees one by itself."""
    before = data_blocks()
    try:
        yield
    finally:
        bpy.data.batch_remove(data_blocks() - before)


def emission_scene(samples: int) -> Any:
    """A new Cycles scene with a camera, in which surfaces only glow: no light is sampled and nothing bounces."""
    scene = bpy.data.scenes.new("pitviper")
    scene.camera = _add_object(scene, bpy.data.cameras.new("pitviper"))
    scene["origin"] = _add_object(scene, None)
    output, cycles = scene.render, scene.cycles
    output.engine = "CYCLES"
    output.resolution_percentage = 100
    output.use_compositing = output.use_sequencer = False
    output.dither_intensity = 0
    if threads := os.environ.get("OMP_NUM_THREADS"):
        output.threads_mode, output.threads = "FIXED", int(threads.split(",")[0])
    cycles.samples = samples
    cycles.pixel_filter_type = "BOX"
    cycles.use_adaptive_sampling = cycles.use_denoising = cycles.use_light_tree = False
    cycles.use_auto_tile = False  # Tiles would go through files on disk.
    cycles.max_bounces = cycles.sample_clamp_indirect = 0
    cycles.transparent_max_bounces = cycles.min_transparent_bounces = _MAX_DISCS
    return scene


def _add_object(scene: Any, content: Any) -> Any:
    thing = bpy.data.objects.new("pitviper", content)
    scene.collection.objects.link(thing)
    return thing


def place(scene: Any, block: Any, matrix: Floats) -> Any:
    """An instance of a mesh, under any affine map from its own frame to the world, [4, 4]."""
    thing = _add_object(scene, block)
    # An object's own matrix cannot hold shear; the one between it and a parent can.
    thing.parent = scene["origin"]
    thing.matrix_parent_inverse = matrix.T.tolist()
    return thing


def add_mesh(vertices: Floats, triangles: Array, *materials: Any) -> Any:
    count = len(triangles)
    block = bpy.data.meshes.new("pitviper")
    block.vertices.add(len(vertices))
    block.loops.add(3 * count)
    block.polygons.add(count)
    block.attributes["position"].data.foreach_set("vector", vertices.astype(np.float32).ravel())
    block.loops.foreach_set("vertex_index", triangles.astype(np.int32).ravel())
    block.polygons.foreach_set("loop_start", np.arange(0, 3 * count, 3, dtype=np.int32))
    block.update(calc_edges=True)
    block.shade_flat()
    for material in materials:
        block.materials.append(material)
    return block


def add_target_mesh(mesh: Mesh, solid_material: Any, rotor_material: Any, by_part: Floats) -> Any:
    """`by_part` holds three numbers for each part id, which the materials read with `Shader.by_part`."""
    block = add_mesh(mesh.vertices_m, mesh.triangles, solid_material, rotor_material)
    on_rotor = (mesh.part_ids == 0).astype(np.int32)
    block.attributes.new("material_index", "INT", "FACE").data.foreach_set("value", on_rotor)
    by_face = by_part.astype(np.float32)[mesh.part_ids]
    block.attributes.new("by_part", "FLOAT_VECTOR", "FACE").data.foreach_set("vector", by_face.ravel())
    return block


def render(scene: Any, read: Callable[[Path], Picture | None]) -> Picture:
    """A script can only get a render through a file. `read` returns None for a broken one."""
    scene.render.use_file_extension = False
    with tempfile.TemporaryDirectory(prefix="pitviper-") as folder, quiet():
        scene.render.filepath = path = str(Path(folder) / "picture")
        try:
            bpy.ops.render.render(write_still=True, scene=scene.name)
            # Blender does not notice every write that fails.
            picture, fault = read(Path(path)), "the picture was cut short"
        except RuntimeError as error:
            picture, fault = None, reason(error)
    if picture is None:
        raise PitviperError(
            f"Blender could not render to {tempfile.gettempdir()} ({fault}); "
            "free some memory and some space there, or set TMPDIR, then repeat the command to resume"
        )
    return picture


def reason(error: Exception) -> str:
    """Blender's own words; for an add-on's traceback, its last line."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")] or [""]
    return lines[-1 if "Traceback" in lines[0] else 0].removeprefix("Error: ")


class Shader:
    """A material, written as nested calls: each adds a node and returns its outputs."""

    def __init__(self) -> None:
        self.material = bpy.data.materials.new("pitviper")
        self.material.cycles.emission_sampling = "NONE"
        self._tree = self.material.node_tree
        self._tree.nodes.clear()

    def node(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        node = self._tree.nodes.new(f"ShaderNode{kind}")
        for name, setting in settings.items():
            setattr(node, name, setting)
        for socket, source in zip(node.inputs, inputs, strict=False):
            if isinstance(source, bpy.types.NodeSocket):
                self._tree.links.new(source, socket)
            else:
                socket.default_value = source
        return node.outputs

    def math(self, operation: str, *inputs: Any) -> Any:
        return self.node("Math", *inputs, operation=operation)[0]

    def rgb(self, red: Any, green: Any, blue: Any) -> Any:
        return self.node("CombineXYZ", red, green, blue)[0]

    def by_part(self) -> Any:
        return self.node("SeparateXYZ", self.node("Attribute", attribute_name="by_part")["Vector"])

    def shade(self, normal: Any, light: Any) -> Any:
        """0 where the surface faces away from the light, 1 where it faces it."""
        cosine = self.node("VectorMath", normal, light, operation="DOT_PRODUCT")["Value"]
        return self.math("MULTIPLY_ADD", cosine, 0.5, 0.5)

    def glow(self, colour: Any, transmission: Any = None) -> Any:
        """Finish the material: it emits `colour`, and passes `transmission` of what lies behind it."""
        surface = self.node("Emission", colour)[0]
        if transmission is not None:
            surface = self.node("AddShader", surface, self.node("BsdfTransparent", transmission)[0])[0]
        self.node("OutputMaterial", surface)
        return self.material
