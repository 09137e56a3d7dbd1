import subprocess
import sys

import numpy as np
import pytest

from pitviper.errors import InputError
from pitviper_render.blender import assets, files
from pitviper_render.blender.assets import load_airframe
from pitviper_render.blender.session import bpy, data_blocks
from pitviper_render.blender.sprites import render_sprites
from pitviper_render.targets.shapes import Shape, box, joined, rod
from tests.render.blender_helpers import add, saved_as, view_of

HUBS = [(x, y, 0.05) for x in (-0.15, 0.15) for y in (-0.15, 0.15)]
HULL = box((0, 0, 0), (0.1, 0.2, 0.04))


def blade(hub, angle_deg, root_m=0.0):
    along = np.array([np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg)), 0])
    vertices, triangles = box(((0.12 + root_m) / 2, 0, 0), (0.12 - root_m, 0.016, 0.004))
    return Shape(hub + vertices @ [along, np.cross((0, 0, 1), along), (0, 0, 1)], triangles)


def propeller(hub, angles_deg=(20, 200)):
    return joined(blade(hub, angle) for angle in angles_deg)


def add_quadcopter(scene, scale=1.0, *, propellers=True):
    """As a modeller builds one: facing -y, with its battery to its left, under a scaled root, with modifiers."""
    root = add(scene, "Quad Rotor", scale=(scale,) * 3, location=(3, 4, 5))
    add(scene, "Hull", HULL, "White plastic", parent=root)
    add(scene, "Thing", box((0, 0, 0), (0.02, 0.04, 0.02)), "LiPo", parent=root, location=(0.06, 0, 0))
    add(scene, "GimbalCamera", box((0, -0.08, -0.04), (0.03, 0.03, 0.04)), parent=root)
    motors = add(scene, "MOTORS", rod((0.15, 0.15, 0), (0.15, 0.15, 0.045), 0.015, sides=8), "Metal", parent=root)
    motors.modifiers.new("mirror", "MIRROR").use_axis = (True, True, False)
    for hub in HUBS * propellers:
        add(scene, "Prop", propeller((0, 0, 0)), parent=root, location=hub)
    return root


@pytest.fixture(scope="module")
def quadcopters(tmp_path_factory):
    paths = {suffix: tmp_path_factory.mktemp("mesh") / f"my drône{suffix}" for suffix in files.SUFFIXES}
    for path in paths.values():
        with saved_as(path) as scene:
            add_quadcopter(scene)
    return paths


def points(frame, name):
    """The vertices of a part, or of the discs."""
    mesh = frame.meshes[0]
    part_id = ["discs", *(part.name for part in frame.parts)].index(name)
    return mesh.vertices_m[np.unique(mesh.triangles[mesh.part_ids == part_id])]


def assert_four_discs(frame):
    discs = points(frame, "discs").reshape(4, -1, 3)
    assert np.ptp(discs, axis=1) == pytest.approx(np.tile((0.24, 0.24, 0), (4, 1)), abs=0.002)
    assert abs(discs.mean(axis=1)[:, :2]) == pytest.approx(0.15, abs=0.001)


@pytest.mark.parametrize("suffix", files.SUFFIXES)
def test_every_format_gives_the_same_airframe(quadcopters, suffix, capfd):
    blocks = data_blocks()
    frame = load_airframe(quadcopters[suffix])
    assert data_blocks() == blocks
    assert capfd.readouterr() == ("", "")
    assert (frame.name, frame.label, frame.hovers) == ("my drône", "drone", True)
    assert {part.name for part in frame.parts} == {"shell", "battery", "camera", "motor"}
    assert frame.span_m == pytest.approx(0.33, abs=1e-4)
    assert np.ptp(points(frame, "shell"), axis=0) == pytest.approx((0.2, 0.1, 0.04), abs=1e-4)
    hull = points(frame, "shell").mean(axis=0)
    assert points(frame, "camera").mean(axis=0) - hull == pytest.approx((0.08, 0, -0.04), abs=1e-4)
    assert points(frame, "battery").mean(axis=0) - hull == pytest.approx((0, 0.06, 0), abs=1e-4)
    assert_four_discs(frame)
    (sprite,) = render_sprites([view_of(frame, 30, (0, 0), angles_deg=(60, 30, 0))])
    assert set(np.unique(sprite.part_ids)) == {0, 1, 2, 3, 4}
    assert sprite.rotor.any()


@pytest.mark.parametrize(
    ("key", "replaces"), [("motor", "motor"), ("METAL", "motor"), ("plastic", "shell"), ("Battery", "battery")]
)
def test_a_temperature_goes_by_object_material_or_part_name(quadcopters, key, replaces):
    plain, frame = (load_airframe(quadcopters[".glb"], part_rise_k=rises) for rises in ({}, {key: (50, 60)}))
    assert [part.name for part in frame.parts if part.rise_k == (50, 60)] == [key]
    assert np.array_equal(points(frame, key), points(plain, replaces))


def test_a_name_that_matches_nothing_lists_the_parts(quadcopters):
    with pytest.raises(InputError, match=r"drône.glb.*'moter'.*'Hull', 'LiPo', 'MOTORS'"):
        load_airframe(quadcopters[".glb"], part_rise_k={"moter": (1, 2), "hull": (1, 2)})


def test_materials_parents_and_properties_name_parts(tmp_path):
    with saved_as(tmp_path / "a.blend") as scene:
        pack = add(scene, "Battery holder", joined([HULL, box((0, 0, 1), (0.1, 0.1, 0.1))]), "grey")
        pack.data.materials.append(bpy.data.materials.new("motor windings"))
        pack.data.polygons.foreach_set("material_index", [0] * 12 + [1] * 12)
        add(scene, "mesh_7", HULL, parent=add(scene, "landing_gear"))
        add(scene, "Prop guard", HULL)
        add(scene, "Armature lamp", HULL)["rise_k"] = (70, 80)
    rises = {part.name: part.rise_k for part in load_airframe(tmp_path / "a.blend").parts}
    assert set(rises) == {"battery", "motor", "legs", "arms", "shell at 70 to 80 K"}
    assert rises["shell at 70 to 80 K"] == (70, 80)


def test_a_bare_mesh_is_all_shell_whatever_its_file_is_called(tmp_path):
    path = tmp_path / "quad_rotor.OBJ"
    path.write_bytes(b"v 0 0 0\r\nv 0.4 0 0\r\nv 0 0 0.3\r\nv 0 0.1 0\r\nf 1 2 3\r\nf 1 2 4\r\n")
    frame = load_airframe(path)
    assert [part.name for part in frame.parts] == ["shell"]
    assert np.ptp(points(frame, "shell"), axis=0) == pytest.approx((0.3, 0.4, 0.1), abs=1e-6)


def test_a_key_for_the_whole_does_not_cool_its_named_parts(tmp_path):
    with saved_as(tmp_path / "a.blend") as scene:
        hull = add(scene, "Body", HULL)
        add(scene, "Motor", HULL, parent=hull)
        spinning = add(scene, "Propeller", parent=hull)
        add(scene, "mesh_1", propeller((0, 0, 0)), parent=spinning)
        add(scene, "mesh_2", box((0, 0, 0.005), (0.01, 0.01, 0.01)), parent=spinning)
    frame = load_airframe(tmp_path / "a.blend", part_rise_k={"body": (1, 2)})
    assert {part.name for part in frame.parts} == {"body", "motor"}
    assert np.ptp(points(frame, "discs"), axis=0) == pytest.approx((0.24, 0.24, 0), abs=0.002)


@pytest.mark.parametrize(
    "objects",
    [
        [("Propellers", joined(propeller(hub) for hub in HUBS))],
        [("rotor", propeller(hub, (0, 120, 240))) for hub in HUBS],
        [("Blade", blade(hub, angle, root_m=0.008)) for hub in HUBS for angle in (0, 180)],
    ],
    ids=["joined", "three blades", "folding"],
)
def test_propellers_become_discs_however_they_are_split(tmp_path, objects):
    with saved_as(tmp_path / "a.glb") as scene:
        root = add_quadcopter(scene, propellers=False)
        for name, shape in objects:
            add(scene, name, shape, parent=root)
    assert_four_discs(load_airframe(tmp_path / "a.glb"))


def test_a_pusher_propeller_makes_a_fixed_wing(tmp_path):
    with saved_as(tmp_path / "a.blend") as scene:
        add(scene, "Wing", box((0, 0, 0), (1.5, 0.3, 0.03)))
        add(scene, "Prop", propeller((0, 0, 0)), location=(0, 0.2, 0), rotation_euler=(np.pi / 2, 0, 0))
    frame = load_airframe(tmp_path / "a.blend")
    assert not frame.hovers
    assert frame.speed_m_s[0] > 0
    assert np.ptp(points(frame, "discs"), axis=0) == pytest.approx((0, 0.24, 0.24), abs=0.002)


@pytest.mark.parametrize("scale", [1000, 100, 39.37, 0.01])
def test_wrong_units_are_refused_until_the_span_is_given(tmp_path, scale):
    with saved_as(tmp_path / "a.obj") as scene:
        add_quadcopter(scene, scale)
    with pytest.raises(InputError, match=r"a.obj: the drone would span .* set span_m"):
        load_airframe(tmp_path / "a.obj")
    assert_four_discs(load_airframe(tmp_path / "a.obj", span_m=0.33))


def test_a_blend_file_counts_as_it_renders_in_its_own_units(tmp_path):
    with saved_as(tmp_path / "a.blend") as scene:
        scene.unit_settings.scale_length = 0.001
        root = add_quadcopter(scene, 1000)
        add(scene, "Background", box((0, 0, 0), (50, 50, 1)), parent=root, hide_render=True)
        scene.objects["MOTORS"].modifiers[0].show_viewport = False
        scene.objects["Hull"].hide_viewport = True
        scene.objects["Thing"].hide_set(True)
    frame = load_airframe(tmp_path / "a.blend")
    assert frame.span_m == pytest.approx(0.33, abs=1e-4)
    assert len(frame.parts) == 4


def test_a_file_saved_by_blender_with_its_interface_loads(tmp_path):
    code = "import bpy, sys; bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1], compress=True)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "cube.blend"], check=True, capture_output=True)
    assert load_airframe(tmp_path / "cube.blend").span_m == pytest.approx(2)


def test_a_dense_mesh_is_thinned_and_looks_the_same(tmp_path, monkeypatch):
    with saved_as(tmp_path / "a.blend") as scene:
        add(scene, "Hull", HULL)
        add(scene, "Motor", box((0, 0, 0.03), (0.02, 0.02, 0.02))).modifiers.new("", "SUBSURF").render_levels = 7
    thinned = load_airframe(tmp_path / "a.blend")
    monkeypatch.setattr(assets, "DENSE_TRIANGLES", 10**9)
    dense = load_airframe(tmp_path / "a.blend")
    assert len(thinned.meshes[0].triangles) < len(dense.meshes[0].triangles) / 10
    one, other = render_sprites(
        [view_of(frame, 200, (0.3, 0.3), angles_deg=(30, -20, 0)) for frame in (thinned, dense)]
    )
    assert (one.part_ids != other.part_ids).sum() < 0.03 * (other.part_ids == 2).sum()


def test_scripts_and_drivers_in_a_blend_file_never_run(tmp_path):
    marker = tmp_path / "ran"
    touch = f"open({str(marker)!r}, 'w').close()"
    with saved_as(tmp_path / "a.blend") as scene:
        script = bpy.data.texts.new("startup.py")
        script.write(touch)
        script.use_module = True
        scene["script"] = script
        hull = add(scene, "Hull", HULL)
        hull.driver_add("scale", 0).driver.expression = f"{touch} or 9"
        # Blender would evaluate this one even with scripts turned off.
        hull.driver_add("scale", 1).driver.expression = "4 + 5"
    bpy.context.preferences.filepaths.use_scripts_auto_execute = True
    assert load_airframe(tmp_path / "a.blend").span_m == pytest.approx(0.2)
    assert not marker.exists()

    # The file does bite a Blender that trusts it.
    code = "import bpy, sys; bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=True)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.blend"], check=True, capture_output=True)
    assert marker.exists()


def assert_refused(path, message, **options):
    blocks = data_blocks()
    with pytest.raises(InputError, match=message) as refusal:
        load_airframe(path, **options)
    assert str(refusal.value).startswith(f"{path}: ")
    assert "\n" not in str(refusal.value)
    assert data_blocks() == blocks


@pytest.mark.parametrize("suffix", files.SUFFIXES)
@pytest.mark.parametrize("damage", ["empty", "text", "cut"])
def test_a_broken_file_gets_one_line(tmp_path, quadcopters, suffix, damage):
    whole = quadcopters[suffix].read_bytes()
    path = tmp_path / f"broken{suffix}"
    path.write_bytes({"empty": b"", "text": b"<html>Not found</html>", "cut": whole[: len(whole) // 2]}[damage])
    if (suffix, damage) == (".obj", "cut"):
        # OBJ has no length or end mark, so only a cut before the first face can be told from a smaller mesh.
        path.write_bytes(whole[: whole.index(b"\nf ")])
    assert_refused(path, "cannot read it|no visible surface")


def test_other_faults_of_files_are_named(tmp_path, quadcopters, monkeypatch):
    assert_refused(tmp_path / "absent.glb", "no such file")
    assert_refused(tmp_path / "a.step", "export it as one of .blend")
    assert_refused(quadcopters[".glb"], "no class 'kite'", label="kite")
    (tmp_path / "alone.gltf").write_bytes(quadcopters[".gltf"].read_bytes())
    assert_refused(tmp_path / "alone.gltf", r"\.bin")
    monkeypatch.setattr(assets, "MAX_TRIANGLES", 100)
    assert_refused(quadcopters[".glb"], "limit of 100 triangles")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100)
    assert_refused(quadcopters[".glb"], "larger than the limit")


def test_a_linked_library_is_named_whether_it_is_there_or_not(tmp_path):
    with saved_as(tmp_path / "parts.blend") as scene:
        add(scene, "Motor", HULL)
    with saved_as(tmp_path / "a.blend") as scene:
        add(scene, "Hull", HULL)
        with bpy.data.libraries.load(str(tmp_path / "parts.blend"), link=True) as (_, taken):
            taken.objects = ["Motor"]
        scene.collection.objects.link(taken.objects[0])
    assert_refused(tmp_path / "a.blend", "parts.blend, but must stand alone")
    (tmp_path / "parts.blend").unlink()
    assert_refused(tmp_path / "a.blend", "parts.blend, but must stand alone")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda s: [add(s, "Prop", propeller(hub)) for hub in HUBS], "every part is named as a propeller"),
        (lambda s: (add(s, "Hull", HULL), add(s, "Prop", box((0, 0, 0), (1, 1, 1)))), "'Prop' .* not shaped like one"),
        (lambda s: setattr(add_quadcopter(s), "rotation_euler", (np.pi / 2, 0, 0)), "lies on its side"),
        (lambda s: add(s, "Hull", Shape(HULL.vertices_m * np.nan, HULL.triangles)), "not numbers"),
        (lambda s: add(s, "Hull", HULL, scale=(0, 0, 0)), "no length or width"),
        (lambda s: add(s, "Hull", HULL).__setitem__("rise_k", "hot"), "rise_k of 'Hull'"),
        (lambda s: setattr(add(s, "Hull", HULL).modifiers.new("", "SUBSURF"), "render_levels", 11), "limit of"),
        (lambda s: None, "one scene with objects"),
    ],
)
def test_faults_of_meshes_are_named(tmp_path, build, message):
    with saved_as(tmp_path / "a.blend") as scene:
        build(scene)
    assert_refused(tmp_path / "a.blend", message)
