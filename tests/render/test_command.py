"""`pitviper render`, as users run it."""

import json

import cv2
import numpy as np
import pytest

from pitviper.data import open_dataset
from pitviper.specs.render import FRAMES_PER_SHARD
from pitviper_render.targets.shapes import box
from tests.render.blender_helpers import add, add_camera, saved_as


@pytest.fixture
def render(cli, backgrounds, tmp_path):
    def run(*flags, out="frames", count=6, given=backgrounds.location, **options):
        words = ("--count", count, "--size", "160x128", "--backgrounds", given, "--out", tmp_path / out)
        return cli("render", *words, *flags, **options)

    return run


def stored_bytes(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_one_worker_and_two_give_the_same_bytes(render, tmp_path):
    for workers in (1, 2):
        render("--workers", workers, "--recipe", "mixed", out=f"by-{workers}", count=FRAMES_PER_SHARD + 20)
    first = stored_bytes(tmp_path / "by-1")
    assert sum(path.suffix == ".tar" for path in first) == 2
    assert first == stored_bytes(tmp_path / "by-2")


def test_it_makes_its_own_backgrounds_and_replaces_nothing_unasked(cli, tmp_path):
    command = ("render", "--count", 5, "--size", "96x64", "--out", tmp_path, "--json")
    result = json.loads(cli(*command).stdout)
    frames = open_dataset(tmp_path)
    assert (result["images"], len(frames), frames.pixels(4).shape) == (5, 5, (64, 96))
    assert sum(result["boxes"].values()) == sum(len(sample.labels) for sample in frames.samples)
    before = stored_bytes(tmp_path)
    assert json.loads(cli(*command).stdout) == result
    assert "--overwrite" in cli(*command, "--seed", 1, code=2).stderr
    assert stored_bytes(tmp_path) == before
    cli(*command, "--seed", 1, "--overwrite")
    assert open_dataset(tmp_path).digest != frames.digest


def test_16_bit_sequences_keep_their_depth_and_tracks(render, tmp_path):
    render("--raw-counts", "--sequence-frames", 3)
    frames = open_dataset(tmp_path / "frames")
    assert frames.pixels(0).dtype == np.uint16
    assert 255 < frames.pixels(0).min() < frames.pixels(0).max() < 2**14
    assert [sample.frame for sample in frames.samples] == [0, 1, 2, 0, 1, 2]
    assert all(len(sample.track_ids) == len(sample.labels) for sample in frames.samples)


@pytest.mark.parametrize("recipe", ["radiometric", "paper"])
def test_frames_of_ones_own_site_stay_behind_the_targets(cli, render, tmp_path, recipe):
    rows = np.linspace(40, 120, 128)[:, None] + 25 * np.sin(np.arange(128) / 5)[:, None]
    site = (rows + np.random.default_rng(0).normal(0, 2, (128, 160))).astype(np.uint8)
    (tmp_path / "site").mkdir()
    cv2.imwrite(str(tmp_path / "site" / "empty.png"), site)
    cli("backgrounds", "--site", tmp_path / "site", "--out", tmp_path / "own")
    render("--recipe", recipe, given=tmp_path / "own")
    frames = open_dataset(tmp_path / "frames")
    assert any(sample.labels for sample in frames.samples)
    for index in range(len(frames)):
        assert np.corrcoef(np.median(frames.pixels(index), axis=1), rows[:, 0])[0, 1] > 0.85


def save_drone(path, width_m):
    with saved_as(path) as scene:
        add(scene, "Hull", box((0, 0, 0), (width_m, 0.4, 0.1)))
        add(scene, "Motor", box((0, 0, 0.1), (0.1, 0.1, 0.1)))


def test_ones_own_mesh_flies_with_its_temperatures(render, tmp_path):
    save_drone(tmp_path / "mine.gltf", 0.4)
    (tmp_path / "assets.yaml").write_text("assets: {mesh_share: 1, part_rise_k: {motor: [70, 80]}}")
    flags = ("--mesh", tmp_path / "mine.gltf", "--settings", tmp_path / "assets.yaml")
    render(*flags)
    samples = open_dataset(tmp_path / "frames").samples
    drones = [target for sample in samples for target in sample.meta["targets"] if target["label"] == "drone"]
    assert {target["airframe"] for target in drones} == {"mine"}
    assert np.median([target["rise_k"]["motor"] for target in drones]) == pytest.approx(75, abs=5)

    # Only the vertices change, which a .gltf file keeps in a file beside it.
    buffer = tmp_path / "mine.bin"
    buffer.write_bytes(buffer.read_bytes().replace(np.float32(0.05).tobytes(), np.float32(0.04).tobytes()))
    assert "--overwrite" in render(*flags, code=2).stderr


def test_ones_own_scene_is_rendered_whole(render, tmp_path):
    with saved_as(tmp_path / "site.blend") as scene:
        add(scene, "Lava", box((0, 0, -1), (8000, 8000, 2)))
        add_camera(scene, (0, 0, 2))
    (tmp_path / "assets.yaml").write_text(
        "assets: {surface_rise_k: {lava: [200, 200]}}\nprofile: {scene: {fog_share: 0}}"
    )
    render("--scene", tmp_path / "site.blend", "--settings", tmp_path / "assets.yaml", "--raw-counts", count=4)
    frames = open_dataset(tmp_path / "frames")
    sky, ground = np.transpose([np.median(frames.pixels(index), axis=1)[[0, -1]] for index in range(4)])
    assert (ground - sky).max() > 7000


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("camera: {blur_px: [3, 1]}", ["camera.blur_px"]),
        ("camera: {blurr_px: [1, 2]}", ["blurr_px"]),
        ("camera: {noise_mk: [.nan, 5]}", ["camera.noise_mk"]),
        ("targets: {drones: [0, 0]}", ["targets.drones", "all 0"]),
        ("format_version: 2", ["format_version"]),
        ("camera:\n  blur_px: [1, 2\n", ["line"]),
        ("- a list", []),
    ],
)
def test_a_broken_profile_gets_one_line(render, tmp_path, text, words):
    (tmp_path / "mine.yaml").write_text(text)
    (line,) = render("--profile", tmp_path / "mine.yaml", code=2).stderr.splitlines()
    assert all(word in line for word in ["mine.yaml", *words]), line
    assert not (tmp_path / "frames").exists()


def test_faults_that_only_the_worker_finds_are_named_and_block_nothing(render, tmp_path):
    (tmp_path / "mine.yaml").write_text("targets: {airframes: [phantum]}")
    assert "'phantum'; choose from" in render("--profile", tmp_path / "mine.yaml", code=2).stderr
    (tmp_path / "mine.glb").write_bytes(b"not a mesh")
    assert "mine.glb: Blender cannot read it" in render("--mesh", tmp_path / "mine.glb", code=2).stderr
    render()
    assert "not a set of backgrounds" in render(given=tmp_path / "frames", out="again", code=2).stderr
