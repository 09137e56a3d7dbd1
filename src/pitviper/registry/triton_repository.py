"""The layout of a model in a Triton repository."""

from pitviper.model import ONNX_FILE, ONNX_INPUT, ONNX_OUTPUTS, TOP_K, ModelCard
from pitviper.specs.export import TritonSettings
from pitviper.store import json_bytes

CONFIG_NAME = "config.pbtxt"
#: Beside each version's network: the class names and the threshold, which Triton does not know.
CARD_NAME = "card.json"
PLAN_FILE = "model.plan"


def model_config(card: ModelCard, settings: TritonSettings | None = None) -> str:
    """The text of config.pbtxt. It has no name, so Triton takes the folder's."""
    settings = settings or TritonSettings()
    boxes, scores, classes = ONNX_OUTPUTS
    sizes, history = card.input.frame_sizes, card.input.history
    height, width = (sizes[0].height, sizes[0].width) if len(sizes) == 1 else (-1, -1)
    # Triton batches only along a free axis. A graph for one frame states its own first axis instead.
    batches = card.input.max_batch > 1
    first = "" if batches else "1, "
    lines = [
        f'backend: "{"tensorrt" if settings.backend == "tensorrt" else "onnxruntime"}"',
        f"max_batch_size: {card.input.max_batch if batches else 0}",
        f'input {{ name: "{ONNX_INPUT}" data_type: TYPE_UINT8 dims: [{first}{history}, {height}, {width}] }}',
        f'output {{ name: "{boxes}" data_type: TYPE_FP32 dims: [{first}{TOP_K}, 4] }}',
        f'output {{ name: "{scores}" data_type: TYPE_FP32 dims: [{first}{TOP_K}] }}',
        f'output {{ name: "{classes}" data_type: TYPE_INT64 dims: [{first}{TOP_K}] }}',
        # Without batching this still selects the scheduler whose queue has a bound.
        "dynamic_batching {",
        f"  max_queue_delay_microseconds: {settings.queue_delay_us}",
        f"  default_queue_policy {{ max_queue_size: {settings.max_queue} }}",
        "}",
    ]
    if settings.backend == "tensorrt":
        lines.append("instance_group { count: 1 kind: KIND_GPU }")
    return "\n".join(lines) + "\n"


def repository_files(
    card: ModelCard, network: bytes, settings: TritonSettings | None = None, version: int = 1
) -> dict[str, bytes]:
    """A model's files by their keys in the repository, in the order in which to write them."""
    settings = settings or TritonSettings()
    folder = f"{settings.name}/{version}"
    return {
        f"{folder}/{PLAN_FILE if settings.backend == 'tensorrt' else ONNX_FILE}": network,
        f"{folder}/{CARD_NAME}": json_bytes(card.model_dump(mode="json")),
        f"{settings.name}/{CONFIG_NAME}": model_config(card, settings).encode(),
    }
