"""The train job: all that is the same for every family."""

from collections import Counter
from importlib import import_module
from pathlib import Path

from pitviper.data import DRONE, Dataset
from pitviper.data.checks.fingerprints import TrainedOn, fingerprint
from pitviper.data.sensor import as_sensor_saw
from pitviper.jobs import ShardContext, Step
from pitviper.jobs.shard import Summary
from pitviper.model import (
    CLASSIFIER_FILES,
    INT8_FILE,
    ONNX_FILE,
    SHIPPED_MODEL,
    WEIGHTS_FILE,
    ClassifierCard,
    ModelCard,
    Stage,
    TrainingData,
    load_model,
    read_model_file,
)
from pitviper.model.drift import pixel_profile
from pitviper.specs.families import FAMILIES
from pitviper.specs.train import TrainSpec
from pitviper.store.manifest import WORK_FOLDER
from pitviper_trainer.curves import Curves
from pitviper_trainer.export.check import compare, objection
from pitviper_trainer.export.int8 import to_int8
from pitviper_trainer.family import TrainContext, Trained, TrainFunction
from pitviper_trainer.frames import MAX_HELD_OUT, FrameRef, split_frames, spread
from pitviper_trainer.replay import builtin_replay
from pitviper_trainer.threshold import answers_of, default_threshold

_LARGE_MODEL_PARAMETERS = 2_000_000


def train_model(context: ShardContext[TrainSpec]) -> Summary:
    # The same worker exports, where PyTorch may be absent.
    import torch

    from pitviper_trainer.device import choose_devices, explaining_memory_errors

    job, spec = context.job, context.spec
    assert spec.steps is not None
    family, devices = FAMILIES[spec.family_name], choose_devices(context.say)
    if len(devices) > 1 and not family.multi_device:
        context.say(f"{spec.family_name} trains on one device, so it takes the first")
        devices = devices[:1]
    datasets = {role: [source.dataset() for source in job.all_inputs(role)] for role in ("train", "replay")}
    init = job.input("init").path if job.all_inputs("init") else None
    own = [as_sensor_saw(dataset) for dataset in datasets["train"]]
    if init is not None and spec.builtin_replay:
        context.say("replaying built-in rendered frames, so that the model keeps what it knows of other sites")
        datasets["replay"] = [builtin_replay(init, own, torch.get_num_threads())]
    data = tuple(_describe(role, dataset) for role, group in datasets.items() for dataset in group)
    parent = load_model(init) if init else None
    classes = _classes(parent.classes if parent else (), data)
    frames, held_out = split_frames(own)
    replay, replay_held_out = split_frames([as_sensor_saw(dataset) for dataset in datasets["replay"]])

    name = f"{spec.family_name} {spec.size}" if spec.size else spec.family_name
    context.say(f"training {name} on {', '.join(map(str, devices))}: {len(frames):,} frames, {spec.steps:,} steps")
    if DRONE not in classes:
        context.say(f"no class is named {DRONE!r}, so this model gets no scores and a fixed default threshold")
    train: TrainFunction = import_module(f"pitviper_trainer.families.{family.package}").train
    curves = Curves(job.store)
    training = TrainContext(
        spec=spec,
        classes=classes,
        frames=frames,
        replay=replay,
        init=init,
        devices=devices,
        scratch=context.scratch,
        advance=context.advance,
        say=context.say,
        workspace=job.store.root / WORK_FOLDER / "workspace",
        record=curves.record,
        weights=job.input("weights").path if job.all_inputs("weights") else None,
    )
    with explaining_memory_errors():
        trained = train(training)
    curves.record(trained.loss_history)
    context.write_bytes(WEIGHTS_FILE, trained.weights)
    context.write_bytes(ONNX_FILE, trained.onnx)
    classifier = _hand_on_classifier(context, init) if DRONE in classes else None

    real = [frame for frame in frames if not frame.synthetic]
    threshold_frames = spread(held_out + replay_held_out, MAX_HELD_OUT) + spread(real, MAX_HELD_OUT) or frames
    if trained.parameters > _LARGE_MODEL_PARAMETERS:
        context.say("choosing the default threshold on the CPU, which takes a large model minutes")
    threshold, scores = _try_out(context, trained, classes, threshold_frames, torch.get_num_threads())
    return ModelCard(
        family=spec.family_name,
        classes=classes,
        input=trained.input,
        backends=trained.backends,
        unsupported=trained.unsupported,
        threshold=threshold,
        parameters=trained.parameters,
        network=trained.network,
        lineage=(*(parent.lineage if parent else ()), Stage(job=job.id, steps=spec.steps, data=data)),
        scores=scores,
        loss_history=trained.loss_history,
        pixel_profile=pixel_profile(frame.read() for frame in spread(real or frames, MAX_HELD_OUT)),
        trained_on=fingerprint([*datasets["train"], *datasets["replay"]], parent.trained_on if parent else TrainedOn()),
        classifier=classifier,
    ).model_dump(mode="json")


def _try_out(
    context: ShardContext[TrainSpec], trained: Trained, classes: tuple[str, ...], frames: list[FrameRef], threads: int
) -> tuple[float, dict[str, float]]:
    """The threshold, and the scores at it. An INT8 copy is written too, if it is as good on these frames."""
    copies = [to_int8(trained.onnx, threads)] if FAMILIES[context.spec.family_name].int8 else []
    found, *found_by_copies = answers_of([trained.onnx, *copies], classes, frames, trained.input.history, threads)
    samples = [frame.sample for frame in frames]
    threshold, scores = default_threshold(samples, found)
    for copy, found_by_copy in zip(copies, found_by_copies, strict=True):
        if reason := objection(compare(found, found_by_copy, threshold, samples)):
            context.say(f"tracking will be slower, as the model's INT8 copy is left out: {reason}")
        else:
            context.write_bytes(INT8_FILE, copy)
    return threshold, scores


def _hand_on_classifier(context: ShardContext[TrainSpec], init: Path | None) -> ClassifierCard | None:
    """The classifier needs only a detector's boxes. So a new detector gets that of its start, or the shipped one."""
    source = init if init and load_model(init).classifier else SHIPPED_MODEL
    if card := load_model(source).classifier:
        for name in CLASSIFIER_FILES:
            context.write_bytes(name, read_model_file(source, name))
    return card


def _describe(role: str, dataset: Dataset) -> TrainingData:
    return TrainingData(
        role=role,
        digest=dataset.digest,
        frames=len(dataset),
        synthetic_frames=sum(bool(sample.meta.get("synthetic")) for sample in dataset.samples),
        boxes=dict(sorted(Counter(label for sample in dataset.samples for label in sample.labels).items())),
    )


def _classes(inherited: tuple[str, ...], data: tuple[TrainingData, ...]) -> tuple[str, ...]:
    """The inherited classes keep their numbers. New ones follow: the drone first, then by name."""
    new = {label for described in data for label in described.boxes} - set(inherited)
    return (*inherited, *sorted(new, key=lambda label: (label != DRONE, label)))


TRAIN = Step(TrainSpec, train_model)
