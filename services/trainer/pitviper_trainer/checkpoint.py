"""The state of an unfinished run, in one file that is whole or absent. Nothing in it is pickled."""

import hashlib
import json
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from pitviper.errors import PitviperError
from pitviper.store import Store

CHECKPOINT_FILE = "checkpoint"
_FACTS = "facts.json"
_DIGEST_BYTES = hashlib.sha256().digest_size

Checkpoint = tuple[dict[str, Tensor], Any]


def weights_bytes(tensors: dict[str, Tensor]) -> bytes:
    """A safetensors file, from tensors of any device and memory layout."""
    return safetensors.torch.save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()})


def save_checkpoint(store: Store, tensors: dict[str, Tensor], facts: Any) -> None:
    """Write safetensors data behind its SHA-256. `facts` are JSON values."""
    text = torch.frombuffer(bytearray(json.dumps(facts).encode()), dtype=torch.uint8)
    data = weights_bytes({**tensors, _FACTS: text})
    store.write_bytes(CHECKPOINT_FILE, hashlib.sha256(data).digest() + data)


def load_checkpoint(store: Store) -> Checkpoint | None:
    """What `save_checkpoint` was last given, or None if it never was."""
    if not store.exists(CHECKPOINT_FILE):
        return None
    content = store.read_bytes(CHECKPOINT_FILE)
    digest, data = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    if hashlib.sha256(data).digest() != digest:
        where = store.where(CHECKPOINT_FILE)
        raise PitviperError(f"{where}: damaged; delete it, then repeat the command to train from the start")
    tensors = safetensors.torch.load(data)
    facts = json.loads(tensors.pop(_FACTS).numpy().tobytes())
    return tensors, facts
