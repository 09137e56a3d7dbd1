"""One shard of procedural backgrounds."""

from pitviper.jobs import ShardContext
from pitviper.jobs.shard import Summary
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper_bggen.procedural.scene import make_background
from pitviper_bggen.shards import indices_of, write_shard


def procedural_shard(context: ShardContext[BackgroundsSpec]) -> Summary:
    spec = context.spec
    backgrounds = (make_background(spec.seed, index, spec.width, spec.height) for index in indices_of(context))
    return write_shard(context, backgrounds)
