"""Settings of the steps that make backgrounds, and of the one that fetches photos for them."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, StringConstraints

from pitviper.specs.base import JobSpec, Seed

MAX_PHOTOS = 20_000

Count = Annotated[int, Field(ge=1, le=1_000_000)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
#: Three of these make a query, and Pixabay takes 100 characters.
Keyword = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1, max_length=32)]
Pool = Annotated[tuple[Keyword, ...], Field(min_length=1, max_length=100)]
Provider = Literal["pexels", "pixabay"]

FLORENCE = "florence-community/Florence-2-large"
#: Apache-2.0. The licence of FLUX.1-dev bars surveillance and military use, also of its pictures.
FLUX = "black-forest-labs/FLUX.2-klein-4B"


class BackgroundsSpec(JobSpec):
    """Procedural temperature maps."""

    step: ClassVar[str] = "backgrounds"
    service: ClassVar[str] = "bggen"
    version: ClassVar[int] = 7
    shards_per_process: ClassVar[int] = 8

    count: Count = 200
    seed: Seed = 0
    width: int = Field(1024, ge=64, le=4096)
    height: int = Field(768, ge=64, le=4096)


class SiteBackgroundsSpec(JobSpec):
    """Empty frames from the user's own thermal camera."""

    step: ClassVar[str] = "site-backgrounds"
    service: ClassVar[str] = "bggen"
    version: ClassVar[int] = 2

    count: Count = 200
    """The most frames to keep. They are spread evenly over the dataset."""


class PhotoBackgroundsSpec(JobSpec):
    """Visible-light photos made to look thermal, with no model."""

    step: ClassVar[str] = "photo-backgrounds"
    service: ClassVar[str] = "bggen"

    count: Count = 200
    """Each photo is used once before any is used again, with other weather."""
    seed: Seed = 0


class FluxBackgroundsSpec(JobSpec):
    """The paper's pipeline: Florence-2 describes each photo, and FLUX paints the description in false colour."""

    step: ClassVar[str] = "flux-backgrounds"
    service: ClassVar[str] = "bggen"

    count: Count = 200
    seed: Seed = 0
    width: int = Field(2048, ge=64, le=4096, multiple_of=16)
    height: int = Field(1024, ge=64, le=4096, multiple_of=16)
    captioner: Text = FLORENCE
    """A Florence-2 model: its name on the Hugging Face Hub, or its folder."""
    generator: Text = FLUX
    """A FLUX.1 or FLUX.2 klein pipeline: its name on the Hugging Face Hub, or its folder."""
    prompt: Text = (
        "Long-wave infrared thermal camera image in the ironbow false-colour palette. Cold sky is black and deep "
        "violet, clouds are purple, warm ground, trees and buildings are orange and yellow. Soft edges, no shadows, "
        "no text, no colour bar, an empty sky. The scene:"
    )
    """Goes before each caption."""
    steps: int = Field(4, ge=1, le=200)
    """Distilled models (klein, schnell) need 4."""
    guidance: float = Field(1.0, ge=0, le=30)
    attempts: int = Field(3, ge=1, le=20)
    """The most pictures to paint for each one that is asked for."""
    keep_rejected: bool = False
    """Keep pictures that look like visible light or have implausible heat; their metadata names the fault."""

    def required_modules(self) -> tuple[str, ...]:
        return ("torch", "transformers", "diffusers", "accelerate")


class PhotosSpec(JobSpec):
    """Photos from stock libraries, found by queries that take one keyword from each pool."""

    step: ClassVar[str] = "photos"
    service: ClassVar[str] = "bggen"
    kind: ClassVar[str] = "photo folder"

    providers: tuple[Provider, ...] = Field(("pexels", "pixabay"), min_length=1)
    count: int = Field(200, ge=1, le=MAX_PHOTOS)
    seed: Seed = 0
    per_page: int = Field(20, ge=3, le=80)
    """Results a request. Fewer give more varied photos, and take more requests."""
    environments: Pool = (
        *("field", "farmland", "forest", "hills", "mountains", "desert", "steppe", "marsh", "coast", "lake"),
        *("river", "harbour", "village", "suburb", "city skyline", "industrial area", "airfield", "power lines"),
    )
    weather: Pool = ("clear sky", "cloudy", "overcast", "fog", "rain", "snow", "storm", "dusk", "night")
    angles: Pool = ("horizon", "panorama", "low angle", "distant view", "wide angle")
