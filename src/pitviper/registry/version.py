"""A model as it is served: its name, its TensorRT engine, and the check that it must pass first."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field

from pitviper.errors import InputError, LimitError, UnavailableError
from pitviper.model import (
    CARD_FILE,
    ONNX_INPUT,
    ONNX_OUTPUTS,
    TOP_K,
    FrameSize,
    ModelCard,
    load_model,
)
from pitviper.registry.triton_repository import PLAN_FILE
from pitviper.runtime import as_batch, decode
from pitviper.specs.base import Spec
from pitviper.specs.export import ExportSpec
from pitviper.store import FolderStore
from pitviper.store.manifest import digest_of, output_digest, read_manifest

#: A camera's usual size, and an odd one that shows a size frozen into the graph.
_PROBE_SIZES = (FrameSize(width=320, height=256), FrameSize(width=83, height=61))


class Version(Spec):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$")
    """Follows from the model's content, so it is the same on every machine. Answers carry it."""
    engine_frame: FrameSize | None = None
    """With a TensorRT engine: the largest frame that it takes."""


@dataclass(frozen=True)
class TensorRtPlan:
    plan: bytes
    frame: FrameSize
    max_batch: int

    @classmethod
    def read(cls, export: Path, model: Path) -> Self:
        """The engine in an export of this model. An export has its manifest only if it passed its check."""
        manifest = read_manifest(export, "export", ExportSpec.manifest)
        plans = [key for key in manifest["files"] if key.endswith(PLAN_FILE)]
        if len(plans) != 1:
            raise InputError(f"{export}: holds no TensorRT engine; make one with `pitviper export --format tensorrt`")
        source = {"role": "model", "digest": output_digest(read_manifest(model, "model", CARD_FILE))}
        if source not in manifest["job"]["inputs"]:
            raise InputError(f"{export}: was built from another model than {model}; export this one")
        plan = FolderStore(export).read_bytes(plans[0])
        if hashlib.sha256(plan).hexdigest() != manifest["files"][plans[0]].get("sha256"):
            raise InputError(f"{export / plans[0]}: damaged; export the model again")
        return cls(plan, FrameSize.parse(manifest["frame"], str(export)), manifest["max_batch"])


def version_of(model: Path, engine: TensorRtPlan | None = None) -> Version:
    card = load_model(model)
    # Users edit the threshold, and that changes the answers as much as other weights would.
    thresholds = (card.threshold, card.classifier.threshold) if card.classifier else (card.threshold,)
    digest = digest_of([read_manifest(model, "model", CARD_FILE)["files"], card.classes, *thresholds])
    name = f"{re.sub('[^A-Za-z0-9]', '', card.family)[:32] or 'model'}-{digest[:12]}"
    if engine:
        return Version(name=f"{name}-trt{hashlib.sha256(engine.plan).hexdigest()[:6]}", engine_frame=engine.frame)
    return Version(name=name)


def probe(session: Any, card: ModelCard, version: Version) -> None:
    """Raise InputError unless the model gives well-formed answers to a sky with a warm spot."""
    sizes = (version.engine_frame,) if version.engine_frame else card.input.frame_sizes or _PROBE_SIZES
    for size in sizes:
        frame = np.random.default_rng(0).integers(40, 48, (size.height, size.width), dtype=np.uint8)
        frame[size.height // 2 :, size.width // 2 :][:4, :7] = 220
        try:
            outputs = session.run(ONNX_OUTPUTS, {ONNX_INPUT: as_batch([frame], card.input.history)})
            boxes, scores, classes = shapes = [np.shape(output) for output in outputs]
            if not (scores == classes and boxes == (*scores, 4) and scores[0] == 1 and 0 < scores[1] <= TOP_K):
                raise ValueError(f"its outputs have the shapes {shapes}")
            if decode(outputs, card.classes, 0)[0].scores.max(initial=0) > 1.001:
                raise ValueError("its scores exceed 1")
        except (UnavailableError, LimitError):
            raise
        except Exception as error:
            cause = re.split(r"[;\n]", str(error))[0][:300]
            raise InputError(
                f"the model {version.name} fails on a {size.width}x{size.height} frame ({cause}); "
                "train or export it again"
            ) from None
