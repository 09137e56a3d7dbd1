"""One shard of FLUX backgrounds. Every caption and picture is kept as it is made, so a killed worker loses one."""

import shutil
from collections.abc import Callable, Iterator
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pitviper.arrays import Array
from pitviper.data.stored import encode_png
from pitviper.errors import PitviperError
from pitviper.jobs import ShardContext
from pitviper.jobs.shard import Summary
from pitviper.model.hub import cached_model
from pitviper.rng import rng_for
from pitviper.specs.backgrounds import FluxBackgroundsSpec
from pitviper.store.manifest import digest_of
from pitviper_bggen.flux.false_colour import read_false_colour
from pitviper_bggen.photos.photo_set import PhotoSet
from pitviper_bggen.photos.screening import fault_in_scene
from pitviper_bggen.shards import Background, finish_backgrounds, indices_of, write_shard

#: Florence-2 sees 768x768.
_CAPTION_PX = 1024
#: Black Forest Labs' limit for all FLUX.2 models. They advise half of it.
_LARGEST_PICTURE_PX = 2048 * 2048
_REJECTED_FOLDER, _REJECTED_WIDTH_PX = "rejected", 768


def flux_shard(context: ShardContext[FluxBackgroundsSpec]) -> Summary:
    from pitviper_bggen.flux import networks

    captioner, generator = _folder(context, "captioner"), _folder(context, "generator")
    networks.check_kinds(captioner, generator)
    if context.shard == 0:
        if networks.device(context.say) == "cpu":
            context.say("FLUX on a CPU is very slow")
        if context.spec.width * context.spec.height > _LARGEST_PICTURE_PX:
            context.say(
                "FLUX.2 is made for pictures of at most 2048x2048 pixels' area; if these look poor, lower --size"
            )
    photos = PhotoSet(context)
    # The two networks are never in memory together, and neither is loaded for work that is already done.
    captions = _captions(context, photos, cache(lambda: networks.Captioner(captioner)))
    networks.free_memory()
    painter = cache(lambda: networks.Painter(generator, context.spec))
    pictures = _pictures(context, photos, captions, lambda prompt, seed: painter().paint(prompt, seed))
    summary = write_shard(context, pictures, photos.left_out)
    # In colour they are several times the size of the shard.
    shutil.rmtree(context.scratch.path(f"pictures/{context.shard}"), ignore_errors=True)
    return summary


def finish_flux(context: ShardContext[FluxBackgroundsSpec], summaries: list[Summary]) -> Summary:
    fields = finish_backgrounds(context, summaries)
    if not fields["images"]:
        counts = ", ".join(f"{reason}: {group['count']}" for reason, group in fields["left_out"].items())
        raise PitviperError(
            f"{context.job.output}: no background was accepted ({counts}); look at its folder {_REJECTED_FOLDER}, then "
            "repeat with --overwrite and other photos, another --prompt or --keep-rejected"
        )
    return fields


def _folder(context: ShardContext[FluxBackgroundsSpec], role: str) -> Path:
    folders = context.job.all_inputs(role)
    return folders[0].path if folders else cached_model(getattr(context.spec, role), context.say)


def _captions(
    context: ShardContext[FluxBackgroundsSpec], photos: PhotoSet, captioner: Callable[[], Any]
) -> dict[str, str]:
    """A usable photo for each of the shard's backgrounds, as far as there are any, with its caption."""
    start = indices_of(context).start * len(photos.names) // context.spec.count
    captions: dict[str, str] = {}
    for name in photos.names[start:] + photos.names[:start]:
        key = f"captions/{digest_of(name)}.json"
        if not context.scratch.exists(key):
            caption, things = captioner().describe(photos.rgb(name, _CAPTION_PX))
            context.scratch.write_json(key, {"caption": caption, "fault": fault_in_scene(caption, things)})
        known = context.scratch.read_json(key)
        if known["fault"]:
            photos.left_out[known["fault"]].append(name)
        else:
            captions[name] = known["caption"]
        if len(captions) == len(indices_of(context)):
            break
    return captions


def _pictures(
    context: ShardContext[FluxBackgroundsSpec],
    photos: PhotoSet,
    captions: dict[str, str],
    paint: Callable[[str, int], Array],
) -> Iterator[Background]:
    """Accepted pictures, for as long as they are taken and attempts are left."""
    spec, indices = context.spec, indices_of(context)
    turns = islice(cycle(captions.items()), len(indices) * spec.attempts)
    for attempt, (name, caption) in enumerate(turns, start=indices.start * spec.attempts):
        seed = int(rng_for(spec.seed, "flux picture", attempt).integers(2**32))
        key = f"pictures/{context.shard}/{attempt:08d}.png"
        if not context.scratch.exists(key):
            context.scratch.write_bytes(key, encode_png(paint(f"{spec.prompt} {caption}", seed)[..., ::-1]))
        bgr = cv2.imdecode(np.frombuffer(context.scratch.read_bytes(key), np.uint8), cv2.IMREAD_COLOR)
        inversion = read_false_colour(bgr[..., ::-1])
        if inversion.fault and not spec.keep_rejected:
            shrink = min(1, _REJECTED_WIDTH_PX / spec.width)
            small = cv2.resize(bgr, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
            kept = f"{_REJECTED_FOLDER}/{attempt:08d}.jpg"
            context.write_bytes(kept, cv2.imencode(".jpg", small)[1].tobytes())
            photos.left_out[inversion.fault].append(kept)
            continue
        meta = {"caption": caption, "seed": seed, "palette": inversion.palette, "fault": inversion.fault}
        yield Background(inversion.grey, {"source": "flux", **photos.meta(name), **meta})
