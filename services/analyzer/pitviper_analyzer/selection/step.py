"""The select step: the shards describe frames, and the last one clusters them and writes out the chosen.

`select` writes the chosen frames as a stored dataset, whose `selection.frames` gives each one's index and name in the
source. It also writes them to `images/`, as 8-bit white-hot PNG files, and a model's suggestions to `prelabels/`.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pitviper.arrays import Floats
from pitviper.data import Dataset
from pitviper.data.copying import Subset
from pitviper.data.stored import dataset_fields, encode_png, shard_name, shard_writer
from pitviper.jobs import ShardContext, Step
from pitviper.jobs.shard import Summary
from pitviper.runtime import Detector
from pitviper.specs.analyze import SelectSpec
from pitviper.steps.export_data import frame_stem
from pitviper.steps.select import pool_of
from pitviper_analyzer.embedding.embedder import Embedder
from pitviper_analyzer.embedding.views import square_view
from pitviper_analyzer.metrics.measuring import shard_slice
from pitviper_analyzer.selection.clustering import representatives
from pitviper_analyzer.selection.descriptor import balance, describe
from pitviper_analyzer.selection.prelabels import Prelabelled, prelabel_files


def describe_shard(context: ShardContext[SelectSpec]) -> Summary:
    # A damaged model is better refused now than after the slow part.
    _detector(context)
    dataset = context.job.input("dataset").dataset()
    indices = shard_slice(pool_of(context.spec, dataset), context)
    features = _features(context, dataset, indices)
    with context.scratch.writer(f"{context.shard}.npy") as file:
        np.save(file, features)
    return {"names": [dataset.samples[index].name for index in indices]}


def finish(context: ShardContext[SelectSpec], summaries: list[Summary]) -> Summary:
    spec = context.spec
    dataset = context.job.input("dataset").dataset()
    features = np.concatenate([np.load(context.scratch.path(f"{shard}.npy")) for shard in range(context.job.shards)])
    # A live alarm store gains and loses frames between one opening and the next, so rows go by name.
    index_of = {sample.name: index for index, sample in enumerate(dataset.samples)}
    described = [name for summary in summaries for name in summary["names"]]
    rows = {index_of[name]: row for row, name in enumerate(described) if name in index_of}
    pool, features = list(rows), features[list(rows.values())]
    if spec.method == "descriptor":
        features = balance(features)
    chosen = [pool[row] for row in representatives(features, spec.count, spec.seed)]
    names = [dataset.samples[index].name for index in chosen]
    files = file_names(names)

    detector = _detector(context)
    prelabelled, subset = [], Subset(dataset, chosen)
    with context.writer(shard_name(0)) as archive, shard_writer(archive) as shard:
        for number, (index, file) in enumerate(zip(chosen, files, strict=True)):
            subset.store(number, shard)
            sample, pixels = dataset.samples[index], dataset.pixels(index)
            context.write_bytes(f"images/{file}", encode_png(dataset.frame(index)))
            if detector:
                prelabelled.append(Prelabelled(file, sample.size_wh, detector.detect(pixels, spec.min_score)))
    selection = {
        "method": spec.method,
        "embedder": spec.embedder,
        "frame_px": spec.frame_px,
        "candidates": len(set(spec.candidates)) or len(dataset),
        "looked_at": len(pool),
        "prelabels": _write_prelabels(context, detector, prelabelled) if detector else None,
        "frames": [
            {"index": index, "name": name, "image": f"images/{file}"}
            for index, name, file in zip(chosen, names, files, strict=True)
        ],
    }
    return {**dataset_fields([shard.summary], dataset.labelled), "white_hot": dataset.white_hot, "selection": selection}


def file_names(frame_names: Sequence[str]) -> list[str]:
    """Names for PNG files that recall the frames', differ on any file system, and are safe in an address."""
    taken: Counter[str] = Counter()
    files = []
    for name in frame_names:
        stem = re.sub(r"[^A-Za-z0-9_-]+", "_", frame_stem(name))[-100:].strip("_-") or "frame"
        taken[stem.lower()] += 1
        # No stem holds a tilde, so a numbered name cannot clash with another.
        files.append(f"{stem}.png" if taken[stem.lower()] == 1 else f"{stem}~{taken[stem.lower()]}.png")
    return files


def _features(context: ShardContext[SelectSpec], dataset: Dataset, indices: Sequence[int]) -> Floats:
    if (side_px := context.spec.frame_px) is not None:
        with Embedder.of_shard(context) as embedder:
            return embedder.embed(
                (square_view(dataset.frame(index), side_px) for index in indices), side_px, context.advance
            )
    rows = []
    for index in indices:
        rows.append(describe(dataset.frame(index), dataset.samples[index]))
        context.advance(1)
    return np.stack(rows)


def _detector(context: ShardContext[SelectSpec]) -> Detector | None:
    # One thread gives the same boxes on any number of cores, and there are only the chosen frames to do.
    return next((Detector(source.path, threads=1) for source in context.job.all_inputs("model")), None)


def _write_prelabels(context: ShardContext[SelectSpec], detector: Detector, frames: Sequence[Prelabelled]) -> Summary:
    card = detector.card
    model_name = f"{card.family}-{context.job.input('model').digest[:12]}"
    for name, content in prelabel_files(frames, card.classes, model_name).items():
        context.write_bytes(f"prelabels/{name}", content)
    return {
        "made_by_model": model_name,
        "min_score": card.threshold if context.spec.min_score is None else context.spec.min_score,
        "boxes": dict(Counter(label for frame in frames for label in frame.detections.labels)),
    }


SELECT = Step(SelectSpec, describe_shard, finish)
