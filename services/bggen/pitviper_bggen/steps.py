"""The steps that this service's worker runs."""

from typing import Any

from pitviper.data import Sample
from pitviper.data.stored import dataset_fields, shard_name, shard_writer
from pitviper.jobs import Step, Task
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.steps.backgrounds import BACKGROUNDS_PER_SHARD
from pitviper_bggen.procedural import make_background


def _procedural(task: Task[BackgroundsSpec]) -> dict[str, Any]:
    spec = task.spec
    with task.writer(shard_name(task.shard)) as file, shard_writer(file) as shard:
        for index in range(spec.count)[task.shard * BACKGROUNDS_PER_SHARD :][:BACKGROUNDS_PER_SHARD]:
            made = make_background(spec.seed, index, spec.width, spec.height)
            shard.add(
                index, Sample(f"{index:06d}", (spec.width, spec.height), meta=made.meta), made.pixels, made.layers
            )
            task.advance(1)
    return shard.summary


STEPS = (Step(BackgroundsSpec, _procedural, lambda task, summaries: dataset_fields(summaries, labelled=False)),)
