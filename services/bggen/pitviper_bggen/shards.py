"""What every source of backgrounds does with its shard."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pitviper.arrays import Pixels
from pitviper.data import Sample
from pitviper.data.stored import dataset_fields, shard_name, shard_writer
from pitviper.jobs import ShardContext
from pitviper.jobs.shard import Summary
from pitviper.steps.backgrounds import BACKGROUNDS_PER_SHARD


@dataclass(frozen=True)
class Background:
    #: uint16 hundredths of a kelvin if it is procedural, and otherwise uint8 grey.
    pixels: Pixels
    meta: dict[str, Any]
    layers: dict[str, Pixels] = field(default_factory=dict)


class LeftOut(defaultdict[str, list[str]]):
    """For each reason, the names of what was left out for it. Shards may name the same thing; it counts once."""

    def __init__(self, names: Mapping[str, list[str]] | None = None) -> None:
        super().__init__(list, names or {})

    def fields(self) -> Summary:
        by_reason = {}
        for reason, names in sorted(self.items()):
            if distinct := sorted(set(names)):
                by_reason[reason] = {"count": len(distinct), "examples": distinct[:5]}
        return {"left_out": by_reason}


def indices_of(context: ShardContext[Any]) -> range:
    first = context.shard * BACKGROUNDS_PER_SHARD
    return range(first, min(first + BACKGROUNDS_PER_SHARD, context.spec.count))


def write_shard(
    context: ShardContext[Any], backgrounds: Iterable[Background], left_out: LeftOut | None = None
) -> Summary:
    """`backgrounds` may end early, and may add to `left_out` as it goes."""
    with context.writer(shard_name(context.shard)) as file, shard_writer(file) as shard:
        for index, made in zip(indices_of(context), backgrounds, strict=False):
            height, width = made.pixels.shape
            shard.add(index, Sample(f"{index:06d}", (width, height), meta=made.meta), made.pixels, made.layers)
            context.advance(1)
    return {**shard.summary, "left_out": left_out or {}}


def finish_backgrounds(context: ShardContext[Any], summaries: list[Summary]) -> Summary:
    left_out = LeftOut()
    for summary in summaries:
        for reason, names in summary["left_out"].items():
            left_out[reason] += names
    return {**dataset_fields(summaries, labelled=False), **left_out.fields()}
