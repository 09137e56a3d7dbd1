"""A run of a library's detector, from its first weights to its ONNX graph."""

import math
import shutil
from collections import Counter
from functools import partial

from torch import nn

from pitviper.errors import InputError
from pitviper.model import CARD_FILE, LossPoint, ModelInput, load_model
from pitviper_trainer.checkpoint import load_checkpoint, save_checkpoint, weights_bytes
from pitviper_trainer.families.common.adapter import FamilyAdapter
from pitviper_trainer.families.common.data import NetworkConfig, Rank, TrainingSet, write_pngs
from pitviper_trainer.families.common.ddp import fit_distributed
from pitviper_trainer.families.common.graph import export_onnx
from pitviper_trainer.families.common.init_weights import initial_network, load_parent
from pitviper_trainer.families.common.loop_state import Listener, LoopState, Tensors
from pitviper_trainer.family import TrainContext, Trained
from pitviper_trainer.frames import spread

BACKENDS = ("onnx", "openvino", "triton", "tensorrt")
_SIZES_TOLD = 3


def train_with(adapter: FamilyAdapter, context: TrainContext) -> Trained:
    config = network_config(context)
    weights, history = fit(adapter, context, config)
    # The trainers leave their networks wrapped, frozen in part, and on their devices.
    network = adapter.build(context.spec.family_name, config, len(context.classes))
    network.load_state_dict(weights)
    return Trained(
        weights=weights_bytes(weights),
        parameters=sum(weight.numel() for weight in network.parameters()),
        onnx=export_onnx(adapter.deploy(network, config), batches=adapter.max_batch > 1),
        input=ModelInput(max_batch=adapter.max_batch),
        backends=tuple(backend for backend in BACKENDS if backend not in adapter.unsupported),
        unsupported=adapter.unsupported,
        network=config.model_dump(mode="json"),
        loss_history=tuple(history),
    )


def network_config(context: TrainContext) -> NetworkConfig:
    spec, pretrained = context.spec, not context.spec.from_scratch
    if context.init is not None:
        inherited = NetworkConfig.parse(load_model(context.init).network, f"{context.init / CARD_FILE} is damaged")
        pretrained = inherited.pretrained
    return NetworkConfig.parse({"size": spec.size, "input_px": spec.input_px, "pretrained": pretrained}, "options")


def fit(adapter: FamilyAdapter, context: TrainContext, config: NetworkConfig) -> tuple[Tensors, list[LossPoint]]:
    """The final weights, on the CPU, and the loss of each round. No score chooses among checkpoints."""
    if context.spec.batch % len(context.devices):
        raise InputError(
            f"batch_size: {context.spec.batch} frames do not divide among {len(context.devices)} devices; change either"
        )
    network = initial_network(context, adapter, config)
    _tell_resizing(context, adapter, config)
    shutil.rmtree(context.workspace, ignore_errors=True)
    try:
        weights, history = _fit_network(adapter, context, network, config)
    finally:
        shutil.rmtree(context.workspace, ignore_errors=True)
    weights = {name: tensor.detach().cpu() for name, tensor in weights.items()}
    if context.init is not None and context.spec.init_share:
        # A new class has no earlier output to move towards, so it keeps its own.
        earlier = {name: tensor.clone() for name, tensor in weights.items()}
        load_parent(earlier, context.init, adapter, config)
        for name, tensor in weights.items():
            if tensor.is_floating_point():
                weights[name] = tensor.lerp(earlier[name], context.spec.init_share)
    return weights, history


def _fit_network(
    adapter: FamilyAdapter, context: TrainContext, network: nn.Module, config: NetworkConfig
) -> tuple[Tensors, list[LossPoint]]:
    listener = Listener(context.advance, context.record, partial(save_checkpoint, context.scratch))
    checkpoint = load_checkpoint(context.scratch)
    training_set, rank = _training_set(context, config), Rank(context.devices)
    loop = LoopState(training_set, rank, listener, checkpoint)
    if loop.steps:
        context.say(f"resuming after step {loop.steps:,} of {training_set.steps:,}")
        context.advance(loop.steps)
    if len(context.devices) > 1:
        del checkpoint, loop
        return fit_distributed(context, network, training_set)
    return adapter.fit(network, training_set, rank, loop), loop.history


def _training_set(context: TrainContext, config: NetworkConfig) -> TrainingSet:
    spec = context.spec
    assert spec.steps is not None
    draws = spec.steps * spec.batch
    replayed = math.floor(draws * spec.replayed_share) if context.replay else 0
    if draws - replayed < len(context.frames):
        context.say(f"so short a run draws only {draws - replayed:,} of the {len(context.frames):,} frames")
    examples = write_pngs(
        [*context.frames, *spread(context.replay, replayed)], context.classes, context.workspace / "frames"
    )
    return TrainingSet(spec, config, len(context.classes), examples, own=len(context.frames))


def _tell_resizing(context: TrainContext, adapter: FamilyAdapter, config: NetworkConfig) -> None:
    counts = Counter(frame.sample.size_wh for frame in (*context.frames, *context.replay))
    changes = [
        (size, new) for size, _ in counts.most_common() if (new := adapter.resized_wh(size, config.input_px)) != size
    ]
    if not changes:
        return
    told = ", ".join(f"{w}x{h} to {new_w}x{new_h}" for (w, h), (new_w, new_h) in changes[:_SIZES_TOLD])
    more = f", and {len(changes) - _SIZES_TOLD:,} more sizes" if len(changes) > _SIZES_TOLD else ""
    shrinks = any(new_w < w or new_h < h for (w, h), (new_w, new_h) in changes)
    advice = "; small targets shrink with them, so consider a larger --input-px" if shrinks else ""
    context.say(f"{context.spec.family_name} resizes frames, in training and in use: {told}{more}{advice}")
