"""What a recipe gives for one frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pitviper.arrays import Floats, Pixels
from pitviper_render.compositing import TargetPatch
from pitviper_render.scene.scene import Scene
from pitviper_render.targets.airframe import Sprite


@dataclass(frozen=True, eq=False)
class Exposure:
    pixels: Pixels
    #: The noisy image before any mapping to greys, in the patches' unit.
    sensed: Floats
    #: By the index of the scene's target.
    patches: dict[int, TargetPatch]


class Recipe(Protocol):
    """Turns one scene into frames, which must be asked for in order of time."""

    scene: Scene

    @property
    def settings(self) -> dict[str, Any]:
        """All that was drawn for this scene, as JSON values."""

    def expose(self, time_s: float, sprites: Mapping[int, Sprite]) -> Exposure: ...
