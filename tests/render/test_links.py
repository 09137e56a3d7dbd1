"""No file but the one that was given has a say in a shape."""

import json
import struct

import numpy as np
import pytest
from PIL import Image

from pitviper.errors import InputError
from pitviper_render.blender import files
from pitviper_render.blender.session import bpy, data_blocks
from pitviper_render.targets.shapes import box
from tests.render.blender_helpers import add, saved_as

CUBE = box((0, 0, 0), (1, 1, 1))


def extent_m(path):
    return np.ptp(np.concatenate([piece.shape.vertices_m for piece in files.read(path, 100_000).pieces]), axis=0)


def assert_refused(path, message):
    blocks = data_blocks()
    with pytest.raises(InputError, match=f"{message}.*must stand alone"):
        extent_m(path)
    assert data_blocks() == blocks


def picture(folder):
    Image.new("L", (4, 4), 255).save(folder / "white.png")
    return bpy.data.images.load(str(folder / "white.png"))


def with_nodes(thing):
    """A new node tree that makes the object's geometry, and its output socket."""
    tree = thing.modifiers.new("nodes", "NODES").node_group = bpy.data.node_groups.new("nodes", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    return tree, tree.nodes.new("NodeGroupOutput").inputs[0]


def displace(thing, folder):
    modifier = thing.modifiers.new("terrain", "DISPLACE")
    modifier.texture, modifier.direction = bpy.data.textures.new("heights", "IMAGE"), "Z"
    modifier.texture.image = picture(folder)
    return modifier.texture.image


def import_node(thing, folder):
    (folder / "other.obj").write_text("v 0 0 0\nv 9 0 0\nv 0 9 0\nf 1 2 3\n")
    tree, output = with_nodes(thing)
    name, reader = tree.nodes.new("FunctionNodeInputString"), tree.nodes.new("GeometryNodeImportOBJ")
    name.string = str(folder / "other.obj")
    tree.links.new(name.outputs[0], reader.inputs[0])
    tree.links.new(reader.outputs[0], output)


def image_node(thing, folder):
    with_nodes(thing)[0].nodes.new("GeometryNodeImageTexture").inputs["Image"].default_value = picture(folder)


def mesh_cache(thing, folder):
    thing.modifiers.new("flutter", "MESH_CACHE").filepath = str(folder / "points.mdd")


def alembic(thing, folder):
    bpy.ops.cachefile.open(filepath=str(folder / "other.abc"), relative_path=False)
    thing.modifiers.new("flight", "MESH_SEQUENCE_CACHE").cache_file = bpy.data.cache_files[0]


def fluid(thing, _):
    thing.modifiers.new("surf", "FLUID").fluid_type = "DOMAIN"


@pytest.mark.parametrize(
    ("link", "message"),
    [
        (displace, "white.png"),
        (image_node, "white.png"),
        (import_node, "the node 'Import OBJ'"),
        (mesh_cache, "the modifier 'flutter' of 'Hull'"),
        (alembic, "other.abc"),
        (fluid, "the modifier 'surf'"),
    ],
)
def test_a_shape_that_needs_another_file_is_refused(tmp_path, link, message):
    with saved_as(tmp_path / "a.blend") as scene:
        link(add(scene, "Hull", CUBE), tmp_path)
    assert_refused(tmp_path / "a.blend", message)


def test_a_packed_picture_shapes_the_mesh(tmp_path):
    with saved_as(tmp_path / "a.blend") as scene:
        displace(add(scene, "Hull", CUBE), tmp_path).pack()
    (tmp_path / "white.png").unlink()
    (piece,) = files.read(tmp_path / "a.blend", 100).pieces
    # White lifts by half a metre, and a picture that is missing would lower by as much.
    assert piece.shape.vertices_m[:, 2].min() == pytest.approx(0, abs=1e-3)


def test_paths_that_shape_nothing_are_erased_and_the_file_is_read(tmp_path, monkeypatch):
    with saved_as(tmp_path / "a.blend") as scene:
        hull = add(scene, "Hull", CUBE, "Paint")
        hull.active_material.node_tree.nodes.new("ShaderNodeTexImage").image = picture(tmp_path)
        guide = add(scene, "Blueprint", empty_display_type="IMAGE")
        guide.data, hull.parent = picture(tmp_path), guide
        displace(add(scene, "Draft", CUBE, hide_render=True), tmp_path)
        sea = add(scene, "Sea", CUBE).modifiers.new("waves", "OCEAN")
        sea.filepath, sea.resolution, sea.viewport_resolution = str(tmp_path), 2, 2
        baked = add(scene, "Baked", CUBE)
        with_nodes(baked)[0].nodes.new("GeometryNodeBake")
        baked.modifiers[0].bake_directory = baked.modifiers[0].bakes[0].directory = str(tmp_path)
        scene.collection.objects.link(bpy.data.objects.new("Sign", bpy.data.curves.new("Sign", "FONT")))
    seen, pieces = [], files._pieces

    def watched(*arguments):
        nodes = bpy.data.objects["Baked"].modifiers[0]
        seen.extend([*bpy.utils.blend_paths(), nodes.bake_directory, nodes.bakes[0].directory])
        return pieces(*arguments)

    monkeypatch.setattr(files, "_pieces", watched)
    names = {piece.ranks[0][0] for piece in files.read(tmp_path / "a.blend", 100_000).pieces}
    assert names >= {"Hull", "Sea", "Sign"}
    assert {path for path in seen if str(tmp_path) in path} <= {str(tmp_path / "a.blend")}


def as_glb(document):
    text = json.dumps(document).encode()
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


@pytest.mark.parametrize(
    ("name", "uri", "encode"),
    [
        ("a.glb", "../cube.bin", as_glb),
        ("a.glb", "../cube.bin", lambda document: json.dumps(document).encode()),
        ("a.gltf", "..\\cube.bin", lambda document: json.dumps(document).encode()),
        ("a.gltf", "data:/../../cube.bin", lambda document: json.dumps(document).encode()),
    ],
)
def test_a_gltf_buffer_that_a_server_could_not_check_is_refused(tmp_path, name, uri, encode):
    with saved_as(tmp_path / "cube.gltf") as scene:
        add(scene, "Hull", CUBE)
    assert extent_m(tmp_path / "cube.gltf") == pytest.approx([1, 1, 1])
    document = json.loads((tmp_path / "cube.gltf").read_text())
    document["buffers"][0]["uri"] = uri
    (path := tmp_path / "upload" / name).parent.mkdir()
    (path.parent / "data:").mkdir()
    path.write_bytes(encode(document))
    assert_refused(path, "cube.bin")
