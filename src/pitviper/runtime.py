"""Running a model of any family in ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from pitviper.arrays import Frame
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.jobs.launchers import usable_cores
from pitviper.model import CARD_FILE, ONNX_FILE, ONNX_INPUT, ONNX_OUTPUTS, load_model, read_model_file


def open_session(onnx: bytes, threads: int | None = None) -> Any:
    """An ONNX Runtime session on the CPU. Loading from bytes keeps a stranger's model from naming other files."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Left alone, the runtime counts the host's cores and not the container's.
    options.intra_op_num_threads = threads or usable_cores()
    # Idle threads would spin between frames, on the cores that decode the next one.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])


def run_session(session: Any, classes: tuple[str, ...], frame: Frame, min_score: float) -> Detections:
    """One frame through a session that has the common signature."""
    if frame.dtype != np.uint8 or frame.ndim != 2 or not frame.size:
        raise InputError(f"a frame must be uint8 [H, W], not {frame.dtype} {list(frame.shape)}; tone-map it to grey")
    outputs = session.run(ONNX_OUTPUTS, {ONNX_INPUT: np.ascontiguousarray(frame)[None, None]})
    boxes, scores, numbers = (output[0].astype(np.float64) for output in outputs)
    keep = (scores > 0) & (scores >= min_score)
    if numbers[keep].max(initial=0) >= len(classes):
        raise InputError(f"{CARD_FILE} names fewer classes than {ONNX_FILE} reports; copy the model again")
    return Detections(boxes[keep], scores[keep], tuple(classes[int(number)] for number in numbers[keep]))


class Detector:
    """A model folder, ready for frames. Several threads may call one detector."""

    def __init__(self, folder: Path, threads: int | None = None) -> None:
        self.card = load_model(folder)
        onnx = read_model_file(folder, ONNX_FILE)
        try:
            self._session = open_session(onnx, threads)
        except Exception as error:
            # The runtime's own errors share no base class but Exception.
            if not type(error).__module__.startswith("onnxruntime"):
                raise
            cause = str(error).splitlines()[0]
            raise InputError(f"{folder / ONNX_FILE}: cannot be loaded ({cause}); upgrade onnxruntime") from None

    def detect(self, frame: Frame, min_score: float | None = None) -> Detections:
        """The objects in a uint8 [H, W] frame of any size. `min_score` defaults to the model's threshold."""
        min_score = self.card.threshold if min_score is None else min_score
        return run_session(self._session, self.card.classes, frame, min_score)
