"""Which locations lie in which, with links followed."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from pitviper.store import Location, LocationLike, Store, open_store


def lies_in(store: Store, keys: Collection[str], inputs: Iterable[LocationLike]) -> bool:
    """Whether the store is one of these inputs, or any of these files can be reached through one."""
    given = {Location.parse(location).resolved() for location in inputs}
    top = Location.parse(store.location)
    if top.resolved() in given:
        return True
    if not keys:
        return False
    reached = _with_link_targets(given)
    files = ((top / store.checked(key)).resolved() for key in keys)
    return any(not reached.isdisjoint([file, *file.parents]) for file in files)


def enclosing_stores(store: Store) -> Iterator[Store]:
    """The folders above a store, the nearest first. In a bucket, the last is the bucket itself."""
    return map(open_store, Location.parse(store.location).resolved().parents)


def _with_link_targets(locations: set[Location]) -> set[Location]:
    """A folder of links to another's frames reads those frames."""
    reached = set(locations)
    waiting = [location for location in locations if not location.is_remote]
    while waiting:
        for folder, children, names in os.walk(waiting.pop().path):
            paths = (Path(folder, name) for name in (*children, *names))
            targets = {Location(path).resolved() for path in paths if path.is_symlink()} - reached
            reached |= targets
            waiting += targets
    return reached
