"""Whole frames from Cycles through a perspective camera: for users' scenes, and as the fast path's reference."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from pitviper.arrays import Floats
from pitviper.errors import InputError
from pitviper_render.blender import files
from pitviper_render.blender.session import (
    FLIP_YZ,
    Shader,
    add_mesh,
    add_target_mesh,
    bpy,
    emission_scene,
    place,
    quiet,
    render,
    scratch,
)
from pitviper_render.targets.airframe import Part, View
from pitviper_render.targets.naming import Piece, assign_parts

MAX_TRIANGLES = 20_000_000
#: The words that name each kind of surface, with estimates of its temperature; the last takes the rest.
SURFACES = {
    Part("water", (-4.0, 2.0), 0.96): "water sea lake river ocean",
    Part("vegetation", (-1.5, 2.5), 0.97): "tree leaf leaves bush hedge grass forest foliage",
    Part("road", (2.0, 14.0), 0.94): "road asphalt runway pavement",
    Part("building", (1.0, 9.0), 0.92): "building house wall roof concrete brick tower",
    Part("ground", (-1.0, 6.0), 0.95): "",
}
#: Fastest first.
_GPU_KINDS = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")
_CLIP_M = (0.1, 200_000.0)
#: A level camera that looks along the world's y, in the camera frame's axes (x right, y down, z ahead).
_LEVEL = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


@dataclass(frozen=True)
class Shot:
    """The camera for one frame. It stands where the scene's own camera does, and turns from there."""

    size_wh: tuple[int, int]
    focal_px: float
    #: None is the middle of the frame.
    principal_xy: tuple[float, float] | None = None
    #: To the right, about the vertical.
    yaw_deg: float = 0.0
    #: Upward, about the camera's own x.
    pitch_deg: float = 0.0
    samples: int = 16


@dataclass(frozen=True, eq=False)
class Layers:
    """One frame, as float32. With a sky behind it, it is `radiance + (1 - coverage) * sky`."""

    #: [H, W], in the units that were given, and already weighted by coverage.
    radiance: Floats
    #: [H, W]: the share of each pixel that scenery, targets and rotor discs hide.
    coverage: Floats
    #: [H, W]: their mean distance from the camera; infinite where there is nothing.
    range_m: Floats
    #: [views, H, W]: the share of each pixel in which that target's solid parts are seen, and not hidden.
    target_coverage: Floats
    #: [views, H, W]: the same for its rotor discs, weighted by their opacity.
    rotor_coverage: Floats


class BlendFile:
    """Scenery that stays in Blender from frame to frame. Use it in a `with` block, and close stages last first.

    Radiance is given as a table with a row for each part or surface: [N], or [N, 2] for its values at shade 0 and
    shade 1, between which it is linear. A target's shade is that of `Sprite.shade`; scenery's is 1 facing up.
    """

    def __init__(
        self,
        scenery: Sequence[tuple[Piece, Part]] = (),
        camera_to_world: Floats = _LEVEL,
        camera_m: Floats | tuple[float, ...] = (0, 0, 0),
        focal_widths: float = 1.0,
        *,
        use_gpu: bool = True,
    ) -> None:
        """With no arguments, a blend_file with nothing on it and a level camera."""
        #: The rows of `render`'s `surface_radiance`.
        self.surfaces = tuple(dict.fromkeys(surface for _, surface in scenery))
        #: The focal length of the scene's own camera: times the frame's width, the `focal_px` that frames it alike.
        self.focal_widths = focal_widths
        #: "CPU", or the kind of GPU.
        self.device = _choose_gpu() if use_gpu else "CPU"
        self._camera_to_world = camera_to_world
        with ExitStack() as stack:
            stack.enter_context(scratch())
            self._scene = _stage_scene(self.device)
            self._materials = {surface: _SurfaceMaterial() for surface in self.surfaces}
            for piece, surface in scenery:
                block = add_mesh(*piece.shape, self._materials[surface].material)
                for matrix in piece.matrices:
                    # The camera is the origin, so that float32 still resolves a drone in a scene in map coordinates.
                    moved = matrix.copy()
                    moved[:3, 3] -= camera_m
                    place(self._scene, block, moved)
            self._cleanup = stack.pop_all()

    @classmethod
    def open(
        cls, path: Path, surface_rise_k: Mapping[str, tuple[float, float]] | None = None, *, use_gpu: bool = True
    ) -> Self:
        """The geometry and camera of a .blend file. Keys work as those of `load_airframe`'s `part_rise_k`."""
        contents = files.read(path, MAX_TRIANGLES)
        if contents.camera is None:
            raise InputError(f"{path}: the scene has no active camera; add one in Blender where yours stands")
        matrix, focal_widths = contents.camera
        axes = (matrix @ FLIP_YZ)[:3, :3]
        surfaces = assign_parts(path, contents.pieces, surface_rise_k or {}, SURFACES)
        scenery = [(piece, surface) for piece, surface in zip(contents.pieces, surfaces, strict=True) if surface]
        return cls(scenery, axes / np.linalg.norm(axes, axis=0), matrix[:3, 3], focal_widths, use_gpu=use_gpu)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def camera_to_world(self, shot: Shot) -> Floats:
        """[3, 3]. The world's z is up, so the last row is the zenith in the camera frame, which places the horizon."""
        yaw, pitch = np.radians([shot.yaw_deg, shot.pitch_deg])
        turn = [[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]]
        tilt = [[1, 0, 0], [0, np.cos(pitch), -np.sin(pitch)], [0, np.sin(pitch), np.cos(pitch)]]
        return np.array(turn) @ self._camera_to_world @ np.array(tilt)

    def render(
        self,
        shot: Shot,
        views: Sequence[View] = (),
        part_radiance: Sequence[Floats] = (),
        surface_radiance: Floats | Sequence[float] = (),
        *,
        extinction_per_m: float = 0.0,
        air_radiance: float = 0.0,
    ) -> Layers:
        """Render the scenery with `views` in it, which must share the shot's lens.

        Each view's `part_radiance` has a row for each part id (row 0 is for the rotor's blades), and is what arrives
        at the camera. `surface_radiance` has one for each of `surfaces`, and is what leaves them: scenery lies at every
        range, so each ray fades it toward `air_radiance` by Beer's law.
        """
        width, height = shot.size_wh
        principal_xy = shot.principal_xy or (width / 2, height / 2)
        if not all(np.allclose((v.focal_px, *v.principal_xy), (shot.focal_px, *principal_xy)) for v in views):
            raise ValueError("every view must have the shot's focal length and principal point")
        for material, radiance in zip(self._materials.values(), _by_shade(surface_radiance), strict=True):
            material.set(*radiance, extinction_per_m, air_radiance)
        to_world = np.eye(4)
        to_world[:3, :3] = self.camera_to_world(shot)
        self._aim(shot, principal_xy, to_world)

        passes = self._scene.view_layers[0].aovs
        for old in list(passes):
            passes.remove(old)
        names = [f"target{number}" for number in range(len(views))]
        with scratch():
            for name, view, radiance in zip(names, views, part_radiance, strict=True):
                passes.add().name = name
                self._add_target(name, view, _by_shade(radiance), to_world)
            channels = render(self._scene, _read_exr)

        def stacked(channel: str) -> Floats:
            return np.array([channels[f"{name}.{channel}"] for name in names], np.float32).reshape(-1, height, width)

        coverage = channels["Combined.A"]
        range_m = np.divide(channels["Combined.G"], coverage, out=np.full_like(coverage, np.inf), where=coverage > 0)
        return Layers(channels["Combined.R"], coverage, range_m, stacked("R"), stacked("G").clip(max=1))

    def _aim(self, shot: Shot, principal_xy: tuple[float, float], to_world: Floats) -> None:
        scene, (width, height) = self._scene, shot.size_wh
        scene.render.resolution_x, scene.render.resolution_y = width, height
        scene.cycles.samples = shot.samples
        scene.camera.matrix_world = (to_world @ FLIP_YZ).T.tolist()
        lens = scene.camera.data
        lens.lens = shot.focal_px / width * lens.sensor_width
        lens.shift_x, lens.shift_y = (width / 2 - principal_xy[0]) / width, (principal_xy[1] - height / 2) / width

    def _add_target(self, name: str, view: View, radiance: Floats, to_world: Floats) -> None:
        mesh = view.airframe.meshes[view.phase]
        opacity = np.where(np.arange(len(radiance)) == 0, mesh.rotor_opacity, 1)
        light = to_world[:3, :3] @ view.light_xyz
        solid, rotor = (_target_material(name, light, rotor=spins) for spins in (False, True))
        block = add_target_mesh(mesh, solid, rotor, np.column_stack([radiance, opacity]))
        to_camera = np.eye(4)
        to_camera[:3, :3], to_camera[:3, 3] = view.rotation, view.position_m
        place(self._scene, block, to_world @ to_camera)


def _by_shade(table: Floats | Sequence[float]) -> Floats:
    values = np.asarray(table, float)
    return np.column_stack([values, values]) if values.ndim == 1 else values


def _choose_gpu() -> str:
    preferences = bpy.context.preferences.addons["cycles"].preferences
    with quiet():
        built_in = {kind for kind, *_ in preferences.get_device_types(bpy.context)}
        for kind in _GPU_KINDS:
            devices = preferences.get_devices_for_type(kind) if kind in built_in else []
            if any(device.type == kind for device in devices):
                preferences.compute_device_type = kind
                for device in devices:
                    device.use = device.type == kind
                return kind
    return "CPU"


def _stage_scene(device: str) -> Any:
    scene = emission_scene(samples=1)
    scene.cycles.device = "CPU" if device == "CPU" else "GPU"
    scene.render.film_transparent = scene.render.use_persistent_data = True
    # Passes stop at the first surface this opaque, and must go on through rotor discs.
    scene.view_layers[0].pass_alpha_threshold = 0.99
    output = scene.render.image_settings
    output.media_type = "MULTI_LAYER_IMAGE"
    output.color_depth, output.exr_codec, output.use_exr_interleave = "32", "NONE", True
    lens = scene.camera.data
    lens.sensor_fit = "HORIZONTAL"
    lens.clip_start, lens.clip_end = _CLIP_M
    return scene


def _shaded(shader: Shader, dark: Any, lit: Any, light: Sequence[float]) -> Any:
    shade = shader.shade(shader.node("NewGeometry")["Normal"], light)
    return shader.math("MULTIPLY_ADD", shade, shader.math("SUBTRACT", lit, dark), dark)


def _target_material(pass_name: str, light: Floats, *, rotor: bool) -> Any:
    """Radiance in red and range in green, as for scenery."""
    shader = Shader()
    dark, lit, opacity = shader.by_part()
    seen = shader.rgb(0, opacity, 0) if rotor else shader.rgb(1, 0, 0)
    shader.node("OutputAOV", seen, aov_name=pass_name)
    values = _shaded(shader, dark, lit, light.tolist()), shader.node("CameraData")["View Distance"]
    radiance, range_m = (shader.math("MULTIPLY", value, opacity) for value in values)
    return shader.glow(shader.rgb(radiance, range_m, 0), shader.math("SUBTRACT", 1, opacity) if rotor else None)


class _SurfaceMaterial:
    """Its numbers change from frame to frame, while Cycles keeps the geometry."""

    def __init__(self) -> None:
        shader = Shader()
        self._inputs = dark, lit, extinction_per_m, air = [shader.node("Value")[0] for _ in range(4)]
        range_m = shader.node("CameraData")["View Distance"]
        loss = shader.math("EXPONENT", shader.math("MULTIPLY", range_m, extinction_per_m))
        contrast = shader.math("SUBTRACT", _shaded(shader, dark, lit, (0, 0, 1)), air)
        radiance = shader.math("ADD", shader.math("DIVIDE", contrast, loss), air)
        self.material = shader.glow(shader.rgb(radiance, range_m, 0))

    def set(self, *values: float) -> None:
        for socket, value in zip(self._inputs, values, strict=True):
            socket.default_value = value


def _read_exr(path: Path) -> dict[str, Floats] | None:
    """Each channel by 'pass.channel'. Blender cannot hand a render's passes to a script, but it brings this reader."""
    bpy.utils.expose_bundled_modules()
    import OpenImageIO  # type: ignore[import-not-found]

    image = OpenImageIO.ImageInput.open(str(path))
    if image is None:
        return None
    try:
        names, pixels = image.spec().channelnames, image.read_image("float")
    finally:
        image.close()
    if pixels is None:
        return None
    return {name.split(".", 1)[1]: pixels[..., number].copy() for number, name in enumerate(names)}
