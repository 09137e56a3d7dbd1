"""The export job: convert, check, measure, and only then write."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import cycle, groupby, islice

import onnx

from pitviper.arrays import Array
from pitviper.cpu import usable_cores
from pitviper.data import Sample
from pitviper.data.review import model_labelled
from pitviper.detections import Detections
from pitviper.errors import InputError, PitviperError
from pitviper.jobs import ShardContext, Step
from pitviper.jobs.shard import Summary
from pitviper.model import CARD_FILE, CLASSIFIER_FILES, ONNX_FILE, ModelCard, load_model, read_model_file
from pitviper.registry.triton_repository import CARD_NAME, PLAN_FILE, repository_files
from pitviper.runtime import Detector, as_batch, decode
from pitviper.specs.export import ExportSpec
from pitviper.store import json_bytes
from pitviper.store.manifest import FORMAT_VERSION
from pitviper_trainer.export.built import Built, Run, first_line
from pitviper_trainer.export.check import Check, compare, objection
from pitviper_trainer.export.cost import count_gflops, time_runs
from pitviper_trainer.export.drawn import drawn_stack
from pitviper_trainer.export.input_cast import with_input_cast_first
from pitviper_trainer.export.int8 import to_int8
from pitviper_trainer.export.precision import to_half
from pitviper_trainer.frames import FrameRef

_BUILDERS = {"onnx": "onnx_file", "openvino": "openvino_ir", "tensorrt": "tensorrt_engine"}
#: An exporter may freeze the batch size that it was shown into a graph that claims to be dynamic.
_BATCH_SIZES = (3, 1, 8)


def export_model(context: ShardContext[ExportSpec]) -> Summary:
    spec, folder = context.spec, context.job.input("model").path
    threads = usable_cores()
    source = Detector(folder, threads)
    original = read_model_file(folder, ONNX_FILE)
    card = load_model(folder)
    card = card.changed("options", {"input": {"max_batch": spec.max_batch}})
    network = _in_precision(original, spec)
    if spec.needs_gpu:
        context.say("building a TensorRT engine, which can take minutes")
    builder = import_module(f"pitviper_trainer.export.{_BUILDERS[spec.runtime]}")
    built: Built = builder.build(network, spec, threads)

    check = _checked(context, source, card, built.strict_run or built.run)
    batch = drawn_stack(1, spec.size_wh, card.input.history)[None]
    latency = time_runs(built.run, batch, spec.latency_runs, context.advance)
    gflops = count_gflops(original, batch, threads)

    if spec.format == "triton":
        files = repository_files(card, built.files[PLAN_FILE if spec.needs_gpu else ONNX_FILE], spec.triton)
    else:
        files = {**built.files, CARD_NAME: json_bytes(card.model_dump(mode="json"))}
    for key, data in files.items():
        context.write_bytes(key, data)
    if (spec.format, spec.precision) == ("onnx", "int8"):
        _make_a_model_folder(context, card)
    return {
        "exported_as": spec.format,
        "precision": spec.precision,
        "family": card.family,
        "classes": list(card.classes),
        "threshold": card.threshold,
        "max_batch": spec.max_batch,
        "parameters": card.parameters,
        "frame": {"width": spec.width, "height": spec.height},
        "gflops": gflops,
        "runtime": built.runtime,
        "device": built.device,
        "latency": latency,
        "check": check,
    }


def _in_precision(network: bytes, spec: ExportSpec) -> bytes:
    if spec.precision == "int8":
        return to_int8(network)
    if spec.precision == "fp32" and not spec.needs_gpu:
        return network
    # The FP16 file is for TensorRT too, wherever it is made.
    model = with_input_cast_first(onnx.load_from_string(network))
    return (to_half(model) if spec.precision == "fp16" else model).SerializeToString()


def _make_a_model_folder(context: ShardContext[ExportSpec], card: ModelCard) -> None:
    """With a model.json, the export is a MODEL to every command that only runs one."""
    header = {
        "format": "pitviper",
        "format_version": FORMAT_VERSION,
        "kind": "model",
        "precision": context.spec.precision,
    }
    copied = CLASSIFIER_FILES if card.classifier else ()
    for name in copied:
        context.write_bytes(name, read_model_file(context.job.input("model").path, name))
    files = {name: context.files[name] for name in (ONNX_FILE, *copied)}
    origin = {"job": {"id": context.job.id, **context.job.record}, "files": files}
    context.write_bytes(CARD_FILE, json_bytes(header | card.model_dump(mode="json") | origin))


def _checked(context: ShardContext[ExportSpec], source: Detector, card: ModelCard, run: Run) -> Check:
    """The model sees one frame at a time, and the export batches of them."""
    spec, data = context.spec, context.job.all_inputs("data")
    frames, labelled = _frames(context, card)
    expected: list[Detections] = []
    found: list[Detections] = []

    def refusal(cause: str) -> InputError:
        fixes = ["use --precision fp32"] if spec.precision != "fp32" else ["use another --format"]
        fixes += [] if labelled else ["check it on your own labelled frames with --data"]
        return InputError(f"the export is refused, as {cause}; {', or '.join(fixes)}")

    for batch in _batches(frames, card.input.max_batch):
        expected += [source.detect_batch([frame], 0)[0] for frame in batch]
        try:
            answers = decode(run(as_batch(batch, card.input.history)), card.classes, 0)
        except MemoryError:
            raise
        except Exception as error:
            # No two runtimes share a base class for their errors.
            cause = str(error).partition(";")[0] if isinstance(error, PitviperError) else first_line(error)
            raise refusal(f"it fails on a batch of {len(batch)} ({cause:.300})") from None
        if len(answers) != len(batch):
            raise refusal(f"it gives {len(answers)} answers to a batch of {len(batch)}")
        found += answers
        context.advance(2 * len(batch))
    check = compare(expected, found, card.threshold, labelled)
    if reason := objection(check):
        raise refusal(reason)
    if data and check["loss"] is None:
        raise InputError(
            f"{data[0].path}: the model finds nothing here, so these frames cannot check an export; "
            "give frames with drones, or leave --data out"
        )
    return check


def _frames(context: ShardContext[ExportSpec], card: ModelCard) -> tuple[Iterator[Array], Sequence[Sample]]:
    """The frames of the check, with their past if the model takes one, and their labels if these are ground truth."""
    spec, count, history = context.spec, context.spec.check_frames, card.input.history
    assert count is not None
    if context.job.all_inputs("data"):
        dataset = context.job.input("data").dataset()
        positions = [index * len(dataset) // count for index in range(count)]
        is_ground_truth = dataset.labelled and not model_labelled(dataset.samples)
        stacks = (FrameRef(dataset, position).read_stack(history) for position in positions)
        return stacks, [dataset.samples[index] for index in positions if is_ground_truth]
    # A last quarter of another, odd size shows a size that was frozen into the graph.
    odd_wh = spec.size_wh if card.input.frame_sizes else (max(spec.width // 2 + 3, 32), max(spec.height // 2 + 1, 32))
    sizes_wh = [spec.size_wh] * (count - count // 4) + [odd_wh] * (count // 4)
    return (drawn_stack(index, size_wh, history) for index, size_wh in enumerate(sizes_wh)), ()


def _batches(frames: Iterator[Array], largest: int) -> Iterator[list[Array]]:
    sizes = cycle(_BATCH_SIZES)
    for _, alike in groupby(frames, key=lambda frame: frame.shape[-2:]):
        while batch := list(islice(alike, min(next(sizes), largest))):
            yield batch


EXPORT = Step(ExportSpec, export_model)
