"""From a spec to labelled frames: plan the scenes, have Blender draw their targets, expose them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from pitviper.arrays import Pixels
from pitviper.boxes import as_boxes
from pitviper.data import Sample
from pitviper.data.stored import StoredDataset
from pitviper.rng import rng_for
from pitviper.specs.base import Range
from pitviper.specs.profile import Profile
from pitviper.specs.render import RenderSpec
from pitviper.tonemap import tone_map
from pitviper_render.blender.sprites import render_sprites
from pitviper_render.blender.whole_frame import BlendFile
from pitviper_render.labels import can_be_seen, styled
from pitviper_render.recipes.blend_scene import BlendScene
from pitviper_render.recipes.exposure import Exposure, Recipe
from pitviper_render.recipes.mixing import recipe_shares
from pitviper_render.recipes.paper import Paper
from pitviper_render.recipes.radiometric import Radiometric
from pitviper_render.scene.background import Background, can_show
from pitviper_render.scene.sampling import UserMeshes, check_airframe_names, sample_scene
from pitviper_render.scene.scene import Scene
from pitviper_render.scene.timing import Timing, sample_timing
from pitviper_render.targets.airframe import Sprite

#: For each frame of a scene, its targets' sprites by index.
SceneSprites = list[dict[int, Sprite]]


@dataclass(frozen=True)
class Variant:
    """One way to make a scene, and the share of scenes that are made so."""

    share: float
    recipe: str
    profile: Profile
    #: For each set of backgrounds, the indices of those that suit the profile.
    pools: tuple[Sequence[int], ...]


@dataclass(frozen=True)
class ScenePlan:
    index: int
    variant: Variant
    #: Which set of backgrounds, and which of its members.
    background_key: tuple[int, int]
    scene: Scene
    timing: Timing


class Renderer:
    """Makes any scene of a spec from its index alone."""

    def __init__(
        self,
        spec: RenderSpec,
        backgrounds: Sequence[StoredDataset],
        user_meshes: UserMeshes,
        blend_file: BlendFile | None = None,
    ) -> None:
        check_airframe_names(spec.profile.targets)
        self.spec, self._user_meshes, self._blend_file = spec, user_meshes, blend_file
        self._variants = [
            Variant(share, recipe, profile, tuple(suitable(each, profile.scene.sky_share) for each in backgrounds))
            for share, recipe, profile in recipe_shares(spec)
        ]
        # Neighbouring scenes share a background. With many backgrounds they share less, so that all are used.
        self._scenes_per_group = min(spec.scenes_per_background, -(-spec.scenes // sum(map(len, backgrounds))))
        self.background = lru_cache(maxsize=1)(lambda which, index: Background(backgrounds[which], index))

    def frames(self, scene_indices: Sequence[int]) -> Iterator[tuple[int, Sample, Pixels]]:
        """Each frame of these scenes, with its index in the dataset."""
        plans = [self.plan(index) for index in scene_indices]
        for plan, sprites in zip(plans, draw_targets(plans), strict=True):
            recipe = self.recipe(plan)
            for frame, time_s in enumerate(plan.timing.shown_s):
                yield self.labelled(plan, frame, recipe, recipe.expose(time_s, sprites[frame]))

    def plan(self, index: int) -> ScenePlan:
        spec, group = self.spec, index // self._scenes_per_group
        shares = np.cumsum([variant.share for variant in self._variants])
        variant = self._variants[np.searchsorted(shares[:-1], rng_for(spec.seed, "variant", group).random(), "right")]
        turn, which = divmod(group, len(variant.pools))
        background_key = which, variant.pools[which][turn % len(variant.pools[which])]
        timing = sample_timing(rng_for(spec.seed, "timing", index), spec, variant.profile.motion)
        scene = sample_scene(
            spec.seed,
            index,
            variant.profile,
            self.background(*background_key),
            spec.size_wh,
            user_meshes=self._user_meshes,
            duration_s=float(timing.clock_s[-1]),
            lamp=variant.recipe == "paper",
        )
        plan = ScenePlan(
            index, variant, background_key, scene, timing.first(spec.count - index * spec.frames_per_scene)
        )
        # A .blend scene's own camera decides the pitch, which Blender must know before it draws the targets.
        return plan if self._blend_file is None else replace(plan, scene=self.recipe(plan).scene)

    def recipe(self, plan: ScenePlan) -> Recipe:
        if plan.variant.recipe == "paper":
            return Paper(plan.scene, self.background(*plan.background_key), self.spec.seed, plan.index)
        radiometric = Radiometric(
            plan.scene,
            self.background(*plan.background_key),
            plan.variant.profile,
            self.spec.seed,
            plan.index,
            frame_interval_s=1 / plan.timing.frame_rate_hz,
            raw_counts=self.spec.raw_counts,
        )
        if self._blend_file is None:
            return radiometric
        return BlendScene(self._blend_file, radiometric, rng_for(self.spec.seed, "blend scene", plan.index))

    def labelled(self, plan: ScenePlan, frame: int, recipe: Recipe, exposure: Exposure) -> tuple[int, Sample, Pixels]:
        spec, scene = self.spec, plan.scene
        picture = tone_map(exposure.pixels)
        seen = {
            index: patch.box_xyxy
            for index, patch in exposure.patches.items()
            if can_be_seen(patch, exposure.sensed, picture)
        }
        index, is_video = plan.index * spec.frames_per_scene + frame, spec.frames_per_scene > 1
        # One draw for a whole track, as labels in a video are carried from frame to frame.
        looseness = rng_for(spec.seed, "labels", plan.index).normal(size=len(scene.targets))[list(seen)]
        sample = Sample(
            name=f"synthetic-{spec.seed}-{index:07d}",
            size_wh=spec.size_wh,
            boxes_xyxy=styled(as_boxes(list(seen.values())), plan.variant.profile.boxes, spec.size_wh, looseness).round(
                2
            ),
            labels=tuple(scene.targets[each].airframe.label for each in seen),
            track_ids=tuple(each + 1 for each in seen) if is_video else None,
            # Stills from one background are as alike as frames of one recording, and must be split together.
            sequence=f"synthetic-{spec.seed}-{plan.index if is_video else plan.index // self._scenes_per_group:07d}",
            frame=frame if is_video else None,
            time_s=round(plan.timing.clock_s[frame], 6) if is_video else None,
            meta=_rounded(
                {
                    "synthetic": True,
                    **recipe.settings,
                    "background": self.background(*plan.background_key).name,
                    **_describe(scene, plan.timing.shown_s[frame], exposure, seen),
                }
            ),
        )
        return index, sample, exposure.pixels


def draw_targets(plans: Sequence[ScenePlan]) -> list[SceneSprites]:
    """Every target of every frame, in one call to Blender."""
    views = [[plan.scene.views(time_s) for time_s in plan.timing.shown_s] for plan in plans]
    sprites = iter(render_sprites([view for scene in views for frame in scene for view in frame.values()]))
    return [[{index: next(sprites) for index in frame} for frame in scene] for scene in views]


def suitable(backgrounds: StoredDataset, sky_share: Range | None) -> Sequence[int]:
    """The backgrounds that can show that much sky; all of them if none can."""
    everything = range(len(backgrounds))
    return [index for index in everything if can_show(Background(backgrounds, index), sky_share)] or everything


def _describe(scene: Scene, time_s: float, exposure: Exposure, seen: Mapping[int, Any]) -> dict[str, Any]:
    views = scene.views(time_s)
    return {
        "time_s": time_s,
        "focal_length_mm": scene.focal_length_mm,
        "pixel_pitch_um": scene.pixel_pitch_um,
        "pitch_deg": np.degrees(scene.pitch_rad),
        "window": vars(scene.window),
        "targets": [
            {
                "airframe": views[index].airframe.name,
                "label": views[index].airframe.label,
                "seen": index in seen,
                "tight_box_xyxy": patch.box_xyxy,
                "visible_share": patch.visible_share,
                "range_m": np.linalg.norm(views[index].position_m),
                "span_px": views[index].airframe.span_m * scene.focal_px / views[index].position_m[2],
                "rotation": views[index].rotation,
                "rise_k": {
                    part.name: rise_k
                    for part, rise_k in zip(views[index].airframe.parts, scene.targets[index].rise_k, strict=True)
                },
            }
            for index, patch in exposure.patches.items()
        ],
    }


def _rounded(value: Any) -> Any:
    """Plain JSON values, without digits that mean nothing."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_rounded(each) for each in value]
    return round(float(value), 3) if isinstance(value, float | np.floating) else value
