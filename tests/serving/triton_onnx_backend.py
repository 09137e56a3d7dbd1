"""Stands in for NVIDIA's ONNX Runtime back end, which the Triton on PyPI lacks. Triton's Python back end runs it.

The server, its repository, its checks of shapes and its dynamic batching are the real ones.
"""

from pathlib import Path

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        path = Path(arguments["model_repository"], arguments["model_version"], "model.onnx")
        self._session = onnxruntime.InferenceSession(str(path), options)
        self._input = self._session.get_inputs()[0].name
        self._outputs = [output.name for output in self._session.get_outputs()]

    def execute(self, requests):
        """Requests that Triton has batched go through the network together, as in NVIDIA's back end."""
        parts = [triton.get_input_tensor_by_name(request, self._input).as_numpy() for request in requests]
        outputs = self._session.run(self._outputs, {self._input: np.concatenate(parts)})
        ends = np.cumsum([len(part) for part in parts])[:-1]
        return [
            triton.InferenceResponse([triton.Tensor(*named) for named in zip(self._outputs, arrays, strict=True)])
            for arrays in zip(*(np.split(output, ends) for output in outputs), strict=True)
        ]
