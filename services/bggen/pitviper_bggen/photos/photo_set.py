"""A job's photos, in an order that follows from its seed."""

from typing import Any

from pitviper.arrays import Array
from pitviper.errors import InputError
from pitviper.imaging.photos import CREDITS_FILE, decode_photo
from pitviper.jobs import ShardContext
from pitviper.rng import rng_for
from pitviper.store import FolderStore
from pitviper_bggen.shards import LeftOut


class PhotoSet:
    def __init__(self, context: ShardContext[Any]) -> None:
        self._folder = FolderStore(context.job.input("photo folder").path)
        names, duplicates = self._names_of(context, "photo"), self._names_of(context, "near-duplicate")
        order = rng_for(context.spec.seed, "photo order").permutation(len(names))
        self.names: list[str] = [names[index] for index in order]
        self.left_out = LeftOut({"photos that nearly equal another": duplicates})
        self._credits = self._folder.read_json(CREDITS_FILE) if self._folder.exists(CREDITS_FILE) else {}
        if not isinstance(self._credits, dict):
            raise InputError(f'{self._folder.path(CREDITS_FILE)}: expected {{"FILE NAME": CREDIT, ...}}; correct it')

    def rgb(self, name: str, longest_px: int) -> Array:
        return decode_photo(self._folder.read_bytes(name), str(self._folder.path(name)), longest_px)

    def meta(self, name: str) -> dict[str, Any]:
        return {"photo": name, "credit": self._credits.get(name)}

    def _names_of(self, context: ShardContext[Any], role: str) -> list[str]:
        return sorted(photo.path.relative_to(self._folder.root).as_posix() for photo in context.job.all_inputs(role))
