"""Fetching a folder of varied outdoor photos, each with its credit."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import product

import httpx

from pitviper import __version__
from pitviper.errors import InputError
from pitviper.imaging.photos import CREDITS_FILE, Originals
from pitviper.jobs import ShardContext
from pitviper.jobs.shard import Summary
from pitviper.rng import rng_for
from pitviper.specs.backgrounds import PhotosSpec
from pitviper.store import cache_folder, json_bytes
from pitviper_bggen.photos.screening import fault_in_words
from pitviper_bggen.shards import LeftOut
from pitviper_bggen.stock.client import StockClient
from pitviper_bggen.stock.providers import APIS, Hit

_TIMEOUT_S = 30


def queries(spec: PhotosSpec) -> list[str]:
    """Every combination of the pools, shuffled."""
    combined = sorted({" ".join(words) for words in product(spec.environments, spec.weather, spec.angles)})
    return [combined[index] for index in rng_for(spec.seed, "photo queries").permutation(len(combined))]


def fetch_photos(context: ShardContext[PhotosSpec]) -> Summary:
    spec, scratch = context.spec, context.scratch
    apis = [APIS[provider]() for provider in dict.fromkeys(spec.providers)]
    originals, left_out = Originals(spec.count), LeftOut()
    credits: dict[str, dict[str, str]] = {}
    seen = set()
    with httpx.Client(timeout=_TIMEOUT_S, headers={"User-Agent": f"pitviper/{__version__}"}) as http:
        clients = [StockClient(api, http, cache_folder() / "searches", context.say) for api in apis]
        for client, query, hit in _hits(clients, spec):
            name = f"{client.api.name.lower()}-{hit.id}.jpg"
            if name in seen:
                continue
            seen.add(name)
            fault = fault_in_words(hit.description)
            if not fault and not scratch.exists(name):
                scratch.write_bytes(name, client.download(str(hit.image_url)))
            if fault := fault or _fault_in_file(originals, scratch.read_bytes(name)):
                left_out[fault].append(name)
                continue
            credits[name] = {"text": f"Photo by {hit.author} on {client.api.name}", "url": hit.page_url, "query": query}
            context.advance(1)
            if len(credits) == spec.count:
                break
    if not credits:
        raise InputError(f"none of the {len(seen)} photos that the searches found is usable; try other keywords")
    # Only now, so that the folder never holds a photo of an earlier attempt that has no credit.
    for name in credits:
        context.write_bytes(name, scratch.read_bytes(name))
    context.write_bytes(CREDITS_FILE, json_bytes(credits))
    provided_by = [f"Photos provided by {api.name}: {api.home}" for api in apis]
    return {"images": len(credits), "provided_by": provided_by, **left_out.fields()}


def _hits(clients: Sequence[StockClient], spec: PhotosSpec) -> Iterator[tuple[StockClient, str, Hit]]:
    """The first page of every query before the second of any, for variety; the providers take turns."""
    pending = deque((client, query, 1) for query in queries(spec) for client in clients)
    while pending:
        client, query, number = pending.popleft()
        page = client.search(query, number, spec.per_page)
        yield from ((client, query, hit) for hit in page.hits)
        if page.has_more:
            pending.append((client, query, number + 1))


def _fault_in_file(originals: Originals, data: bytes) -> str | None:
    try:
        return None if originals.admit(data, "a download") else "photos that nearly equal another"
    except InputError:
        return "photos that were gone or damaged"
