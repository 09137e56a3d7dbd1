"""One shard of procedural backgrounds.

In a set of procedural backgrounds, `KEY.png` is the apparent temperature, as uint16 in hundredths of a kelvin.
`KEY.range.png` is 50 log10(metres) of the nearest thing, or 255 for sky. `KEY.sky.png` is the sky alone, at half size.
`KEY.cover.png` is 0 for sky, 1 for open ground, 2 for foliage, 3 for water and 4 for anything else. `meta` has
`source`, `air_k`, `focal_px`, `horizon_y`, `roads` and `features`. The manifest of any set of backgrounds counts what
was dropped, by reason, under `left_out`.
"""

from pitviper.jobs import ShardContext
from pitviper.jobs.shard import Summary
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper_bggen.procedural.scene import make_background
from pitviper_bggen.shards import indices_of, write_shard


def procedural_shard(context: ShardContext[BackgroundsSpec]) -> Summary:
    spec = context.spec
    backgrounds = (make_background(spec.seed, index, spec.width, spec.height) for index in indices_of(context))
    return write_shard(context, backgrounds)
