"""Exporting a model for another runtime."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from pitviper.specs.base import JobSpec, Spec

Format = Literal["onnx", "openvino", "tensorrt", "triton"]
Side = Annotated[int, Field(ge=32, le=4096)]

#: How many frames the check takes by default: of the user's dataset, and of the drawn ones.
DATASET_FRAMES = 1000
DRAWN_FRAMES = 48


class TritonSettings(Spec):
    backend: Literal["onnx", "tensorrt"] = "onnx"
    name: str = Field("pitviper", pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$")
    """The model's folder in the repository, and its name in requests."""
    max_queue: int = Field(64, ge=1, le=10_000)
    """Requests that may wait. Triton refuses further ones, which bounds its memory and latency."""
    queue_delay_us: int = Field(0, ge=0, le=1_000_000)
    """How long a request waits for others to share its batch. With 0, batches form only while the model is busy."""


class ExportSpec(JobSpec):
    step: ClassVar[str] = "export"
    service: ClassVar[str] = "trainer"
    version: ClassVar[int] = 3
    kind: ClassVar[str] = "export"
    manifest: ClassVar[str] = "export.json"

    format: Format = "onnx"
    precision: Literal["fp32", "fp16", "int8"] | None = None
    """Of the network's layers; boxes and decoding stay in float32. None means fp16 for TensorRT, else fp32."""
    width: Side = 640
    height: Side = 512
    """The frame that latency and GFLOPs are measured on. A TensorRT engine is tuned for it, and takes none larger."""
    max_batch: int | None = Field(None, ge=1, le=1024)
    """The largest batch. None means the model's own; for an engine, at most 8."""
    check_frames: int | None = Field(None, ge=1, le=100_000)
    """The most frames on which the export is compared with its model."""
    latency_runs: int = Field(100, ge=1, le=10_000)
    triton: TritonSettings = TritonSettings()
    gpu: str | None = Field(None, min_length=1, max_length=200)
    """The kind of card that an engine is for, such as Tesla T4. The default is that of the machine that builds it."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.format != "triton" and self.triton != TritonSettings():
            raise ValueError(f"Triton's settings do not apply to the format {self.format}; use --format triton")
        if self.precision == "int8" and self.runtime != "onnx":
            raise ValueError("int8 is for ONNX Runtime on a CPU; use --format onnx, or leave --precision out")
        if self.format == "openvino" and self.precision == "fp16":
            raise ValueError("OpenVINO chooses its precision when it loads a model; leave --precision out")
        if self.gpu and not self.needs_gpu:
            raise ValueError("gpu: only a TensorRT engine is made for one kind of card; remove it")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_gpu(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Only an engine's identity depends on a card."""
        return {key: value for key, value in dump(self).items() if key != "gpu" or value is not None}

    @property
    def runtime(self) -> str:
        """What runs the network: onnx, openvino or tensorrt."""
        return self.triton.backend if self.format == "triton" else self.format

    @property
    def needs_gpu(self) -> bool:
        """An engine fits only the kind of card that built it, so such a job belongs on the kind that serves."""
        return self.runtime == "tensorrt"

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.width, self.height

    def required_modules(self) -> tuple[str, ...]:
        return {"onnx": ("onnx",), "openvino": ("openvino", "onnx"), "tensorrt": ("tensorrt", "cuda", "onnx")}[
            self.runtime
        ]

    def environment(self) -> str:
        return "tensorrt" if self.needs_gpu else self.service

    def extra(self) -> str:
        return self.service if self.runtime == "onnx" else self.runtime
