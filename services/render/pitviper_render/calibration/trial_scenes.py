"""A fixed set of scenes that can be exposed again and again, under different profiles."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from pitviper.arrays import Boxes, Frame
from pitviper.boxes import as_boxes
from pitviper.data.stored import StoredDataset
from pitviper.rng import rng_for
from pitviper.specs.profile import Profile
from pitviper_render.blender.sprites import render_sprites
from pitviper_render.labels import can_be_seen, styled
from pitviper_render.recipes.radiometric import Radiometric
from pitviper_render.recipes.scenery import Scenery
from pitviper_render.renderer import suitable
from pitviper_render.scene.background import Background
from pitviper_render.scene.sampling import sample_scene

#: Decoded backgrounds take about 10 MB each, so a large trial cuts several scenes from each.
_MOST_BACKGROUNDS = 64


@dataclass(frozen=True, eq=False)
class TrialFrame:
    pixels: Frame
    #: Of the drones that can be seen.
    tight_xyxy: Boxes
    labels_xyxy: Boxes
    spans_px: list[float]
    airframes: list[str]


class TrialBackgrounds:
    """Keeps backgrounds decoded from one set of scenes to the next, since most sets choose the same ones."""

    def __init__(self, dataset: StoredDataset) -> None:
        self.dataset = dataset
        self.background = lru_cache(maxsize=_MOST_BACKGROUNDS)(partial(Background, dataset))


class TrialScenes:
    def __init__(
        self, profile: Profile, backgrounds: TrialBackgrounds, size_wh: tuple[int, int], scenes: int, seed: int
    ) -> None:
        pool = rng_for(seed, "trial scenes").permutation(suitable(backgrounds.dataset, profile.scene.sky_share))
        chosen = [backgrounds.background(int(index)) for index in pool[: min(scenes, _MOST_BACKGROUNDS)]]
        self._seed = seed
        self._backgrounds = [chosen[index % len(chosen)] for index in range(scenes)]
        self._scenes = [
            sample_scene(seed, index, profile, background, size_wh)
            for index, background in enumerate(self._backgrounds)
        ]
        sprites = iter(render_sprites([view for scene in self._scenes for view in scene.views(0).values()]))
        self._sprites = [{number: next(sprites) for number in scene.views(0)} for scene in self._scenes]
        # Most trials change only the camera or the targets, and find each scene's scenery as the last one left it.
        self._scenery = lru_cache(maxsize=scenes)(Scenery)

    def frames(self, profile: Profile) -> Iterator[TrialFrame]:
        for index, scene in enumerate(self._scenes):
            recipe = Radiometric(
                scene, self._backgrounds[index], profile, self._seed, index, make_scenery=self._scenery
            )
            exposure = recipe.expose(0, self._sprites[index])
            seen = {
                scene.targets[number]: patch.box_xyxy
                for number, patch in exposure.patches.items()
                if patch.visible_share == 1 and can_be_seen(patch, exposure.sensed, exposure.pixels)
            }
            tight_xyxy = as_boxes(list(seen.values()))
            looseness = rng_for(self._seed, "labels", index).normal(size=len(seen))
            yield TrialFrame(
                pixels=exposure.pixels.astype(np.uint8, copy=False),
                tight_xyxy=tight_xyxy,
                labels_xyxy=styled(tight_xyxy, profile.boxes, scene.size_wh, looseness),
                spans_px=[float(target.airframe.span_m * scene.focal_px / target.position_m[2]) for target in seen],
                airframes=[target.airframe.name for target in seen],
            )
