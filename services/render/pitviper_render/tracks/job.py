"""The step that renders one shard of tracks."""

from collections import Counter
from typing import Any

from pitviper.data.stored import StoredDataset
from pitviper.jobs import ShardContext, Step
from pitviper.specs.render import TRACKS_PER_SHARD, RenderTracksSpec
from pitviper.tracklets import TRACK_CLASSES
from pitviper.tracklets.files import shard_name, tracks_to_bytes
from pitviper_render.job import user_meshes_of
from pitviper_render.tracks.renderer import TrackRenderer


def render_tracks_shard(context: ShardContext[RenderTracksSpec]) -> dict[str, Any]:
    backgrounds = [StoredDataset(given.path) for given in context.job.all_inputs("backgrounds")]
    renderer = TrackRenderer(context.spec, backgrounds, user_meshes_of(context.job, context.spec.assets))
    first, tracks = context.shard * TRACKS_PER_SHARD, []
    for index in range(first, min(first + TRACKS_PER_SHARD, context.spec.count)):
        tracks.append(renderer.track(index))
        context.advance(1)
    context.write_bytes(shard_name(context.shard), tracks_to_bytes(tracks))
    return Counter(track.labels[0] for track in tracks)


def describe_tracks(context: ShardContext[RenderTracksSpec], summaries: list[dict[str, Any]]) -> dict[str, Any]:
    classes = {label: sum(summary.get(label, 0) for summary in summaries) for label in TRACK_CLASSES}
    return {"tracks": sum(classes.values()), "classes": classes}


RENDER_TRACKS = Step(RenderTracksSpec, render_tracks_shard, describe_tracks)
