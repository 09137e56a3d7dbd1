"""Settings of the steps that make backgrounds."""

from typing import ClassVar

from pydantic import Field

from pitviper.specs.base import JobSpec, Seed


class BackgroundsSpec(JobSpec):
    """Procedural temperature maps."""

    step: ClassVar[str] = "backgrounds"
    service: ClassVar[str] = "bggen"

    count: int = Field(200, ge=1, le=1_000_000)
    seed: Seed = 0
    width: int = Field(1024, ge=64, le=4096)
    height: int = Field(768, ge=64, le=4096)
