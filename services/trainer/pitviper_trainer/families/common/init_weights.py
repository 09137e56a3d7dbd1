"""The weights that a run starts from: a model's, COCO's, or random ones if the user asks for that."""

import re
from collections.abc import Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from pitviper.errors import InputError
from pitviper.model import WEIGHTS_FILE, read_model_file
from pitviper.model.hub import downloaded
from pitviper_trainer.families.common.adapter import FamilyAdapter, Head
from pitviper_trainer.families.common.data import NetworkConfig
from pitviper_trainer.families.common.loop_state import Tensors
from pitviper_trainer.families.common.safe_unpickle import read_tensors
from pitviper_trainer.family import TrainContext

#: Checkpoints also hold a few constants, such as anchors. Much more than that means a deeper network.
_MAX_UNUSED_SHARE = 0.001
_OTHER_WAYS = "give a copy of the file with --weights, or train from random weights with --from-scratch"


def initial_network(context: TrainContext, adapter: FamilyAdapter, config: NetworkConfig) -> nn.Module:
    spec = context.spec
    torch.manual_seed(spec.seed)
    network = adapter.build(spec.family_name, config, len(context.classes))
    name = f"{spec.family_name} {config.size}"
    if context.init is not None:
        load_parent(network.state_dict(), context.init, adapter, config)
    elif spec.from_scratch:
        context.say(f"{name} starts from random weights, which need far more frames and steps than COCO's")
    else:
        path = context.weights or downloaded(adapter.coco(spec.family_name, config.size), context.say, _OTHER_WAYS)
        try:
            tensors = read_tensors(path)
        except InputError:
            if context.weights is not None:
                raise
            # A proxy's error page must not stay in the cache.
            path.unlink()
            raise InputError(f"the download of {path.name} is not a checkpoint; repeat it, {_OTHER_WAYS}") from None
        adapter.conform(tensors, config)
        count = load_backbone(network.state_dict(), tensors, adapter.heads, f"{path}: not a checkpoint of {name}")
        context.say(f"{name} starts from {count:,} tensors of {path.name}; only its class outputs are new")
        if unused := sorted(tensors.keys() - network.state_dict().keys()):
            context.say(
                f"{path.name}: {len(unused):,} small tensors have no place in {name}, such as {unused[0]!r:.100}"
            )
    return network


def load_parent(state: Tensors, model: Path, adapter: FamilyAdapter, config: NetworkConfig) -> None:
    """Copy a Pitviper model's weights into `state`. Its classes are the first ones there, and keep their outputs."""
    tensors = safetensors.torch.load(read_model_file(model, WEIGHTS_FILE))
    adapter.conform(tensors, config)
    load_backbone(state, tensors, adapter.heads, f"{model / WEIGHTS_FILE}: does not fit its model.json")
    for name, tensor in state.items():
        if head := _head_of(name, adapter.heads):
            rows = len(tensors[name]) - head.last_rows
            tensor[:rows] = tensors[name][:rows]
            tensor[len(tensor) - head.last_rows :] = tensors[name][rows:]


def load_backbone(state: Tensors, tensors: Tensors, heads: Sequence[Head], refusal: str) -> int:
    """Copy every tensor but the class outputs into `state`, by name, and count them. One that is amiss is an error."""
    # Counters and empty masks are not learnt, and differ between versions of a library.
    learnt = (name for name, tensor in state.items() if tensor.is_floating_point() and tensor.numel())
    wanted = [name for name in learnt if not _head_of(name, heads)]
    fix = "check the file, the family and the size"
    for name in wanted:
        if name not in tensors:
            raise InputError(f"{refusal}, as it has no tensor {name}; {fix}")
        if tensors[name].shape != state[name].shape:
            shapes = f"{list(tensors[name].shape)} and not {list(state[name].shape)}"
            raise InputError(f"{refusal}, as its {name} is {shapes}; {fix}")
        if not tensors[name].isfinite().all():
            raise InputError(f"{refusal}, as its {name} is not finite; use another copy")
    unused = {name: tensor.numel() for name, tensor in tensors.items() if name not in state}
    if sum(unused.values()) > _MAX_UNUSED_SHARE * sum(tensor.numel() for tensor in state.values()):
        raise InputError(f"{refusal}, as it also has {max(unused, key=unused.__getitem__)!r:.100}; {fix}")
    for name in wanted:
        state[name].copy_(tensors[name])
    return len(wanted)


def _head_of(name: str, heads: Sequence[Head]) -> Head | None:
    return next((head for head in heads if re.fullmatch(head.pattern, name)), None)
