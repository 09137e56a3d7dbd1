"""Measuring the gap between datasets, and choosing the frames to label."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from pitviper.specs.base import JobSpec, Seed, Share

MAX_DATASETS = 12

#: DINOv2 cuts its input into patches of 14 px.
Side = Annotated[int, Field(ge=14, le=1288, multiple_of=14)]
SampleSize = Annotated[int, Field(ge=1, le=100_000)]
Embedder = Annotated[str, Field(min_length=1, max_length=1000)]

_DINOV2_MODULES = ("torch", "transformers")


class AnalyzeSpec(JobSpec):
    """A field that is None takes the default of this machine, from `resolved`, before the job is made."""

    step: ClassVar[str] = "analyze"
    service: ClassVar[str] = "analyzer"
    version: ClassVar[int] = 2
    kind: ClassVar[str] = "analysis"
    manifest: ClassVar[str] = "analysis.json"

    features: bool = True
    """Add the feature level (KDD and Vendi), which needs DINOv2, to the pixel level."""
    embedder: Embedder | None = None
    """A DINOv2 model: its name on the Hugging Face Hub, or its folder."""
    frame_sample: SampleSize | None = None
    """The most frames of each dataset to embed."""
    crop_sample: SampleSize | None = None
    """The most drone crops of each dataset to embed."""
    sweep_sample: SampleSize | None = None
    """The most of those crops to embed at every size of the sweep."""
    frame_px: Side = 644
    """The side at which frames are embedded: a multiple of 14, like `crop_px`."""
    crop_px: Side = 56
    sweep_px: tuple[Side, ...] = Field((28, 56, 112, 224), max_length=10)
    """Crop sizes of the sweep (the paper's Figure 6)."""
    kdd_subsets: int = Field(500, ge=2, le=10_000)
    kdd_subset_size: int = Field(50, ge=2, le=1000)
    seed: Seed = 0
    names: tuple[str, ...] = ()
    """What the datasets are called, the reference first. By default, as their folders are."""

    def resolved(self, gpu: bool) -> Self:
        """The paper's model on whole datasets with a GPU; otherwise what a laptop embeds in minutes."""
        frames, crops, sweep = (100_000, 100_000, 3000) if gpu else (64, 500, 100)
        return self.with_flags(
            embedder=self.embedder or _default_embedder(gpu),
            frame_sample=self.frame_sample or frames,
            crop_sample=self.crop_sample or crops,
            sweep_sample=self.sweep_sample or sweep,
        )

    def required_modules(self) -> tuple[str, ...]:
        return _DINOV2_MODULES if self.features else ()


class SelectSpec(JobSpec):
    """A field that is None takes the default of this machine, from `resolved`, before the job is made."""

    step: ClassVar[str] = "select"
    service: ClassVar[str] = "analyzer"
    version: ClassVar[int] = 3

    count: int = Field(100, ge=1, le=10_000)
    method: Literal["dinov2", "descriptor"] = "dinov2"
    """What is clustered: DINOv2's features, or a quick descriptor that needs no download."""
    embedder: Embedder | None = None
    """A DINOv2 model: its name on the Hugging Face Hub, or its folder."""
    frame_px: Side | None = None
    pool: SampleSize | None = None
    """The most frames to look at. Of more candidates, this many are taken at even steps."""
    min_score: Share | None = None
    """The least score of a pre-label. None means the model's own threshold."""
    seed: Seed = 0
    candidates: tuple[Annotated[int, Field(ge=0)], ...] = ()
    """Indices of the frames to choose among; empty means all."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.method == "descriptor" and (self.embedder or self.frame_px):
            raise ValueError("embedder and frame_px belong to the method dinov2; remove them or change the method")
        if self.pool is not None and self.pool < self.count:
            raise ValueError(f"pool ({self.pool}) is below count ({self.count}); raise it")
        return self

    def resolved(self, gpu: bool) -> Self:
        """Every candidate is embedded, so a CPU looks at fewer and smaller frames than the paper."""
        slow = self.method == "dinov2" and not gpu
        spec = self.with_flags(pool=self.pool or (max(2000, 2 * self.count) if slow else 20_000))
        if self.method == "descriptor":
            return spec
        return spec.with_flags(
            embedder=self.embedder or _default_embedder(gpu), frame_px=self.frame_px or (644 if gpu else 224)
        )

    def required_modules(self) -> tuple[str, ...]:
        return ("sklearn", *(_DINOV2_MODULES if self.method == "dinov2" else ()))


def _default_embedder(gpu: bool) -> str:
    return "facebook/dinov2-with-registers-large" if gpu else "facebook/dinov2-small"
