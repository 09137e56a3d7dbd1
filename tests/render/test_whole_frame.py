from dataclasses import replace

import numpy as np
import pytest
from scipy.constants import c, h, k
from scipy.integrate import quad

from pitviper.errors import InputError
from pitviper_render.blender.session import bpy, data_blocks
from pitviper_render.blender.sprites import render_sprites
from pitviper_render.blender.whole_frame import BlendFile, Shot
from pitviper_render.physics import band_radiance
from pitviper_render.targets.catalogue import airframe
from pitviper_render.targets.shapes import box
from tests.render.blender_helpers import PLATE, add, add_camera, extent, saved_as, view_of

SHOT = Shot((64, 48), focal_px=128)
#: Far from the origin, as a scene built on a map is.
LOOKOUT_M = np.array([30_000.0, 50_000, 10])


def seen_in(shot, frame, size_px, centre_xy, **options):
    principal_xy = shot.principal_xy or tuple(np.divide(shot.size_wh, 2))
    return view_of(frame, size_px, centre_xy, focal_px=shot.focal_px, principal_xy=principal_xy, **options)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A wall 100 m away that fills the frame's left half, and a mast behind the camera's right shoulder."""
    path = tmp_path_factory.mktemp("site") / "site.blend"
    with saved_as(path) as scene:
        add_camera(scene, LOOKOUT_M)
        add(scene, "Hangar", box((-50, 101, 0), (100, 2, 100)), "Brick", location=LOOKOUT_M)
        add(scene, "Mast", box((51, 0, 0), (2, 4, 100)), location=LOOKOUT_M)["rise_k"] = 25
    return path


def fast_path(view, table, size_wh):
    """Radiance, solid coverage and disc coverage from a sprite, by the rules that `Sprite` states."""
    (sprite,) = render_sprites([view])
    solid, rotor = sprite.part_ids > 0, sprite.rotor / 255
    dark, lit = table[sprite.part_ids].transpose(2, 0, 1)
    radiance = solid * (dark + (lit - dark) * sprite.shade / 255) * (1 - rotor) + rotor * table[0, 0]
    step, (x, y) = sprite.supersample, sprite.origin_xy
    height, width = np.floor_divide(solid.shape, step)
    frames = np.zeros((3, *size_wh[::-1]))
    samples = np.stack([radiance, solid, rotor])
    frames[:, y : y + height, x : x + width] = samples.reshape(3, height, step, width, step).mean(axis=(2, 4))
    return frames


@pytest.mark.parametrize(
    ("name", "size_px", "angles_deg"),
    [
        ("phantom", 3, (30, 15, 0)),
        ("phantom", 12, (70, -20, 10)),
        ("mavic", 16, (160, 25, 0)),
        ("inspire", 24, (100, 30, -15)),
        ("hexacopter", 28, (10, 35, 0)),
        ("crow", 20, (140, 40, 20)),
        ("airliner", 36, (120, 30, 10)),
        ("utility-helicopter", 30, (80, 20, 0)),
    ],
)
@pytest.mark.parametrize("principal_xy", [None, (-500, 400)], ids=["on the axis", "23 degrees off it"])
def test_the_fast_path_matches_whole_frame_cycles(name, size_px, angles_deg, principal_xy):
    shot = Shot((64, 56), focal_px=1500, principal_xy=principal_xy, yaw_deg=20, pitch_deg=10, samples=128)
    view = seen_in(shot, airframe(name), size_px, (31.3, 28.6), angles_deg=angles_deg, phase=2)
    table = np.array([(50, 50), *((52 + part.rise_k[0], 47 + part.rise_k[0]) for part in view.airframe.parts)])
    with BlendFile(use_gpu=False) as blend_file:
        whole = blend_file.render(shot, [view], [table])
    radiance, solid, rotor = fast_path(view, table, shot.size_wh)

    assert extent(solid > 0.15) == pytest.approx(extent(whole.target_coverage[0] > 0.15), abs=1)
    grid = np.indices(solid.shape)
    centres = [(grid * frame).sum(axis=(1, 2)) / frame.sum() for frame in (radiance, whole.radiance)]
    assert centres[0] == pytest.approx(centres[1], abs=0.2)
    assert solid.sum() == pytest.approx(whole.target_coverage.sum(), rel=0.04)
    assert rotor.sum() == pytest.approx(whole.rotor_coverage.sum(), rel=0.12)
    assert radiance.sum() == pytest.approx(whole.radiance.sum(), rel=0.04)
    assert abs(radiance - whole.radiance).sum() < 0.15 * whole.radiance.sum()


def test_plates_at_300_and_320_k_give_the_planck_ratio():
    def planck(kelvin):
        return quad(lambda metres: metres**-5 / np.expm1(h * c / (metres * k * kelvin)), 8e-6, 14e-6)[0]

    views = [seen_in(SHOT, PLATE, 10, (x, 24)) for x in (16, 48)]
    with BlendFile(use_gpu=False) as blend_file:
        frame = blend_file.render(SHOT, views, [band_radiance([kelvin, kelvin]) for kelvin in (300, 320)])
    assert frame.radiance.dtype == np.float32
    assert frame.radiance[24, 48] / frame.radiance[24, 16] == pytest.approx(planck(320) / planck(300), rel=1e-4)
    assert frame.radiance[24, 16] == pytest.approx(2 * h * c**2 * planck(300), rel=1e-4)
    assert (frame.coverage[0, 0], frame.radiance[0, 0], frame.range_m[0, 0]) == (0, 0, np.inf)


def test_scenery_has_its_temperatures_range_and_haze(site):
    with BlendFile.open(site, {"hangar": (3, 4)}, use_gpu=False) as blend_file:
        assert [surface.rise_k for surface in blend_file.surfaces] == [(3, 4), (25, 25)]
        assert blend_file.focal_widths == 2
        clear = blend_file.render(SHOT, surface_radiance=[(40, 80), (0, 0)])
        hazy = blend_file.render(SHOT, surface_radiance=[70, 0], extinction_per_m=0.005, air_radiance=50)
    assert clear.coverage == pytest.approx(np.tile(np.repeat([1, 0], 32), (48, 1)), abs=1e-6)
    assert clear.radiance[:, :32] == pytest.approx(60)
    rows, columns = np.indices((48, 32)) + 0.5
    range_m = 100 * np.sqrt(1 + ((rows - 24) ** 2 + (columns - 32) ** 2) / 128**2)
    assert clear.range_m[:, :32] == pytest.approx(range_m, rel=1e-3)
    assert hazy.radiance[:, :32] == pytest.approx(50 + 20 * np.exp(-range_m / 200), rel=1e-3)
    assert hazy.target_coverage.shape == (0, 48, 64)


def test_scenery_and_nearer_targets_hide_a_target(site):
    def plate(range_m, centre_xy):
        big = replace(PLATE.meshes[0], vertices_m=PLATE.meshes[0].vertices_m * (1, range_m / 16, range_m / 16))
        return seen_in(SHOT, replace(PLATE, meshes=(big,)), 8, centre_xy)

    views = [plate(50, (32, 8)), plate(200, (32, 24)), plate(200, (10, 24)), plate(150, (50, 40)), plate(60, (52, 40))]
    with BlendFile.open(site, use_gpu=False) as blend_file:
        frame = blend_file.render(SHOT, views, [np.array([0, 9])] * 5, [1, 1])
    assert frame.target_coverage.sum(axis=(1, 2)) == pytest.approx([64, 32, 0, 16, 64], abs=0.1)
    assert extent(frame.target_coverage[1] > 0.5).tolist() == [32, 20, 36, 28]


def test_the_camera_turns_right_and_tilts_up(site):
    with BlendFile.open(site, use_gpu=False) as blend_file:
        turned = blend_file.render(replace(SHOT, yaw_deg=90), surface_radiance=[1, 2])
        raised = replace(SHOT, pitch_deg=np.degrees(np.arctan(0.5)))
        assert blend_file.camera_to_world(raised)[2] == pytest.approx(np.array([0, -2, 1]) / 5**0.5, abs=1e-6)
        tilted = blend_file.render(raised, surface_radiance=[1, 2])
    assert extent(turned.radiance > 1.5).tolist() == [27, 0, 37, 48]
    assert extent(tilted.coverage > 0.5).tolist() == [0, 24, 32, 48]


def test_instances_curves_and_the_files_own_settings(tmp_path):
    with saved_as(tmp_path / "a.blend") as scene:
        add_camera(scene, (0, 0, 0))
        tree = bpy.data.collections.new("tree")
        trunk = add(scene, "Oak tree", box((0, 0, 0), (4, 0.001, 4)))
        scene.collection.objects.unlink(trunk)
        tree.objects.link(trunk)
        for x in (-20, 0, 20):
            add(scene, "copy", instance_type="COLLECTION", instance_collection=tree, location=(x, 128, 10))
        wire = bpy.data.curves.new("wire", "CURVE")
        wire.dimensions, wire.bevel_depth = "3D", 1
        line = wire.splines.new("POLY")
        line.points.add(1)
        line.points.foreach_set("co", [-10, 128, -10, 1, 10, 128, -10, 1])
        scene.collection.objects.link(bpy.data.objects.new("Wire", wire))
        scene.render.filepath, scene.render.resolution_percentage = str(tmp_path / "out"), 10
    with BlendFile.open(tmp_path / "a.blend", use_gpu=False) as blend_file:
        frame = blend_file.render(
            SHOT, surface_radiance=[{"vegetation": 1, "ground": 2}[s.name] for s in blend_file.surfaces]
        )
    assert frame.radiance[:24].sum() == pytest.approx(3 * 16, rel=0.01)
    assert frame.radiance[24:].sum() == pytest.approx(2 * 40, rel=0.03)
    assert [path.name for path in tmp_path.iterdir()] == ["a.blend"]


def test_geometry_nodes_scatter_their_instances(tmp_path):
    with saved_as(tmp_path / "a.blend") as scene:
        add_camera(scene, (0, 0, 0))
        scatter = bpy.data.node_groups.new("scatter", "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            scatter.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        kinds = ("NodeGroupInput", "GeometryNodeMeshCube", "GeometryNodeInstanceOnPoints", "NodeGroupOutput")
        corners, cube, instances, result = map(scatter.nodes.new, kinds)
        cube.inputs["Size"].default_value = (2, 0.001, 2)
        scatter.links.new(corners.outputs[0], instances.inputs["Points"])
        scatter.links.new(cube.outputs[0], instances.inputs["Instance"])
        scatter.links.new(instances.outputs[0], result.inputs[0])
        add(scene, "Forest", box((0, 128, 0), (20, 0.001, 10))).modifiers.new("", "NODES").node_group = scatter
    with BlendFile.open(tmp_path / "a.blend", use_gpu=False) as blend_file:
        frame = blend_file.render(SHOT, surface_radiance=[1])
    assert frame.coverage.sum() == pytest.approx(4 * 4, abs=0.1)
    assert extent(frame.coverage > 0.5).tolist() == [21, 18, 43, 30]


def test_a_frame_does_not_depend_on_those_before_it_and_nothing_stays_behind(site):
    def frame(blend_file, number):
        view = seen_in(SHOT, airframe(("phantom", "racer", "inspire")[number % 3]), 9, (30 + number, 20))
        table = np.arange(1.0 + len(view.airframe.parts)) + number
        count = 1 + number % 2
        layers = blend_file.render(replace(SHOT, yaw_deg=number), [view] * count, [table] * count, [number, 2])
        return np.stack([layers.radiance, layers.coverage, layers.target_coverage[0]])

    blocks = data_blocks()
    with BlendFile.open(site, use_gpu=False) as blend_file:
        alone = frame(blend_file, 20)
    with BlendFile.open(site, use_gpu=False) as blend_file:
        staged = data_blocks()
        for number in range(20):
            frame(blend_file, number)
        assert np.array_equal(frame(blend_file, 20), alone)
        assert data_blocks() == staged
    assert alone[2].sum() > 3
    assert data_blocks() == blocks


def test_bad_scenes_are_named(tmp_path, site):
    with saved_as(tmp_path / "a.blend") as scene:
        add(scene, "Ground", box((0, 0, 0), (1, 1, 1)))
    with pytest.raises(InputError, match=r"a\.blend: the scene has no active camera"):
        BlendFile.open(tmp_path / "a.blend")
    with pytest.raises(InputError, match=r"'barn'.*'Brick', 'Hangar', 'Mast'"):
        BlendFile.open(site, {"barn": (1, 2)})


def test_a_view_through_another_lens_is_refused():
    with BlendFile() as blend_file, pytest.raises(ValueError, match="focal length"):
        blend_file.render(SHOT, [view_of(PLATE, 5, (0, 0))], [np.ones(2)])


@pytest.mark.gpu
def test_a_gpu_renders_what_the_cpu_does(site):
    view = seen_in(SHOT, airframe("phantom"), 20, (34, 24), angles_deg=(30, 20, 0))
    frames = []
    for use_gpu in (True, False):
        with BlendFile.open(site, use_gpu=use_gpu) as blend_file:
            assert (blend_file.device != "CPU") == use_gpu
            frames.append(blend_file.render(replace(SHOT, samples=256), [view], [np.linspace(50, 80, 7)], [55, 60]))
    gpu, cpu = frames
    assert cpu.target_coverage.sum() > 20
    assert gpu.radiance == pytest.approx(cpu.radiance, abs=2)
    assert gpu.target_coverage == pytest.approx(cpu.target_coverage, abs=0.03)
