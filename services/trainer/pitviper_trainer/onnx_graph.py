"""One of Pitviper's own networks as an ONNX file."""

import logging
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor, nn

OPSET = 18


def exported_graph(
    network: nn.Module,
    example: tuple[Tensor, ...],
    input_names: Sequence[str],
    output_names: Sequence[str],
    free_axes: tuple[dict[int, str], ...] | None = None,
) -> bytes:
    """The graph of a network on the CPU. `free_axes` names, for each input, the axes that may have any size."""
    # The exporter logs each optional library that it lacks, and warns of its own internals.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning), torch.no_grad():
        program = torch.onnx.export(
            network.eval(),
            example,
            input_names=list(input_names),
            output_names=list(output_names),
            dynamic_shapes=free_axes,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # These notes hold stack traces, with the paths of the machine that trained.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.input, *model.graph.output):
        part.ClearField("metadata_props")
    return model.SerializeToString()
