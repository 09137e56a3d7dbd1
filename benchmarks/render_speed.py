"""`pitviper render` against whole-frame Cycles in CPU time a frame and, with --memory, its memory on a long job."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import Cost, pitviper, verdict

SIDE_PX = 512
WORLD_WH = (3072, 1536)
SAMPLES = 16


def render_cost(count: int) -> Cost:
    """The whole command: start-up, backgrounds, Blender, the camera model, encoding and writing."""
    with tempfile.TemporaryDirectory() as folder:
        return pitviper("render", "--count", count, "--size", f"{SIDE_PX}x{SIDE_PX}", "--out", Path(folder) / "frames")


def cycles_cpu_s(frames: int) -> float:
    """CPU time a frame for one small mesh before a world texture, with 16 samples, no denoiser and persistent data.

    The other settings are Blender's own. The first frame, which loads the scene, is not counted, and none is saved.
    """
    # Imported only now, since the peak memory of a command counts that of the process that starts it.
    from pitviper_render.blender.session import Shader, add_mesh, bpy, quiet
    from pitviper_render.targets.catalogue import airframe

    scene = bpy.data.scenes.new("reference")
    scene.render.engine = "CYCLES"
    scene.render.resolution_x = scene.render.resolution_y = SIDE_PX
    scene.render.use_persistent_data = True
    # One thread is the cheapest in CPU time.
    scene.render.threads_mode, scene.render.threads = "FIXED", 1
    scene.cycles.samples, scene.cycles.use_denoising = SAMPLES, False

    rng = np.random.default_rng(0)
    texture = bpy.data.images.new("background", *WORLD_WH)
    texture.pixels.foreach_set(rng.random(WORLD_WH[0] * WORLD_WH[1], np.float32).repeat(4))
    scene.world = bpy.data.worlds.new("reference")
    tree = scene.world.node_tree
    environment = tree.nodes.new("ShaderNodeTexEnvironment")
    environment.image = texture
    tree.links.new(environment.outputs["Color"], tree.nodes["Background"].inputs["Color"])

    mesh = airframe("phantom").meshes[0]
    block = add_mesh(mesh.vertices_m, mesh.triangles[mesh.part_ids > 0], Shader().glow((1, 1, 1, 1)))
    drone = bpy.data.objects.new("drone", block)
    scene.camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
    scene.collection.objects.link(drone)
    scene.collection.objects.link(scene.camera)

    costs_s = []
    for _ in range(1 + frames):
        started_s, started_wall_s = time.process_time(), time.monotonic()
        drone.location, drone.rotation_euler = (*rng.uniform(-4, 4, 2), -15), rng.uniform(-np.pi, np.pi, 3)
        scene.camera.rotation_euler.z = rng.uniform(-np.pi, np.pi)
        with quiet():
            bpy.ops.render.render(scene=scene.name)
        # While that thread renders, another spins on any free core, which would double Cycles' cost.
        costs_s.append(min(time.process_time() - started_s, time.monotonic() - started_wall_s))
    return float(np.mean(costs_s[1:]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="frames for pitviper render")
    parser.add_argument("--cycles-frames", type=int, default=10, help="frames for whole-frame Cycles")
    parser.add_argument("--memory", action="store_true", help="also render ten times as many, and compare peak memory")
    options = parser.parse_args()

    met = []
    short = render_cost(options.count)
    ours_s = short.cpu_s / options.count
    print(f"pitviper render, {options.count} frames: {1000 * ours_s:.1f} ms of CPU a frame, {short.peak_mb:.0f} MB")
    if options.memory:
        long = render_cost(10 * options.count)
        print(f"pitviper render, {10 * options.count} frames: {long.peak_mb:.0f} MB")
        met.append(verdict("peak memory, long job over short", long.peak_mb / short.peak_mb, at_most=1.1))
    cycles_s = cycles_cpu_s(options.cycles_frames)
    print(f"whole-frame Cycles, {options.cycles_frames} frames: {1000 * cycles_s:.0f} ms of CPU a frame")
    met.append(verdict("times faster than whole-frame Cycles", cycles_s / ours_s, at_least=50))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
