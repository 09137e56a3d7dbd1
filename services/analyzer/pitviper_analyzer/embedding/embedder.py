"""From pictures to features: the cache first, and DINOv2, loaded only then, for what it lacks."""

import socket
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from pitviper.arrays import Floats, Frame
from pitviper.errors import InputError
from pitviper.jobs import ShardContext
from pitviper.jobs.launchers import Say
from pitviper.progress import Advance
from pitviper.steps.embedding import EMBEDDER_FILES, embedder_digest
from pitviper.store import FolderStore
from pitviper_analyzer.embedding.cache import EmbeddingCache, cache_folder

_MODEL_TYPES = ("dinov2", "dinov2_with_registers")
#: Two of the paper's frames, or 265 of its crops.
_BATCH_PIXELS = 2 * 644**2


class Embedder(ExitStack):
    """Use as a context: it may hold the machine's GPU until the end of the block, and then trims the cache."""

    def __init__(self, folder: Path, say: Say = lambda line: None) -> None:
        super().__init__()
        self._folder, self._say = folder, say
        self.digest = embedder_digest(folder)
        self.dimensions: int = _dinov2_config(folder, str(folder))["hidden_size"]
        self._cache = EmbeddingCache(self.digest, self.dimensions)
        self.callback(self._cache.evict)

    @classmethod
    def of_shard(cls, context: ShardContext[Any]) -> "Embedder":
        folders = context.job.all_inputs("embedder")
        return cls(folders[0].path if folders else hub_folder(context.spec.embedder, context.say), context.say)

    def embed(self, views: Iterable[Frame], side_px: int, advance: Advance = lambda pictures: None) -> Floats:
        """Unit features [N, D] of square views. Only one batch of pictures is in memory at a time."""
        remaining = iter(views)
        features: list[Floats] = []
        while batch := list(islice(remaining, max(1, _BATCH_PIXELS // side_px**2))):
            found = {index: each for index, view in enumerate(batch) if (each := self._cache.get(view)) is not None}
            if missing := [index for index in range(len(batch)) if index not in found]:
                made = self._network(np.stack([batch[index] for index in missing]))
                if not np.allclose(np.linalg.norm(made, axis=1), 1):
                    raise InputError(f"{self._folder}: gives features that are zero or not numbers; use another model")
                for index, feature in zip(missing, made, strict=True):
                    self._cache.put(batch[index], feature)
                    found[index] = feature
            features += [found[index] for index in range(len(batch))]
            advance(len(batch))
        return np.array(features, np.float32).reshape(-1, self.dimensions)

    @cached_property
    def _network(self) -> Callable[[Frame], Floats]:
        from pitviper_analyzer.embedding.dinov2 import Dinov2, choose_device

        if (device := choose_device(self._say)) != "cpu":
            # There is a worker for each core, and a small card has room for one copy of the large model.
            self.enter_context(FileLock(cache_folder() / f"gpu-{socket.gethostname()}.lock"))
        return Dinov2(self._folder, device)


def hub_folder(name: str, say: Say) -> Path:
    """Where a model of the Hugging Face Hub lies on this machine. Only a file that is absent is downloaded."""
    import huggingface_hub
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError

    def fetch(file: str) -> Path:
        if not isinstance(cached := huggingface_hub.try_to_load_from_cache(name, file), str):
            say(f"downloading {file} of {name} from the Hugging Face Hub")
            cached = huggingface_hub.hf_hub_download(name, file)
        return Path(cached).parent

    config_file, weights_file = EMBEDDER_FILES
    try:
        _dinov2_config(fetch(config_file), name)
        return fetch(weights_file)
    except (EntryNotFoundError, HfHubHTTPError, HFValidationError) as error:
        raise InputError(
            f"embedder {name}: not a folder, and could not be downloaded ({type(error).__name__}); check the name "
            "and the network, or do without DINOv2 (analyze --pixels-only, select --method descriptor)"
        ) from None


def _dinov2_config(folder: Path, name: str) -> dict[str, Any]:
    config = FolderStore(folder).read_json(EMBEDDER_FILES[0])
    if not isinstance(config, dict) or config.get("model_type") not in _MODEL_TYPES or "hidden_size" not in config:
        raise InputError(f"embedder {name}: not a DINOv2 model; give one such as facebook/dinov2-small")
    return config
