"""The training loop. A run is a series of rounds: move the pools, mine, take steps, save a checkpoint."""

import math
from dataclasses import replace

import safetensors.torch
import torch

from pitviper.errors import PitviperError
from pitviper.model import WEIGHTS_FILE, LossPoint, ModelInput, read_model_file
from pitviper.rng import rng_for
from pitviper.specs.train import BASE_CROP_PX, CROPS_PER_FRAME
from pitviper_trainer.checkpoint import load_checkpoint, save_checkpoint, weights_bytes
from pitviper_trainer.family import Assignment, Trained
from pitviper_trainer.frames import spread
from pitviper_trainer.pitnet.crew import Crew
from pitviper_trainer.pitnet.crops import Batch, Sampler
from pitviper_trainer.pitnet.export import export_onnx
from pitviper_trainer.pitnet.learner import Learner
from pitviper_trainer.pitnet.loss import LOSS_PARTS
from pitviper_trainer.pitnet.mining import mine_false_alarms
from pitviper_trainer.pitnet.network import PitNet
from pitviper_trainer.pitnet.pool import Pool
from pitviper_trainer.pitnet.tones import vary_tones

#: A round has at most this many steps, and a run at least this many rounds, so that a short one has a curve too.
MAX_ROUND_STEPS = 200
MIN_ROUNDS = 10
#: The graph takes any batch. This is what a server should gather at most: about 1 GB of features at 640x512.
MAX_BATCH = 32
#: A fresh network's loss is below 10.
_DIVERGED_LOSS = 1000.0


def train(work: Assignment) -> Trained:
    network, history = fit(work)
    return Trained(
        weights=weights_bytes(network.state_dict()),
        onnx=export_onnx(network, work.classes),
        input=ModelInput(max_batch=MAX_BATCH),
        backends=("onnx",),
        network=work.spec.network.model_dump(mode="json"),
        parameters=sum(weight.numel() for weight in network.parameters()),
        loss_history=tuple(history),
    )


def fit(work: Assignment) -> tuple[PitNet, list[LossPoint]]:
    """The averaged network, on the CPU, and the loss of each round."""
    spec, steps = work.spec, work.spec.steps
    assert steps is not None
    # Without this, a resumed run on a GPU would differ from an uninterrupted one.
    torch.backends.cudnn.deterministic = True
    learner = Learner(_first_network(work), spec)
    pools = _pools(work, steps)
    history = _resume(work, learner, pools)
    round_steps = min(MAX_ROUND_STEPS, math.ceil(steps / MIN_ROUNDS))
    mining_px = spec.sampling.mining_effort * round_steps * spec.batch * BASE_CROP_PX**2 / len(pools)

    for first in range(history[-1].step if history else 0, steps, round_steps):
        rng = rng_for(spec.seed, "mining", first)
        for pool in pools:
            pool.move_to(first / steps)
            # Random weights have no mistakes worth learning from.
            if spec.sampling.mined_share and (first or work.init):
                mine_false_alarms(learner.network, pool, mining_px, rng, work.device)
        sampler = Sampler(pools[0], pools[1] if work.replay else None, spec)
        history.append(_take_steps(work, learner, sampler, range(first, min(first + round_steps, steps))))
        facts = {"history": [point.model_dump() for point in history], "alarms": [list(p.alarms) for p in pools]}
        save_checkpoint(work.scratch, learner.state(), facts)
        work.record(history)
    network = learner.average.cpu()
    if work.init is not None and spec.init_share:
        network.move_towards(safetensors.torch.load(read_model_file(work.init, WEIGHTS_FILE)), spec.init_share)
    return network, history


def _first_network(work: Assignment) -> PitNet:
    torch.manual_seed(work.spec.seed)
    network = PitNet(work.spec.network, len(work.classes))
    if work.init is not None:
        network.start_from(safetensors.torch.load(read_model_file(work.init, WEIGHTS_FILE)))
    return network.to(work.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _pools(work: Assignment, steps: int) -> list[Pool]:
    """The pool of the run's own frames, then that of the replayed ones if there are any."""
    spec = work.spec
    # Decoding a frame costs as much as training on a few crops, so a short run replays only some.
    wanted = math.ceil(steps * spec.batch * spec.replay_share / CROPS_PER_FRAME)
    groups = [work.frames, *([spread(work.replay, max(1, wanted))] if work.replay else [])]
    max_bytes = spec.sampling.pool_mb * 1e6 / len(groups)
    return [
        Pool(frames, work.classes, max_bytes, rng_for(spec.seed, "pool", index)) for index, frames in enumerate(groups)
    ]


def _resume(work: Assignment, learner: Learner, pools: list[Pool]) -> list[LossPoint]:
    """Take up the last checkpoint, if there is one, and return the history so far."""
    if (checkpoint := load_checkpoint(work.scratch)) is None:
        return []
    tensors, facts = checkpoint
    learner.restore(tensors)
    for pool, alarms in zip(pools, facts["alarms"], strict=True):
        pool.alarms.extend(alarms)
    history = [LossPoint(**point) for point in facts["history"]]
    work.say(f"resuming after step {history[-1].step:,} of {work.spec.steps:,}")
    work.advance(history[-1].step)
    return history


def _take_steps(work: Assignment, learner: Learner, sampler: Sampler, steps: range) -> LossPoint:
    spec = work.spec
    sums = torch.zeros(len(LOSS_PARTS), device=work.device)

    def draw(step: int) -> Batch:
        rng = rng_for(spec.seed, "batch", step)
        batch = sampler.batch(rng, work.device)
        return replace(batch, crops=vary_tones(batch.crops, spec.augmentation, rng))

    with Crew(work.device) as crew:
        batch = draw(steps.start)
        for step in steps:
            parts, gradients = crew.gradients(learner.network, batch, spec.loss)
            upcoming = crew.start(draw, step + 1)
            learner.learn(gradients, step)
            sums += parts
            work.advance(1)
            batch = upcoming.result()
    means = (sums / len(steps)).tolist()
    if not sum(means) < _DIVERGED_LOSS or not all(weight.isfinite().all() for weight in learner.network.parameters()):
        raise PitviperError(
            f"training diverged before step {steps.stop:,} (loss {sum(means):.3g}); "
            f"set learning_rate below {spec.learning_rate:g} and add --overwrite"
        )
    return LossPoint(step=steps.stop, loss=sum(means), parts=dict(zip(LOSS_PARTS, means, strict=True)))
