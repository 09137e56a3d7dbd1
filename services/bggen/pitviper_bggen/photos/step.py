"""One shard of backgrounds made from photos, with no model."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.jobs import ShardContext
from pitviper.jobs.shard import Summary
from pitviper.rng import rng_for
from pitviper.specs.backgrounds import PhotoBackgroundsSpec
from pitviper_bggen.photos.photo_set import PhotoSet
from pitviper_bggen.photos.thermalise import sky_share, thermal_look
from pitviper_bggen.shards import Background, indices_of, write_shard

#: About twice a large thermal frame; more would be lost when the renderer cuts one out.
_PHOTO_PX = 1536


def photo_shard(context: ShardContext[PhotoBackgroundsSpec]) -> Summary:
    photos, spec = PhotoSet(context), context.spec

    @lru_cache(maxsize=1)
    def with_sky(name: str) -> tuple[Array, Floats]:
        rgb = photos.rgb(name, _PHOTO_PX)
        return rgb, sky_share(rgb)

    def backgrounds() -> Iterator[Background]:
        for index in indices_of(context):
            # A photo's variants follow each other, so its sky is found once.
            name = photos.names[index * min(len(photos.names), spec.count) // spec.count]
            rgb, sky = with_sky(name)
            grey = thermal_look(rng_for(spec.seed, "photo background", index), rgb, sky)
            yield Background(grey, {"source": "photo", "sky_share": round(float(np.mean(sky)), 3), **photos.meta(name)})

    return write_shard(context, backgrounds(), photos.left_out)
