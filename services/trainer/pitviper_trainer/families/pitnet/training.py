"""The training loop. Each round moves the frame caches, mines hard negatives, takes steps and saves a checkpoint."""

import math
from dataclasses import replace

import safetensors.torch
import torch

from pitviper.errors import PitviperError
from pitviper.model import WEIGHTS_FILE, LossPoint, ModelInput, read_model_file
from pitviper.motion import PAST_AGES_S, STACK_DEPTH
from pitviper.rng import rng_for
from pitviper.specs.train import BASE_CROP_PX, CROPS_PER_FRAME
from pitviper_trainer.checkpoint import load_checkpoint, save_checkpoint, weights_bytes
from pitviper_trainer.families.pitnet.augment import vary_tones
from pitviper_trainer.families.pitnet.crops import Batch, Sampler
from pitviper_trainer.families.pitnet.data_parallel import ThreadedDataParallel
from pitviper_trainer.families.pitnet.export import export_onnx
from pitviper_trainer.families.pitnet.frame_cache import FrameCache
from pitviper_trainer.families.pitnet.loss import LOSS_PARTS
from pitviper_trainer.families.pitnet.mining import mine_hard_negatives
from pitviper_trainer.families.pitnet.network import PitNet
from pitviper_trainer.families.pitnet.optimizer import MuonAdamEma
from pitviper_trainer.family import TrainContext, Trained
from pitviper_trainer.frames import spread

#: A round has at most this many steps, and a run at least this many rounds, so that a short one has a curve too.
MAX_ROUND_STEPS = 200
MIN_ROUNDS = 10
#: The graph takes any batch. This is what a server should gather at most: about 1 GB of features at 640x512.
MAX_BATCH = 32
#: A fresh network's loss is below 10.
_DIVERGED_LOSS = 1000.0
#: Their name in a checkpoint.
_HARD_NEGATIVES_KEY = "alarms"


def train(context: TrainContext) -> Trained:
    network, history = fit(context)
    return Trained(
        weights=weights_bytes(network.state_dict()),
        onnx=export_onnx(network, context.classes),
        input=ModelInput(history=STACK_DEPTH, past_ages_s=PAST_AGES_S, max_batch=MAX_BATCH),
        backends=("onnx",),
        network=context.spec.network.model_dump(mode="json"),
        parameters=sum(weight.numel() for weight in network.parameters()),
        loss_history=tuple(history),
    )


def fit(context: TrainContext) -> tuple[PitNet, list[LossPoint]]:
    """The averaged network, on the CPU, and the loss of each round."""
    spec, steps = context.spec, context.spec.steps
    assert steps is not None
    # Without this, a resumed run on a GPU would differ from an uninterrupted one.
    torch.backends.cudnn.deterministic = True
    optimizer = MuonAdamEma(_initial_network(context), spec)
    caches = _frame_caches(context, steps)
    history = _resume(context, optimizer, caches)
    round_steps = min(MAX_ROUND_STEPS, math.ceil(steps / MIN_ROUNDS))
    mining_px = spec.sampling.mining_effort * round_steps * spec.batch * BASE_CROP_PX**2 / len(caches)

    for first in range(history[-1].step if history else 0, steps, round_steps):
        rng = rng_for(spec.seed, "mining", first)
        for cache in caches:
            cache.move_to(first / steps)
            # Random weights have no mistakes worth learning from.
            if spec.sampling.mined_share and (first or context.init):
                mine_hard_negatives(optimizer.network, cache, mining_px, rng, context.device)
        sampler = Sampler(caches[0], caches[1] if context.replay else None, spec)
        history.append(_take_steps(context, optimizer, sampler, range(first, min(first + round_steps, steps))))
        facts = {
            "history": [point.model_dump() for point in history],
            _HARD_NEGATIVES_KEY: [list(cache.hard_negatives) for cache in caches],
        }
        save_checkpoint(context.scratch, optimizer.state(), facts)
        context.record(history)
    network = optimizer.average.cpu()
    if context.init is not None and spec.init_share:
        network.move_towards(safetensors.torch.load(read_model_file(context.init, WEIGHTS_FILE)), spec.init_share)
    return network, history


def _initial_network(context: TrainContext) -> PitNet:
    torch.manual_seed(context.spec.seed)
    network = PitNet(context.spec.network, len(context.classes))
    if context.init is not None:
        network.start_from(safetensors.torch.load(read_model_file(context.init, WEIGHTS_FILE)))
    if context.spec.boxes_only:
        network.learn_boxes_only()
    return network.to(context.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _frame_caches(context: TrainContext, steps: int) -> list[FrameCache]:
    """The cache of the run's own frames, then that of the replayed ones if there are any."""
    spec = context.spec
    # Decoding a frame costs as much as training on a few crops, so a short run replays only some.
    wanted = math.ceil(steps * spec.batch * spec.replayed_share / CROPS_PER_FRAME)
    groups = [context.frames, *([spread(context.replay, max(1, wanted))] if context.replay else [])]
    max_bytes = spec.sampling.pool_mb * 1e6 / len(groups)
    return [
        FrameCache(frames, context.classes, max_bytes, rng_for(spec.seed, "pool", index))
        for index, frames in enumerate(groups)
    ]


def _resume(context: TrainContext, optimizer: MuonAdamEma, caches: list[FrameCache]) -> list[LossPoint]:
    """Take up the last checkpoint, if there is one, and return the history so far."""
    if (checkpoint := load_checkpoint(context.scratch)) is None:
        return []
    tensors, facts = checkpoint
    optimizer.restore(tensors)
    for cache, hard_negatives in zip(caches, facts[_HARD_NEGATIVES_KEY], strict=True):
        cache.hard_negatives.extend(hard_negatives)
    history = [LossPoint(**point) for point in facts["history"]]
    context.say(f"resuming after step {history[-1].step:,} of {context.spec.steps:,}")
    context.advance(history[-1].step)
    return history


def _take_steps(context: TrainContext, optimizer: MuonAdamEma, sampler: Sampler, steps: range) -> LossPoint:
    spec = context.spec
    sums = torch.zeros(len(LOSS_PARTS), device=context.device)

    def draw(step: int) -> Batch:
        rng = rng_for(spec.seed, "batch", step)
        batch = sampler.batch(rng, context.device)
        return replace(batch, crops=vary_tones(batch.crops, spec.augmentation, rng))

    with ThreadedDataParallel(context.device) as parallel:
        batch = draw(steps.start)
        for step in steps:
            parts, gradients = parallel.gradients(optimizer.network, batch, spec.loss)
            upcoming = parallel.start(draw, step + 1)
            optimizer.step(gradients, step)
            sums += parts
            context.advance(1)
            batch = upcoming.result()
    means = (sums / len(steps)).tolist()
    if not sum(means) < _DIVERGED_LOSS or not all(weight.isfinite().all() for weight in optimizer.network.parameters()):
        raise PitviperError(
            f"training diverged before step {steps.stop:,} (loss {sum(means):.3g}); "
            f"set learning_rate below {spec.learning_rate:g} and add --overwrite"
        )
    return LossPoint(step=steps.stop, loss=sum(means), parts=dict(zip(LOSS_PARTS, means, strict=True)))
