"""The tensors in other tools' checkpoints. These are pickles, and nothing that one names is imported or called.

Each name in a pickle becomes a class that only keeps what it is given. Tensors are then made from those stubs.
"""

import collections
import io
import pickle
import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from pitviper.errors import InputError

#: The largest published checkpoint of these families has 0.5 GB.
MAX_BYTES = 4 * 2**30
_MAX_ENTRIES = 100_000
_STORAGES = {
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "DoubleStorage": torch.float64,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}
_ARRAY_TYPES = ("f2", "f4", "f8", "i4", "i8")
#: Where the libraries keep the weights, the best first.
_WEIGHT_KEYS = ("ema", "model", "state_dict")

#: Gives a storage's bytes by its key.
Storages = Callable[[str], bytearray]


def read_tensors(path: Path) -> dict[str, Tensor]:
    """From a safetensors file, a PyTorch file of a module or a state, or detectron2's pickle of arrays."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES:,} bytes, too large for a detector's weights; check the path")
    data = path.read_bytes()
    try:
        tensors = _read(data)
    except MemoryError:
        raise
    except Exception:
        # A damaged pickle can raise nearly anything.
        tensors = {}
    if not tensors:
        raise InputError(f"{path}: damaged, or not a checkpoint, as it gives no tensors; download or copy it again")
    return tensors


def _read(data: bytes) -> dict[str, Tensor]:
    if data[8:10] == b'{"':
        return safetensors.torch.load(data)
    if not data.startswith(b"PK"):
        return _weights(data, lambda key: bytearray())
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            return {}
        folder = archive.namelist()[0].partition("/")[0]
        storages = cache(lambda key: bytearray(archive.read(f"{folder}/data/{key}")))
        return _weights(archive.read(f"{folder}/data.pkl"), storages)


def _weights(pickled: bytes, storages: Storages) -> dict[str, Tensor]:
    whole = _Reader(io.BytesIO(pickled), encoding="latin1").load()
    kept = next((whole[key] for key in _WEIGHT_KEYS if isinstance(whole, dict) and whole.get(key)), whole)
    entries = list(islice(_entries(kept, ""), _MAX_ENTRIES + 1))
    if len(entries) > _MAX_ENTRIES:
        return {}
    # Many entries may name one array.
    tensor_of = cache(lambda stub: _tensor(stub, storages))
    stubs = {name: stub for name, stub in entries if isinstance(stub, _Stub)}
    return {name: tensor for name, stub in stubs.items() if (tensor := tensor_of(stub)) is not None}


class _Stub:
    """Takes the place of a pickled object or of a call's result, and only records its arguments and state."""

    name = ""
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        stub = super().__new__(cls)
        stub.arguments = arguments
        return stub

    def __call__(self, *arguments: Any) -> "_Stub":
        return _Stub(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        """For subclasses of dict, as `extend` is for those of list."""

    def extend(self, values: Any) -> None:
        pass


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        return type("Stub", (_Stub,), {"name": name})

    def persistent_load(self, storage: Any) -> Any:
        return storage


def _entries(value: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """What `state_dict` would give, and an entry for each module, so that they count towards the limit too."""
    yield prefix, None
    if isinstance(value, dict):
        yield from ((f"{prefix}{name}", child) for name, child in value.items() if isinstance(name, str))
    elif isinstance(value, _Stub) and isinstance(value.state, dict):
        for group in ("_parameters", "_buffers"):
            yield from _entries(value.state[group], prefix)
        for name, child in value.state["_modules"].items():
            yield from _entries(child, f"{prefix}{name}.")


def _tensor(stub: _Stub, storages: Storages) -> Tensor | None:
    if stub.name.startswith("_rebuild_parameter"):
        return _tensor(stub.arguments[0], storages)
    if stub.name == "_rebuild_tensor_v2":
        (_, kind, key, *_), offset, shape, strides = stub.arguments[:4]
        data, dtype = storages(key), _STORAGES[kind.name]
        flat = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
        # This checks the bounds.
        return flat.as_strided(shape, strides, offset)
    if stub.name == "_reconstruct":
        _, shape, kind, fortran, data = stub.state
        return _array(data, kind, shape, "F" if fortran else "C")
    if stub.name == "_frombuffer":
        return _array(*stub.arguments)
    return None


def _array(data: Any, kind: _Stub, shape: tuple[int, ...], order: Any) -> Tensor | None:
    if kind.arguments[0] not in _ARRAY_TYPES:
        return None
    # Older protocols hold bytes as text, bare or inside a call of `encode`.
    data = data.arguments[0] if isinstance(data, _Stub) else data
    data = data.encode("latin1") if isinstance(data, str) else data
    return torch.from_numpy(np.frombuffer(data, kind.arguments[0]).reshape(shape, order=order).copy())
