import subprocess
import sys

import numpy as np
import pytest

from pitviper.errors import InputError
from pitviper_render.targets import shapes
from pitviper_render.targets.catalogue import AIRFRAME_NAMES, airframe


def vertices_of(frame, part_name, phase=0):
    mesh = frame.meshes[phase]
    part_id = 1 + [part.name for part in frame.parts].index(part_name)
    return mesh.vertices_m[np.unique(mesh.triangles[mesh.part_ids == part_id])]


@pytest.mark.parametrize(("label", "name"), [(label, n) for label, names in AIRFRAME_NAMES.items() for n in names])
def test_every_airframe_is_whole_light_and_centred(label, name):
    frame = airframe(name)
    assert (frame.name, frame.label) == (name, label)
    assert all(part.rise_k[0] <= part.rise_k[1] and 0 < part.emissivity <= 1 for part in frame.parts)
    for mesh in frame.meshes:
        assert np.isfinite(mesh.vertices_m).all()
        assert 200 < len(mesh.triangles) <= 1000
        assert set(mesh.part_ids.tolist()) - {0} == set(range(1, len(frame.parts) + 1))
        assert (0 in mesh.part_ids) == (mesh.rotor_opacity > 0)
    solid = np.concatenate([vertices_of(frame, part.name) for part in frame.parts])
    assert solid.min(axis=0) == pytest.approx(-solid.max(axis=0))


@pytest.mark.parametrize(
    ("name", "motors", "diagonal_m", "propeller_m"),
    [
        ("phantom", 4, 0.350, 0.240),
        ("mavic", 4, 0.335, 0.211),
        ("inspire", 4, 0.581, 0.330),
        ("open-frame", 4, 0.450, 0.254),
        ("hexacopter", 6, 1.133, 0.533),
        ("racer", 4, 0.225, 0.127),
    ],
)
def test_multirotors_have_their_makers_sizes(name, motors, diagonal_m, propeller_m):
    frame = airframe(name)
    hubs = vertices_of(frame, "motor").reshape(motors, -1, 3).mean(axis=1)
    assert np.linalg.norm(hubs[:, None] - hubs, axis=2).max() == pytest.approx(diagonal_m, rel=0.01)
    mesh = frame.meshes[0]
    discs = mesh.vertices_m[np.unique(mesh.triangles[mesh.part_ids == 0])].reshape(motors, -1, 3)
    assert np.ptp(discs[..., 0], axis=1) == pytest.approx(propeller_m)
    assert discs.mean(axis=1)[:, :2] == pytest.approx(hubs[:, :2])


@pytest.mark.parametrize("name", AIRFRAME_NAMES["bird"])
def test_a_bird_beats_its_wings_around_a_still_body(name):
    frame = airframe(name)
    phases = range(len(frame.meshes))
    feathers = [vertices_of(frame, "feathers", phase) for phase in phases]
    tips = np.array([points[points[:, 1].argmax()] for points in feathers])
    assert np.ptp(tips[:, 2]) > 0.35 * frame.span_m
    # Both phases have the arm level: only a bent wrist makes the upstroke narrower.
    assert tips[len(phases) // 2, 1] < 0.8 * tips[0, 1]
    assert all(np.array_equal(vertices_of(frame, "body", phase), vertices_of(frame, "body")) for phase in phases)
    assert vertices_of(frame, "head")[:, 0].min() > vertices_of(frame, "inner wing")[:, 0].mean()


@pytest.mark.parametrize(
    ("shape", "volume"),
    [
        (shapes.box((1, 2, 3), (1, 2, 3)), 6),
        (shapes.rod((0, 0, 0), (1, 2, 2), 1, sides=4), 6),
        (shapes.body((0, 1, 2, 0), (5, 1, 2, 1), sides=4), 20),
        (shapes.wing((0, 0, 0, 2), (0, 3, 0, 2), thickness=0.1), 0.6),
    ],
)
def test_solids_are_closed_and_hold_their_volume(shape, volume):
    assert abs(np.linalg.det(shape.vertices_m[shape.triangles]).sum()) / 6 == pytest.approx(volume)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match=r"'phantasm'.*phantom.*gull"):
        airframe("phantasm")


def test_the_catalogue_needs_no_blender():
    code = "import sys, pitviper_render.targets.catalogue as c; c.airframe('gull'); assert 'bpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
