"""The jobs that make backgrounds."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pitviper.data import Dataset
from pitviper.data.notes import listed
from pitviper.data.review import model_labelled
from pitviper.data.tree import Tree
from pitviper.errors import InputError
from pitviper.imaging.photos import CREDITS_FILE, Originals
from pitviper.jobs import Input, Job
from pitviper.model import SHIPPED_MODEL
from pitviper.model.hub import model_digest
from pitviper.progress import Progress, Silent
from pitviper.specs.backgrounds import (
    MAX_PHOTOS,
    BackgroundsSpec,
    FluxBackgroundsSpec,
    PhotoBackgroundsSpec,
    PhotosSpec,
    SiteBackgroundsSpec,
)
from pitviper.steps.base import Kind, Role
from pitviper.store.manifest import digest_of, file_digest, is_output, read_manifest

CountedT = TypeVar("CountedT", BackgroundsSpec, FluxBackgroundsSpec, PhotoBackgroundsSpec)
ItemT = TypeVar("ItemT")

BACKGROUNDS_PER_SHARD = 50
#: Enough to give the whole count where something flies in three frames of four.
_CANDIDATES_PER_BACKGROUND = 4
_SCREENED_PER_SHARD = 200
_MAX_PHOTO_BYTES = 500_000_000
#: Formats that cameras write and Pillow does not read.
_UNREAD_SUFFIXES = (".heic", ".heif", ".avif", ".dng", ".cr2", ".cr3", ".nef", ".arw")


def backgrounds_job(spec: BackgroundsSpec, output: Path) -> Job[BackgroundsSpec]:
    return _job(spec, output, [])


def site_backgrounds_job(spec: SiteBackgroundsSpec, frames: Dataset, output: Path) -> Job[SiteBackgroundsSpec]:
    empty = sum(not sample.labels for sample in frames.samples)
    if not empty:
        raise InputError(f"{frames.location}: every frame has a box; give frames or video in which nothing flies")
    spec = spec.with_flags(count=min(spec.count, empty))
    inputs, candidates = [Input.of_dataset("frames", frames)], site_candidates(spec, frames)
    if any(needs_screening(frames, index) for index in candidates):
        inputs += [Input.of_model("detector", SHIPPED_MODEL), Input.of_card(SHIPPED_MODEL)]
    return Job(
        spec, output, tuple(inputs), shards=math.ceil(len(candidates) / _SCREENED_PER_SHARD), units=len(candidates)
    )


def site_candidates(spec: SiteBackgroundsSpec, frames: Dataset) -> list[int]:
    """The frames without a box that the backgrounds are chosen from, in order."""
    without_box = [index for index, sample in enumerate(frames.samples) if not sample.labels]
    return spread(without_box, max(_CANDIDATES_PER_BACKGROUND * spec.count, _SCREENED_PER_SHARD))


def needs_screening(frames: Dataset, index: int) -> bool:
    """Whether nobody, or only a model, has said that this frame is empty."""
    if frames.options.unlabelled == "empty" and not frames.labelled:
        return False
    return not frames.labelled or bool(model_labelled([frames.samples[index]]))


def spread(items: Sequence[ItemT], count: int) -> list[ItemT]:
    """Up to `count` of the items, at even steps."""
    count = min(count, len(items))
    return [items[step * len(items) // count] for step in range(count)]


def photo_backgrounds_job(
    spec: PhotoBackgroundsSpec, photos: Path, output: Path, progress: Progress | None = None
) -> Job[PhotoBackgroundsSpec]:
    return _job(spec, output, _photo_inputs(photos, output, progress or Silent()))


def flux_backgrounds_job(
    spec: FluxBackgroundsSpec, photos: Path, output: Path, progress: Progress | None = None, **models: Path
) -> Job[FluxBackgroundsSpec]:
    """A model's folder becomes an input, so that its content and not its path identifies the job.

    `models` may give the folders of the `captioner` and the `generator`, in place of the spec's.
    """
    inputs = _photo_inputs(photos, output, progress or Silent())
    for role, name in (("captioner", spec.captioner), ("generator", spec.generator)):
        folder = models.get(role) or Path(name)
        if role in models or folder.is_dir():
            inputs.append(Input(role=role, path=folder.absolute(), digest=model_digest(folder)))
            spec = spec.changed("options", {role: "a folder"})
    return _job(spec, output, inputs)


def photos_job(spec: PhotosSpec, output: Path) -> Job[PhotosSpec]:
    """One shard, since a provider's rate limit is for the key and not for the worker."""
    return Job(spec, output, units=spec.count)


def _shards(spec: Any, frames: int = 0) -> int:
    return math.ceil(spec.count / BACKGROUNDS_PER_SHARD)


def _job(spec: CountedT, output: Path, inputs: list[Input]) -> Job[CountedT]:
    return Job(spec, output, tuple(inputs), shards=_shards(spec), units=spec.count)


def photo_tree(folder: Path, progress: Progress) -> Tree:
    """A folder of photos, checked as far as its names tell. Those that cannot be read are reported."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder; give a folder of photos as --photos")
    if is_output(folder) and not (folder / PhotosSpec.manifest).exists():
        read_manifest(folder, PhotosSpec.kind)  # Says that it is unfinished. A finished one may have been weeded.
    tree = Tree(folder)
    if unread := tree.having(*_UNREAD_SUFFIXES):
        progress.say(
            f"{folder}: left out, as HEIC, AVIF and raw files are not read: {len(unread)} ({listed(unread, 3)})"
        )
    if not 0 < len(tree.images) <= MAX_PHOTOS:
        raise InputError(
            f"{folder}: holds {len(tree.images):,} JPEG, PNG, WebP, TIFF or BMP photos; give 1 to {MAX_PHOTOS:,}"
        )
    return tree


def _photo_inputs(folder: Path, output: Path, progress: Progress) -> list[Input]:
    """An input for each photo, as "photo" or "near-duplicate". Each is decoded, so a broken one is refused now."""
    if output.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{output}: lies in the folder of photos; choose an --out beside it")
    tree = photo_tree(folder, progress)
    originals, inputs = Originals(len(tree.images)), []
    with progress.bar("checking photos", len(tree.images)) as advance:
        # Of several copies, the largest file is the one that is kept.
        for name in sorted(tree.images, key=lambda name: -tree.size(name)):
            is_new = originals.admit(tree.read(name, _MAX_PHOTO_BYTES), tree.where(name))
            path, role = (folder / name).absolute(), "photo" if is_new else "near-duplicate"
            inputs.append(Input(role=role, path=path, digest=digest_of([name, file_digest(path)])))
            advance(1)
    credits = folder / CREDITS_FILE
    digest = file_digest(credits) if credits.is_file() else ""
    return [*inputs, Input(role="photo folder", path=folder.absolute(), digest=digest)]


_PRETRAINED = Role("folder", required=False)
KINDS = (
    Kind(BackgroundsSpec, backgrounds_job, workers=_shards),
    Kind(SiteBackgroundsSpec, site_backgrounds_job, {"frames": Role("dataset")}, workers=_shards),
    Kind(PhotoBackgroundsSpec, photo_backgrounds_job, {"photos": Role("photos")}, takes_progress=True, workers=_shards),
    Kind(
        FluxBackgroundsSpec,
        flux_backgrounds_job,
        {"photos": Role("photos"), "captioner": _PRETRAINED, "generator": _PRETRAINED},
        takes_progress=True,
        workers=_shards,
        pod=lambda spec: "flux",
    ),
    Kind(PhotosSpec, photos_job, pod=lambda spec: "photos"),
)
