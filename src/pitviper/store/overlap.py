"""Which locations lie in which, with links followed."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from pitviper.store import FolderStore, Store, location_of, open_store


def lies_in(store: Store, keys: Collection[str], places: Iterable[str]) -> bool:
    """Whether the store is one of these paths or URLs, or any of these files can be reached through one."""
    given = {_real(place) for place in places}
    if _real(store.location) in given:
        return True
    if not keys:
        return False
    reached = _with_link_targets(given)
    files = (_real(store.where(key)) for key in keys)
    return any(file in reached or not reached.isdisjoint(file.parents) for file in files)


def enclosing_stores(store: Store) -> Iterator[Store]:
    """The folders above a store, the nearest first. In a bucket, the last is the bucket itself."""
    for parent in _real(store.location).parents:
        if isinstance(store, FolderStore) or len(parent.parts) > 1:
            yield open_store(parent)


def _real(place: str) -> Path:
    location = location_of(place).removeprefix("file://")
    return Path(location) if location.startswith("s3://") else Path(os.path.realpath(location))


def _with_link_targets(places: set[Path]) -> set[Path]:
    """A folder of links to another's frames reads those frames."""
    reached, waiting = set(places), [place for place in places if place.is_absolute()]
    while waiting:
        for folder, children, names in os.walk(waiting.pop()):
            paths = (Path(folder, name) for name in (*children, *names))
            targets = {_real(str(path)) for path in paths if path.is_symlink()} - reached
            reached |= targets
            waiting += targets
    return reached
