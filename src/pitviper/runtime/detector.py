"""Running a model of any family in ONNX Runtime."""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from pitviper.arrays import Array, Pixels
from pitviper.conditioning import Conditioned, condition
from pitviper.cpu import usable_cores
from pitviper.detections import Detections
from pitviper.errors import InputError, PitviperError
from pitviper.model import (
    CARD_FILE,
    INT8_FILE,
    ONNX_FILE,
    ONNX_INPUT,
    ONNX_OUTPUTS,
    ModelCard,
    has_int8_copy,
    load_model,
    read_model_file,
)
from pitviper.runtime.search import search


def open_session(onnx: bytes, threads: int | None = None) -> Any:
    """An ONNX Runtime session on the CPU. Loading from bytes keeps a stranger's model from naming other files."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Left alone, the runtime counts the host's cores and not the container's.
    options.intra_op_num_threads = threads or usable_cores()
    # Threads that spin between operators double a frame's CPU time, on cores that other cameras need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])


def model_session(folder: Path, threads: int | None = None, name: str = ONNX_FILE) -> Any:
    """A session for one of a model's ONNX files."""
    onnx = read_model_file(folder, name)
    try:
        return open_session(onnx, threads)
    except Exception as error:
        # The runtime's own errors share no base class but Exception.
        if not type(error).__module__.startswith("onnxruntime"):
            raise
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{folder / name}: cannot be loaded ({cause}); upgrade onnxruntime, or train the model again"
        ) from None


def as_batch(frames: Sequence[Array], history: int = 1) -> Array:
    """Frames [H, W] or stacks [history, H, W] of one size as the common input, uint8 [N, history, H, W].

    A lone frame stands in for its own past.
    """
    for frame in frames:
        is_stack = frame.ndim == 3 and len(frame) in (1, history)
        if frame.dtype != np.uint8 or not (frame.ndim == 2 or is_stack) or not frame.size:
            raise InputError(
                f"a frame must be uint8 [H, W], not {frame.dtype} {list(frame.shape)}; tone-map it to grey"
            )
    stacks = [frame.reshape(-1, *frame.shape[-2:]) for frame in frames]
    stacks = [stack if len(stack) == history else stack.repeat(history, axis=0) for stack in stacks]
    return np.stack(stacks) if len(stacks) > 1 else np.ascontiguousarray(stacks[0][None])


def decode(outputs: Sequence[Array], classes: tuple[str, ...], min_score: float) -> list[Detections]:
    """Each frame's detections, from the three outputs of any back end."""
    boxes, scores, numbers = (np.asarray(output, np.float64) for output in outputs)
    keep = (scores > 0) & (scores >= min_score)
    # A score that is no number fails every comparison, and would pass for an empty sky.
    if not (np.isfinite(scores).all() and np.isfinite(boxes[keep]).all()):
        raise PitviperError("the model's answer holds values that are not numbers; train or export it again")
    if numbers[keep].max(initial=0) >= len(classes) or numbers[keep].min(initial=0) < 0:
        raise InputError(f"{CARD_FILE} names fewer classes than {ONNX_FILE} reports; copy the model again")
    results = []
    for row, kept in enumerate(keep):
        labels = tuple([classes[int(number)] for number in numbers[row, kept].tolist()])
        results.append(Detections(boxes[row, kept], scores[row, kept], labels))
    return results


def run_session(session: Any, classes: tuple[str, ...], frame: Array, min_score: float, history: int = 1) -> Detections:
    """One frame, uint8 [H, W], or one stack, uint8 [history, H, W], through a session with the common signature."""
    return decode(session.run(ONNX_OUTPUTS, {ONNX_INPUT: as_batch([frame], history)}), classes, min_score)[0]


def run_batches(session: Any, card: ModelCard, frames: Sequence[Array], min_score: float) -> list[Detections]:
    """Frames or stacks of one size, in as few passes as the model takes."""
    results, step = [], card.input.max_batch
    for start in range(0, len(frames), step):
        batch = as_batch(frames[start : start + step], card.input.history)
        results += decode(session.run(ONNX_OUTPUTS, {ONNX_INPUT: batch}), card.classes, min_score)
    return results


class Detector:
    """A model folder, ready for frames. Several threads may call one detector."""

    def __init__(self, folder: Path | str, threads: int | None = None) -> None:
        self.folder = folder = Path(folder)
        self.card = load_model(folder)
        self._session, self._threads = model_session(folder, threads), threads

    @cached_property
    def _int8_session(self) -> Any:
        """Only tracking needs it, and loading it takes as long as searching an image."""
        return model_session(self.folder, self._threads, INT8_FILE) if has_int8_copy(self.folder) else self._session

    def detect(
        self, frame: Pixels | Conditioned, min_score: float | None = None, stack: Array | None = None
    ) -> Detections:
        """The objects in one frame, best first.

        Args:
            frame: White-hot grey of any size, uint8 or uint16 [H, W], as the camera gave it. For video, use a
                `pitviper.pipeline.Pipeline`, which also gives the model the frame's past.
            min_score: From 0 to 1. It defaults to the model's threshold.
            stack: For a `Conditioned` frame: its `frame` and that one's past, uint8 [3, h, w], from `pitviper.motion`.
                A model that takes one frame leaves it aside.

        Returns:
            Boxes as float [N, 4] of x0, y0, x1, y1 in the frame's own pixels, each with a score and a class name.

        Example:
            >>> found = Detector(Path("runs/halmstad/model")).detect(cv2.imread("sky.png", cv2.IMREAD_ANYDEPTH))
            >>> found.of("drone").boxes_xyxy
        """
        view = frame if isinstance(frame, Conditioned) else condition(frame)
        network = partial(run_session, self._session, self.card.classes, min_score=0, history=self.card.input.history)
        found = search(network, self.card, view, stack)
        return found.above(self.card.threshold if min_score is None else min_score)

    def detect_batch(
        self, frames: Sequence[Array], min_score: float | None = None, int8: bool = False
    ) -> list[Detections]:
        """The network's own answers for frames or stacks, as `as_batch` takes them: one pass each, unconditioned.

        With `int8`, the model's faster INT8 copy answers, if it has one.
        """
        min_score = self.card.threshold if min_score is None else min_score
        return run_batches(self._int8_session if int8 else self._session, self.card, frames, min_score)
