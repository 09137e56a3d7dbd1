"""The render step: one shard of frames."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

from pitviper.data.stored import StoredDataset, dataset_fields, shard_name, shard_writer
from pitviper.jobs import Job, ShardContext, Step
from pitviper.specs.base import Range
from pitviper.specs.render import AssetSettings, RenderSpec
from pitviper_render.blender.assets import load_airframe
from pitviper_render.blender.whole_frame import BlendFile
from pitviper_render.renderer import Renderer
from pitviper_render.scene.sampling import UserMeshes


def render_shard(context: ShardContext[RenderSpec]) -> dict[str, Any]:
    spec, assets = context.spec, context.spec.assets
    backgrounds = _opened(*((given.path, given.digest) for given in context.job.all_inputs("backgrounds")))
    user_meshes = user_meshes_of(context.job, assets)
    first, unseen = context.shard * spec.scenes_per_shard, 0
    with ExitStack() as stack:
        blend_file = None
        for scene in context.job.all_inputs("scene"):
            blend_file = stack.enter_context(BlendFile.open(scene.path, _bounds(assets.surface_rise_k)))
        renderer = Renderer(spec, backgrounds, user_meshes, blend_file)
        shard = stack.enter_context(shard_writer(stack.enter_context(context.writer(shard_name(context.shard)))))
        for index, sample, pixels in renderer.frames(range(first, min(first + spec.scenes_per_shard, spec.scenes))):
            shard.add(index, sample, pixels)
            unseen += sum(not target["seen"] for target in sample.meta["targets"])
            context.advance(1)
    return {**shard.summary, "unseen_targets": unseen}


def describe_dataset(context: ShardContext[RenderSpec], summaries: list[dict[str, Any]]) -> dict[str, Any]:
    return {**dataset_fields(summaries), "unseen_targets": sum(summary["unseen_targets"] for summary in summaries)}


def user_meshes_of(job: Job[Any], assets: AssetSettings) -> UserMeshes:
    airframes = [
        load_airframe(mesh.path, span_m=assets.span_m, part_rise_k=_bounds(assets.part_rise_k))
        for mesh in job.all_inputs("mesh")
    ]
    return UserMeshes(airframes, assets.mesh_share)


@lru_cache(maxsize=1)
def _opened(*paths_and_digests: tuple[Path, str]) -> list[StoredDataset]:
    """Once for all the shards of a process, since to open a dataset reads every sample's record."""
    return [StoredDataset(path) for path, _ in paths_and_digests]


def _bounds(ranges: Mapping[str, Range]) -> dict[str, tuple[float, float]]:
    return {name: (bounds.low, bounds.high) for name, bounds in ranges.items()}


RENDER = Step(RenderSpec, render_shard, describe_dataset)
