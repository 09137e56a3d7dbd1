"""Views of airframes, and 3D files written by Blender itself."""

from contextlib import contextmanager

import numpy as np
from scipy.spatial.transform import Rotation

from pitviper_render.blender.session import add_mesh, bpy, quiet, scratch
from pitviper_render.targets.airframe import Airframe, Part, View
from pitviper_render.targets.shapes import assemble, box

#: Level, and flying straight away from the camera.
AWAY = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])
ZENITH = np.array([0.0, -1, 0])


def view_of(airframe, size_px, centre_xy, *, angles_deg=(0, 0, 0), phase=0, focal_px=2000.0, principal_xy=(0, 0)):
    direction = np.array([*np.subtract(centre_xy, principal_xy) / focal_px, 1])
    rotation = AWAY @ Rotation.from_euler("zyx", angles_deg, degrees=True).as_matrix()
    position_m = direction * focal_px * airframe.span_m / size_px
    return View(airframe, phase % len(airframe.meshes), rotation, position_m, focal_px, principal_xy, ZENITH)


def built_from(*shapes, rotors=(), rotor_opacity=0.25):
    """An airframe with a part for each shape."""
    pieces = {Part(f"part {number}", (0, 0), 1): [shape] for number, shape in enumerate(shapes)}
    return Airframe("test", "drone", tuple(pieces), (assemble(pieces, rotors, rotor_opacity),), (0, 0), hovers=True)


PLATE = built_from(box((0, 0, 0), (0.001, 1, 1)))


def projected(view):
    """The vertices through an exact pinhole camera, in pixels."""
    points = view.airframe.meshes[view.phase].vertices_m @ view.rotation.T + view.position_m
    return view.principal_xy + view.focal_px * points[:, :2] / points[:, 2:]


def extent(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


@contextmanager
def saved_as(path):
    """Yields an empty scene, and writes it to `path` in the format that its suffix names."""
    window = bpy.context.window
    previous = window.scene
    with scratch(), quiet():
        window.scene = scene = bpy.data.scenes.new("site")
        try:
            yield scene
            if path.suffix == ".blend":
                bpy.data.libraries.write(str(path), {scene, *bpy.data.texts})
            elif path.suffix == ".obj":
                bpy.ops.wm.obj_export(filepath=str(path))
            elif path.suffix == ".fbx":
                bpy.ops.export_scene.fbx(filepath=str(path))
            else:
                form = "GLB" if path.suffix == ".glb" else "GLTF_SEPARATE"
                bpy.ops.export_scene.gltf(
                    filepath=str(path), export_format=form, export_apply=True, use_active_scene=True, export_extras=True
                )
        finally:
            window.scene = previous


def add(scene, name, shape=None, material=None, **properties):
    materials = [bpy.data.materials.get(material) or bpy.data.materials.new(material)] if material else []
    thing = bpy.data.objects.new(name, add_mesh(*shape, *materials) if shape else None)
    scene.collection.objects.link(thing)
    for key, value in properties.items():
        setattr(thing, key, value)
    return thing


def add_camera(scene, location):
    """Level, looking along y, with a focal length of two picture widths."""
    scene.camera = bpy.data.objects.new("lookout", bpy.data.cameras.new("lookout"))
    scene.collection.objects.link(scene.camera)
    scene.camera.location, scene.camera.rotation_euler, scene.camera.data.lens = location, (np.pi / 2, 0, 0), 72
