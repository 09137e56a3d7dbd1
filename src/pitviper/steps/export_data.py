"""Writing a dataset as COCO or YOLO, for other tools."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from pitviper.arrays import Pixels
from pitviper.boxes import centres_xy, sizes_wh, xyxy_to_xywh
from pitviper.data.classes import box_counts
from pitviper.data.copying import Subset
from pitviper.data.dataset import DRONE, Dataset, Sample
from pitviper.data.layouts.coco import EARLIER_FRAMES, IGNORED
from pitviper.data.review import LABELLED_BY, MODEL, model_labelled
from pitviper.data.stored import encode_png
from pitviper.data.tree import IMAGE_SUFFIXES, folded, suffix_of, without_suffix
from pitviper.jobs import InProcessLauncher, Input, Job, ShardContext, Step, submit
from pitviper.jobs.shard import Summary
from pitviper.progress import Progress
from pitviper.specs.data import DatasetExportSpec

_FRAMES_PER_SHARD = 500
#: Leaves room for a suffix within the 255 bytes that file systems allow.
_LONGEST_STEM_BYTES = 200


def export_dataset(
    dataset: Dataset,
    spec: DatasetExportSpec,
    output: Path,
    progress: Progress | None = None,
    overwrite: bool = False,
    about: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Write `images/` as grey PNG, and the labels. `about` adds to a COCO file's top level. Returns the manifest."""
    subset = Subset(dataset, range(len(dataset)))
    samples, counts = subset.samples, box_counts(dataset.samples)
    stems = _file_stems(samples)
    classes = [DRONE, *(name for name in counts if name != DRONE)] if DRONE in counts or not counts else list(counts)

    def as_png(pixels: Pixels, index: int) -> bytes:
        return encode_png(dataset.conditioned(pixels, index) if spec.tone_map and pixels.itemsize > 1 else pixels)

    def work(context: ShardContext[DatasetExportSpec]) -> Summary:
        for index in range(len(samples))[context.shard * _FRAMES_PER_SHARD :][:_FRAMES_PER_SHARD]:
            for number, moment in enumerate(subset.past(index) if spec.format == "coco" else ()):
                context.write_bytes(_earlier_file(stems[index], number), as_png(moment.pixels(), index))
            context.write_bytes(f"images/{stems[index]}.png", as_png(dataset.pixels(index), index))
            # An empty label file would say that the frame has no target.
            if spec.format == "yolo" and dataset.labelled:
                context.write_bytes(f"labels/{stems[index]}.txt", _yolo_lines(samples[index], classes).encode())
            context.advance(1)
        return {}

    def finish(context: ShardContext[DatasetExportSpec], summaries: list[Summary]) -> Summary:
        if spec.format == "coco":
            # Else its images would read back as frames without a target.
            info = {} if dataset.labelled else {"labelled": False}
            document = {"info": info, **(about or {}), **_coco(subset, stems, classes)}
            context.write_bytes("annotations.json", json.dumps(document, allow_nan=False).encode())
        else:
            context.write_bytes("data.yaml", _yolo_settings(classes, bool(model_labelled(samples))).encode())
        return {"images": len(samples), "empty_images": sum(not sample.labels for sample in samples), "boxes": counts}

    shards = max(1, math.ceil(len(samples) / _FRAMES_PER_SHARD))
    job = Job(spec, output, (Input.of_dataset("dataset", dataset),), shards, units=len(samples))
    launcher = InProcessLauncher(Step(DatasetExportSpec, work, finish))
    return submit(job, launcher, progress, overwrite=overwrite, title=f"export {output.name}")


def frame_stem(name: str) -> str:
    """A frame's name as a file's, without a suffix. Frame 40 of pier.mp4 is pier_f000040, which reads back as such."""
    if video_frame := re.fullmatch(r"(.+)#([0-9]+)", name):
        return f"{without_suffix(video_frame[1])}_f{video_frame[2]:0>6}"
    return without_suffix(name) if suffix_of(name) in IMAGE_SUFFIXES else name


def _file_stems(samples: Sequence[Sample]) -> list[str]:
    """Names that are safe and distinct on any file system, and from which the sequence can still be read."""
    stems, taken = [], set()
    for index, sample in enumerate(samples):
        safe = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", frame_stem(sample.name)).encode(errors="replace")
        stem = safe[-_LONGEST_STEM_BYTES:].decode(errors="ignore").strip(". ") or "frame"
        # A label file called classes.txt would pass for the list of classes.
        while folded(stem) in taken or folded(stem) in ("classes", "labels"):
            stem = f"{stem}~{index}"
        taken.add(folded(stem))
        stems.append(stem)
    return stems


def _earlier_file(stem: str, number: int) -> str:
    return f"earlier/{stem}~{number}.png"


def _coco(subset: Subset, stems: list[str], classes: list[str]) -> dict[str, Any]:
    only_ignored = {label for sample in subset.samples for label in sample.ignored.labels}.difference(classes)
    class_ids = {name: number for number, name in enumerate([*classes, *sorted(only_ignored)], 1)}
    images = []
    annotations: list[dict[str, Any]] = []
    for place, stem in enumerate(stems):
        image_id, (sample, is_ignored) = place + 1, subset.samples[place].with_ignored()
        earlier = [
            {"file_name": _earlier_file(stem, number), "time_s": moment.time_s}
            for number, moment in enumerate(subset.past(place))
        ]
        known = {"sequence": sample.sequence, "frame": sample.frame, "session": sample.site, "time_s": sample.time_s}
        image = {"id": image_id, "file_name": f"{stem}.png", "width": sample.size_wh[0], "height": sample.size_wh[1]}
        image |= {key: value for key, value in known.items() if value is not None}
        image |= {EARLIER_FRAMES: earlier} if earlier else {}
        images.append(image | {key: value for key, value in sample.meta.items() if key not in image})
        for index, box in enumerate(xyxy_to_xywh(sample.boxes_xyxy).round(6).tolist()):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": class_ids[sample.labels[index]],
                    "bbox": box,
                    "area": round(box[2] * box[3], 6),
                    # Other tools then count it neither as a miss nor as a false alarm.
                    "iscrowd": int(is_ignored[index]),
                    **({IGNORED: True} if is_ignored[index] else {}),
                    **({"track_id": sample.track_ids[index]} if sample.track_ids else {}),
                }
            )
    categories = [{"id": number, "name": name} for name, number in class_ids.items()]
    return {"images": images, "annotations": annotations, "categories": categories}


def _yolo_lines(sample: Sample, classes: list[str]) -> str:
    centres, sizes = centres_xy(sample.boxes_xyxy) / sample.size_wh, sizes_wh(sample.boxes_xyxy) / sample.size_wh
    return "".join(
        f"{classes.index(label)} {x:.10f} {y:.10f} {w:.10f} {h:.10f}\n"
        for label, (x, y), (w, h) in zip(sample.labels, centres, sizes, strict=True)
    )


def _yolo_settings(classes: list[str], is_model_labelled: bool) -> str:
    settings = {"train": "images", "nc": len(classes), "names": classes}
    if is_model_labelled:
        settings[LABELLED_BY] = MODEL
    remark = "# Trainers also need `val: FOLDER`, with other recordings. `pitviper data split` sets some aside.\n"
    return remark + yaml.safe_dump(settings, sort_keys=False)
