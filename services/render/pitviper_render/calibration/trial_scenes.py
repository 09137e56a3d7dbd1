"""A fixed set of scenes that can be exposed again and again, under different profiles."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pitviper.arrays import Boxes, Frame
from pitviper.boxes import as_boxes
from pitviper.data.stored import StoredDataset
from pitviper.rng import rng_for
from pitviper.specs.profile import Profile
from pitviper_render.blender.sprites import render_sprites
from pitviper_render.labels import can_be_seen, styled
from pitviper_render.recipes.radiometric import Radiometric
from pitviper_render.renderer import suitable
from pitviper_render.scene.background import Background
from pitviper_render.scene.sampling import sample_scene

#: Decoded backgrounds take about 10 MB each, so a large trial cuts several scenes from each.
_MOST_BACKGROUNDS = 64


@dataclass(frozen=True, eq=False)
class Take:
    frame: Frame
    #: Of the drones that can be seen.
    tight_xyxy: Boxes
    labels_xyxy: Boxes
    spans_px: list[float]
    airframes: list[str]


class TrialScenes:
    def __init__(
        self, profile: Profile, backgrounds: StoredDataset, size_wh: tuple[int, int], scenes: int, seed: int
    ) -> None:
        pool = rng_for(seed, "rehearsal").permutation(suitable(backgrounds, profile.scene.sky_share))
        chosen = [Background(backgrounds, int(index)) for index in pool[: min(scenes, _MOST_BACKGROUNDS)]]
        self._seed = seed
        self._backgrounds = [chosen[index % len(chosen)] for index in range(scenes)]
        self._scenes = [
            sample_scene(seed, index, profile, each, size_wh) for index, each in enumerate(self._backgrounds)
        ]
        views = [scene.views(0) for scene in self._scenes]
        sprites = iter(render_sprites([view for each in views for view in each.values()]))
        self._sprites = [{index: next(sprites) for index in each} for each in views]

    def takes(self, profile: Profile) -> Iterator[Take]:
        for index, scene in enumerate(self._scenes):
            recipe = Radiometric(scene, self._backgrounds[index], profile, self._seed, index)
            exposure = recipe.expose(0, self._sprites[index])
            seen = {
                scene.targets[target]: patch.box_xyxy
                for target, patch in exposure.patches.items()
                if patch.visible_share == 1 and can_be_seen(patch, exposure.sensed, exposure.pixels)
            }
            spans_px = [float(each.airframe.span_m * scene.focal_px / each.position_m[2]) for each in seen]
            frame, names = exposure.pixels.astype(np.uint8, copy=False), [each.airframe.name for each in seen]
            tight_xyxy = as_boxes(list(seen.values()))
            looseness = rng_for(self._seed, "labels", index).normal(size=len(seen))
            yield Take(frame, tight_xyxy, styled(tight_xyxy, profile.boxes, scene.size_wh, looseness), spans_px, names)
