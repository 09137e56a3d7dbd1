"""A run of a library's detector, from its first weights to its ONNX graph."""

import math
import shutil
from collections import Counter
from functools import partial

from torch import nn

from pitviper.errors import InputError
from pitviper.model import CARD_FILE, LossPoint, ModelInput, load_model
from pitviper_trainer.checkpoint import load_checkpoint, save_checkpoint, weights_bytes
from pitviper_trainer.family import Assignment, Trained
from pitviper_trainer.frames import spread
from pitviper_trainer.library.base import Library
from pitviper_trainer.library.graph import export_onnx
from pitviper_trainer.library.journal import Journal, Listener, Tensors
from pitviper_trainer.library.lesson import Lesson, Place, Shape, stage
from pitviper_trainer.library.ranks import fit_on_several
from pitviper_trainer.library.start import first_network, inherit

BACKENDS = ("onnx", "openvino", "triton", "tensorrt")
_SIZES_TOLD = 3


def train_with(library: Library, work: Assignment) -> Trained:
    shape = shape_of(work)
    weights, history = fit(library, work, shape)
    # The trainers leave their networks wrapped, frozen in part, and on their devices.
    network = library.build(work.spec.family_name, shape, len(work.classes))
    network.load_state_dict(weights)
    return Trained(
        weights=weights_bytes(weights),
        parameters=sum(weight.numel() for weight in network.parameters()),
        onnx=export_onnx(library.deploy(network, shape), batches=library.max_batch > 1),
        input=ModelInput(max_batch=library.max_batch),
        backends=tuple(backend for backend in BACKENDS if backend not in library.unsupported),
        unsupported=library.unsupported,
        network=shape.model_dump(mode="json"),
        loss_history=tuple(history),
    )


def shape_of(work: Assignment) -> Shape:
    spec, pretrained = work.spec, not work.spec.from_scratch
    if work.init is not None:
        pretrained = Shape.parse(load_model(work.init).network, f"{work.init / CARD_FILE} is damaged").pretrained
    return Shape.parse({"size": spec.size, "input_px": spec.input_px, "pretrained": pretrained}, "options")


def fit(library: Library, work: Assignment, shape: Shape) -> tuple[Tensors, list[LossPoint]]:
    """The final weights, on the CPU, and the loss of each round. No score chooses among checkpoints."""
    if work.spec.batch % len(work.devices):
        raise InputError(
            f"batch_size: {work.spec.batch} frames do not divide among {len(work.devices)} devices; change either"
        )
    network = first_network(work, library, shape)
    _tell_resizing(work, library, shape)
    shutil.rmtree(work.workspace, ignore_errors=True)
    try:
        weights, history = _fit_network(library, work, network, shape)
    finally:
        shutil.rmtree(work.workspace, ignore_errors=True)
    weights = {name: tensor.detach().cpu() for name, tensor in weights.items()}
    if work.init is not None and work.spec.init_share:
        # A new class has no earlier output to move towards, so it keeps its own.
        earlier = {name: tensor.clone() for name, tensor in weights.items()}
        inherit(earlier, work.init, library, shape)
        for name, tensor in weights.items():
            if tensor.is_floating_point():
                weights[name] = tensor.lerp(earlier[name], work.spec.init_share)
    return weights, history


def _fit_network(
    library: Library, work: Assignment, network: nn.Module, shape: Shape
) -> tuple[Tensors, list[LossPoint]]:
    listener = Listener(work.advance, work.record, partial(save_checkpoint, work.scratch))
    checkpoint = load_checkpoint(work.scratch)
    lesson, place = _lesson(work, shape), Place(work.devices)
    journal = Journal(lesson, place, listener, checkpoint)
    if journal.steps:
        work.say(f"resuming after step {journal.steps:,} of {lesson.steps:,}")
        work.advance(journal.steps)
    if len(work.devices) > 1:
        del checkpoint, journal
        return fit_on_several(work, network, lesson)
    return library.fit(network, lesson, place, journal), journal.history


def _lesson(work: Assignment, shape: Shape) -> Lesson:
    spec = work.spec
    assert spec.steps is not None
    draws = spec.steps * spec.batch
    replayed = math.floor(draws * spec.replay_share) if work.replay else 0
    if draws - replayed < len(work.frames):
        work.say(f"so short a run draws only {draws - replayed:,} of the {len(work.frames):,} frames")
    examples = stage([*work.frames, *spread(work.replay, replayed)], work.classes, work.workspace / "frames")
    return Lesson(spec, shape, len(work.classes), examples, own=len(work.frames))


def _tell_resizing(work: Assignment, library: Library, shape: Shape) -> None:
    counts = Counter(frame.sample.size_wh for frame in (*work.frames, *work.replay))
    changes = [
        (size, new) for size, _ in counts.most_common() if (new := library.resized_wh(size, shape.input_px)) != size
    ]
    if not changes:
        return
    told = ", ".join(f"{w}x{h} to {new_w}x{new_h}" for (w, h), (new_w, new_h) in changes[:_SIZES_TOLD])
    more = f", and {len(changes) - _SIZES_TOLD:,} more sizes" if len(changes) > _SIZES_TOLD else ""
    shrinks = any(new_w < w or new_h < h for (w, h), (new_w, new_h) in changes)
    advice = "; small targets shrink with them, so consider a larger --input-px" if shrinks else ""
    work.say(f"{work.spec.family_name} resizes frames, in training and in use: {told}{more}{advice}")
