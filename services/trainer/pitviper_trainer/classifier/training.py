"""Fitting the track classifier."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from pitviper.errors import InputError, PitviperError
from pitviper.identification.features import FEATURE_SHAPES
from pitviper.rng import rng_for
from pitviper.specs.classifier import ClassifierTraining
from pitviper.tracklets import TRACK_CLASSES, LabelledTracklet
from pitviper_trainer.checkpoint import weights_bytes
from pitviper_trainer.classifier.balance import example_odds, with_lent_looks
from pitviper_trainer.classifier.examples import draw_examples
from pitviper_trainer.classifier.network import TrackNet

_WEIGHT_DECAY = 0.05
#: Labels are sometimes wrong, as where a bird flies through a drone's clip. This also bounds the network's certainty.
_LABEL_SMOOTHING = 0.01


def fit_classifier(
    tracks: Sequence[LabelledTracklet],
    replay: Sequence[LabelledTracklet],
    init: bytes | None,
    spec: ClassifierTraining,
    advance: Callable[[int], None] = lambda steps: None,
) -> bytes:
    """Train on the CPU, which is quick enough for this network. Returns the weights, as safetensors.

    Args:
        tracks: What is to be learnt.
        replay: Further tracks, usually rendered, that get `spec.replay_share` of the examples.
        init: The weights to start from. None starts from random ones.
        advance: Is told of each step.
    """
    if not (tracks or replay):
        raise InputError("there is no track to learn from; give footage in which the detector follows something")
    inputs, may_be = cut_examples(tracks, replay, spec)
    return train_network(inputs, may_be, init, spec, advance)


def cut_examples(
    tracks: Sequence[LabelledTracklet], replay: Sequence[LabelledTracklet], spec: ClassifierTraining
) -> tuple[list[Tensor], Tensor]:
    """The network's inputs, and bool [examples, classes]: what each example may be."""
    replayed = round(spec.examples * (spec.replay_share if tracks else 1)) if replay else 0
    sources = [("tracks", tracks, spec.examples - replayed), ("replay", replay, replayed)]
    examples = chain.from_iterable(
        draw_examples(group, count, rng_for(spec.seed, purpose)) for purpose, group, count in sources if count
    )
    inputs = [np.empty((spec.examples, *shape), np.float32) for shape in FEATURE_SHAPES]
    may_be = np.empty((spec.examples, len(TRACK_CLASSES)), bool)
    for row, (features, labels) in enumerate(examples):
        for batch, feature in zip(inputs, features, strict=True):
            batch[row] = feature
        may_be[row] = [name in labels for name in TRACK_CLASSES]
    is_real = np.arange(spec.examples) < spec.examples - replayed
    inputs, may_be = with_lent_looks(inputs, may_be, is_real, rng_for(spec.seed, "lent looks"))
    return [torch.from_numpy(batch) for batch in inputs], torch.from_numpy(may_be)


def train_network(
    inputs: Sequence[Tensor],
    may_be: Tensor,
    init: bytes | None,
    spec: ClassifierTraining,
    advance: Callable[[int], None],
) -> bytes:
    torch.manual_seed(spec.seed)
    network = TrackNet()
    initial_weights = {} if init is None else safetensors.torch.load(init)
    if initial_weights:
        network.load_state_dict(initial_weights)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, spec.learning_rate, total_steps=spec.steps + 1)
    odds = example_odds(inputs[-1], may_be)
    for rows in torch.multinomial(odds, spec.steps * spec.batch_size, replacement=True).split(spec.batch_size):
        loss = partial_label_loss(network(*(batch[rows] for batch in inputs)), may_be[rows])
        if not loss.isfinite():
            raise PitviperError("the track classifier's training diverged; lower its learning_rate")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        advance(1)
    weights = network.state_dict()
    for name, initial in initial_weights.items():
        if initial.is_floating_point():
            weights[name].lerp_(initial, spec.init_share)
    return weights_bytes(weights)


def partial_label_loss(logits: Tensor, may_be: Tensor) -> Tensor:
    """Cross-entropy where the truth is any of the marked classes, so that "no drone" teaches without saying what."""
    log_chances = logits.log_softmax(dim=1)
    log_likelihoods = log_chances.masked_fill(~may_be, -torch.inf).logsumexp(dim=1)
    return -((1 - _LABEL_SMOOTHING) * log_likelihoods + _LABEL_SMOOTHING * log_chances.mean(dim=1)).mean()
