"""The steps that this service's worker runs."""

from typing import Any

from pitviper.jobs import ShardContext, Step
from pitviper.jobs.shard import Summary
from pitviper.specs import backgrounds as specs
from pitviper_bggen.flux.step import finish_flux, flux_shard
from pitviper_bggen.photos.step import photo_shard
from pitviper_bggen.procedural.step import procedural_shard
from pitviper_bggen.shards import finish_backgrounds
from pitviper_bggen.site import finish_site, screen_shard


def _fetch_photos(context: ShardContext[specs.PhotosSpec]) -> Summary:
    # Imported only now, since its HTTP client would add a fifth to the start of every other step.
    from pitviper_bggen.stock.step import fetch_photos

    return fetch_photos(context)


STEPS: tuple[Step[Any], ...] = (
    Step(specs.BackgroundsSpec, procedural_shard, finish_backgrounds),
    Step(specs.SiteBackgroundsSpec, screen_shard, finish_site),
    Step(specs.PhotoBackgroundsSpec, photo_shard, finish_backgrounds),
    Step(specs.FluxBackgroundsSpec, flux_shard, finish_flux),
    Step(specs.PhotosSpec, _fetch_photos),
)
