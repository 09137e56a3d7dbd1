import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from pitviper.errors import InputError
from pitviper_render.blender import session, sprites
from pitviper_render.blender.sprites import render_sprites
from pitviper_render.targets.catalogue import AIRFRAME_NAMES, airframe
from pitviper_render.targets.shapes import FORWARD, box, disc
from tests.render.blender_helpers import PLATE, built_from, extent, projected, view_of

NAMES = [name for names in AIRFRAME_NAMES.values() for name in names]


def random_views(count, largest_px=40):
    rng = np.random.default_rng(0)
    return [
        view_of(
            airframe(NAMES[number % len(NAMES)]),
            np.exp(rng.uniform(np.log(0.5), np.log(largest_px))),
            rng.uniform(-900, 900, 2),
            angles_deg=rng.uniform(-180, 180, 3),
            phase=number // len(NAMES),
        )
        for number in range(count)
    ]


def layers(sprite):
    return np.stack([sprite.part_ids, sprite.shade, sprite.rotor]).astype(int)


def box_of(sprite, mask):
    return extent(mask) / sprite.supersample + np.tile(sprite.origin_xy, 2)


def python(code, **environment):
    options = {"cwd": Path(__file__).parents[2], "env": {**os.environ, **environment}}
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False, **options)


def test_no_views_give_no_sprites():
    assert render_sprites([]) == []


def test_a_plate_covers_exactly_its_samples():
    (sprite,) = render_sprites([view_of(PLATE, 10, (20.25, -7.5))])
    assert (sprite.origin_xy, sprite.supersample) == ((15, -13), 4)
    expected = np.zeros((44, 44), np.uint8)
    expected[2:42, 1:41] = 1
    assert np.array_equal(sprite.part_ids, expected)


def test_every_part_id_comes_back_and_left_is_left():
    strips = built_from(*(box((0, 127 - number, 0), (0.001, 1, 4)) for number in range(255)))
    (sprite,) = render_sprites([view_of(strips, 255, (0.75, 0), focal_px=1e5)])
    assert sprite.part_ids[2, :255].tolist() == list(range(1, 256))


@pytest.mark.parametrize(
    ("light", "shade"), [((0, 0, -1), 255), ((0, 0, 1), 0), ((0, -1, 0), 127.5), ((0.6, 0, -0.8), 229.5)]
)
@pytest.mark.parametrize("angles_deg", [(0, 0, 0), (180, 0, 30)])
def test_shade_is_half_of_one_plus_the_cosine(light, shade, angles_deg):
    view = replace(view_of(PLATE, 10, (700, 300), angles_deg=angles_deg), light_xyz=np.array(light, float))
    (sprite,) = render_sprites([view])
    assert np.median(sprite.shade[sprite.part_ids > 0]) == pytest.approx(shade, abs=0.51)


@pytest.mark.parametrize(("disc_xs", "opacity"), [([-0.2], 0.25), ([-0.2, -0.3], 1 - 0.75**2), ([0.2], 0)])
def test_discs_veil_what_is_behind_them_and_change_no_id(disc_xs, opacity):
    frame = built_from(box((0, 0, 0), (0.01, 1, 1)), rotors=[disc((x, 0, 0), 0.8, FORWARD) for x in disc_xs])
    (sprite,) = render_sprites([view_of(frame, 10, (0, 0))])
    assert (sprite.part_ids[:40, :40] == 1).all()
    assert (sprite.rotor[12:28, 12:28] == round(255 * opacity)).all()


def test_every_sprite_matches_its_projected_mesh():
    views = [*random_views(400), view_of(airframe("inspire"), 300, (0, 0), angles_deg=(30, 20, 0), focal_px=30_000)]
    misses = []
    for view, sprite in zip(views, render_sprites(views), strict=True):
        points = projected(view)
        low, high, size_px = points.min(axis=0), points.max(axis=0), np.ptp(points, axis=0).max()
        # Weak perspective ignores the target's own depth, which costs its size squared over the focal length.
        slack_px = 0.01 + size_px**2 / view.focal_px
        corner = np.add(sprite.origin_xy, np.divide(sprite.part_ids.shape[::-1], sprite.supersample))
        gaps = np.concatenate([low - sprite.origin_xy, corner - high])
        assert ((gaps > -slack_px) & (gaps < 1 + slack_px)).all()
        if size_px > 2.5:
            seen = box_of(sprite, sprite.part_ids | sprite.rotor)
            inset = np.concatenate([seen[:2] - low, high - seen[2:]])
            assert inset.min() > -0.5 / sprite.supersample - slack_px
            misses.append(inset.max() / size_px)
    # Tips, and discs seen on edge, can pass between the samples.
    assert np.median(misses) < 0.03
    assert max(misses) < 0.35


def test_a_solid_fills_its_projected_box_in_every_atlas(monkeypatch):
    monkeypatch.setattr(sprites, "ATLAS_SIDE", 256)
    cube = built_from(box((0, 0, 0), (1, 1, 1)))
    rng = np.random.default_rng(1)
    views = [
        view_of(cube, rng.uniform(0.5, 12), rng.uniform(-1500, 1500, 2), angles_deg=rng.uniform(-180, 180, 3))
        for _ in range(200)
    ]
    for view, sprite in zip(views, render_sprites(views), strict=True):
        exact = np.concatenate([projected(view).min(axis=0), projected(view).max(axis=0)])
        assert box_of(sprite, sprite.part_ids) == pytest.approx(exact, abs=2 / sprite.supersample)


@pytest.mark.parametrize("name", AIRFRAME_NAMES["drone"][:-1])
def test_half_a_pixel_of_drone_still_has_coverage(name):
    (sprite,) = render_sprites([view_of(airframe(name), 0.5, (3.4, 9.7), angles_deg=(20, 15, 0))])
    assert 0 < (sprite.part_ids > 0).sum() / sprite.supersample**2 < 0.25


def test_a_view_is_the_same_alone_and_among_others():
    views = random_views(200)
    together = render_sprites(views)
    changed = total = 0
    for view, among in list(zip(views, together, strict=True))[::7]:
        (alone,) = render_sprites([view])
        assert (alone.origin_xy, alone.supersample) == (among.origin_xy, among.supersample)
        changed += (abs(layers(alone) - layers(among)) > [[[0]], [[1]], [[0]]]).any(axis=0).sum()
        total += (alone.part_ids > 0).sum()
    assert changed <= total / 1000


def test_fresh_processes_agree_at_any_thread_count_and_leave_no_trace(tmp_path):
    code = (
        "import hashlib; from tests.render.test_sprites import *;"
        "print(hashlib.sha256(b''.join(layers(s).tobytes() for s in render_sprites(random_views(60)))).hexdigest())"
    )
    places = dict.fromkeys(["HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"], str(tmp_path))
    one = python(code, OMP_NUM_THREADS="1", **places)
    three = python(code, OMP_NUM_THREADS="3", OCIO="ocio://default", **places)
    assert (one.returncode, one.stderr, len(one.stdout.strip())) == (0, "", 64)
    assert three.stdout == one.stdout
    assert not list(tmp_path.iterdir())


def growth_of_repeated_renders_mb(calls, size_px):
    views = [view_of(PLATE, size_px, (0, 0))]
    render_sprites(views)
    blocks = session.data_blocks()
    resident_mb = []
    with session.scratch():
        for call in range(calls):
            render_sprites(views)
            if call < 24:
                # Blender files pictures under their scene's address; a new scene in a freed one's place hides a leak.
                session.bpy.data.scenes.new("spacer")
            resident_mb.append(psutil.Process().memory_info().rss / 2**20)
        assert {block.name.partition(".")[0] for block in session.data_blocks() - blocks} == {"spacer"}
    return resident_mb[-1] - resident_mb[calls // 6]


@pytest.mark.parametrize(("calls", "size_px", "growth_mb"), [(300, 2, 5), (24, 500, 30)])
def test_repeated_renders_keep_memory_and_data_blocks_flat(calls, size_px, growth_mb):
    # In this process, what earlier tests have left would move the figure.
    result = python(
        f"from tests.render.test_sprites import *; print(growth_of_repeated_renders_mb({calls}, {size_px}))"
    )
    assert result.returncode == 0, result.stderr
    assert float(result.stdout) < growth_mb


def test_a_target_too_large_to_hold_is_refused():
    with pytest.raises(InputError, match=r"airliner at .* px wide.*raise the range"):
        render_sprites([view_of(airframe("airliner"), 9000, (0, 0))])


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("ImportError('libXi.so.6: cannot open shared object file')", "apt-get install libgl1 "),
        ("ModuleNotFoundError('bpy')", "'render' extra"),
    ],
)
def test_a_blender_that_cannot_start_says_what_to_install(tmp_path, fault, advice):
    (tmp_path / "bpy.py").write_text(f"raise {fault}")
    last_line = python("import pitviper_render.blender.sprites", PYTHONPATH=str(tmp_path)).stderr.splitlines()[-1]
    assert last_line.startswith("pitviper.errors.")
    assert advice in last_line


def test_a_full_disk_gives_one_line():
    code = (
        "import resource; from tests.render.test_sprites import *;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); render_sprites(random_views(4))"
    )
    last_line = python(code).stderr.splitlines()[-1]
    assert last_line.startswith("pitviper.errors.PitviperError: Blender could not render")
