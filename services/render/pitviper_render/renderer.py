"""From a spec to labelled frames: plan the scenes, have Blender draw their targets, expose them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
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
from pitviper_render.blender.whole_frame import BlendFile
from pitviper_render.distributions import weighted_index
from pitviper_render.labels import styled
from pitviper_render.recipes.blend_scene import BlendScene
from pitviper_render.recipes.exposure import Recipe
from pitviper_render.recipes.mixing import recipe_shares
from pitviper_render.recipes.paper import Paper
from pitviper_render.recipes.radiometric import Radiometric
from pitviper_render.scene.background import Background, can_show
from pitviper_render.scene.sampling import UserMeshes, check_airframe_names, sample_scene
from pitviper_render.scene.scene import Scene
from pitviper_render.scene.timing import Timing, sample_timing
from pitviper_render.sprite_reuse import render_tracks
from pitviper_render.targets.airframe import Sprite, View
from pitviper_render.visibility import Visibility, VisibilityJudge

#: For each instant that a scene shows, its targets' sprites by index.
SceneSprites = dict[float, dict[int, Sprite]]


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
            Variant(
                share, recipe, profile, tuple(suitable(dataset, profile.scene.sky_share) for dataset in backgrounds)
            )
            for share, recipe, profile in recipe_shares(spec)
        ]
        # Neighbouring scenes share a background. With many backgrounds they share less, so that all are used.
        scenes_to_use_all = math.ceil(spec.scenes / sum(map(len, backgrounds)))
        self._scenes_per_group = min(spec.scenes_per_background, scenes_to_use_all)
        self.background = lru_cache(maxsize=1)(lambda which, index: Background(backgrounds[which], index))

    def frames(self, scene_indices: Sequence[int]) -> Iterator[tuple[int, Sample, Pixels]]:
        """Each frame of these scenes, with its index in the dataset."""
        plans = [self.plan(index) for index in scene_indices]
        for plan, sprites in zip(plans, draw_targets(plans), strict=True):
            yield from self._scene_frames(plan, sprites)

    def plan(self, index: int) -> ScenePlan:
        spec, group = self.spec, index // self._scenes_per_group
        variant = self._variants[0]
        if len(self._variants) > 1:
            shares = [variant.share for variant in self._variants]
            variant = self._variants[weighted_index(rng_for(spec.seed, "variant", group), shares)]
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
            times_s=timing.shown_s,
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
            raw_counts=self.spec.raw_counts,
        )
        if self._blend_file is None:
            return radiometric
        return BlendScene(self._blend_file, radiometric, rng_for(self.spec.seed, "blend scene", plan.index))

    def _scene_frames(self, plan: ScenePlan, sprites: SceneSprites) -> Iterator[tuple[int, Sample, Pixels]]:
        recipe, judge = self.recipe(plan), VisibilityJudge(plan.scene)
        scene_meta = _rounded(self._describe_scene(plan, recipe))
        # While the shutter is closed, several frames show one instant, with the same pixels and labels.
        for time_s, repeats in groupby(enumerate(plan.timing.shown_s), key=itemgetter(1)):
            exposure = recipe.expose(time_s, sprites[time_s])
            targets = judge(time_s, exposure, sprites[time_s])
            meta = {**scene_meta, **_rounded(_describe_instant(plan.scene, time_s, targets))}
            for frame, _ in repeats:
                index = plan.index * self.spec.frames_per_scene + frame
                yield index, self._sample(plan, index, frame, targets, meta), exposure.pixels

    def _describe_scene(self, plan: ScenePlan, recipe: Recipe) -> dict[str, Any]:
        return {
            "synthetic": True,
            **recipe.settings,
            "background": self.background(*plan.background_key).name,
            "window": asdict(plan.scene.window),
            "frame_rate_hz": plan.timing.frame_rate_hz,
            "pixel_pitch_um": plan.scene.pixel_pitch_um,
            "pitch_deg": np.degrees(plan.scene.pitch_rad),
        }

    def _sample(
        self, plan: ScenePlan, index: int, frame: int, targets: Mapping[int, Visibility], meta: Mapping[str, Any]
    ) -> Sample:
        spec, scene, is_video = self.spec, plan.scene, self.spec.frames_per_scene > 1
        style, looseness = plan.variant.profile.boxes, np.zeros(len(targets))
        if style.scatter:
            # One draw for a whole track, as labels in a video are carried from frame to frame.
            looseness = rng_for(spec.seed, "labels", plan.index).normal(size=len(scene.targets))[list(targets)]
        tight_xyxy = as_boxes([target.box_xyxy for target in targets.values()])
        # Stills from one background are as alike as frames of one recording, and must be split together.
        recording = plan.index if is_video else plan.index // self._scenes_per_group
        sample = Sample(
            name=f"synthetic-{spec.seed}-{index:07d}",
            size_wh=spec.size_wh,
            boxes_xyxy=styled(tight_xyxy, style, spec.size_wh, looseness).round(2),
            labels=tuple(scene.targets[number].airframe.label for number in targets),
            track_ids=tuple(_track_id(number) for number in targets) if is_video else None,
            sequence=f"synthetic-{spec.seed}-{recording:07d}",
            frame=frame if is_video else None,
            time_s=round(plan.timing.clock_s[frame], 6) if is_video else None,
            meta=meta,
        )
        return sample.ignoring([target.seen_by is None for target in targets.values()])


def draw_targets(plans: Sequence[ScenePlan]) -> list[SceneSprites]:
    """Every target of every frame, in one call to Blender."""
    tracks: dict[tuple[int, int], dict[float, View]] = defaultdict(dict)
    for position, plan in enumerate(plans):
        for time_s in dict.fromkeys(plan.timing.shown_s):
            for number, view in plan.scene.views(time_s).items():
                tracks[position, number][time_s] = view
    keys = sorted(tracks)
    drawn = render_tracks([list(tracks[key].values()) for key in keys])

    sprites: list[SceneSprites] = [{time_s: {} for time_s in plan.timing.shown_s} for plan in plans]
    for (position, number), track_sprites in zip(keys, drawn, strict=True):
        for time_s, sprite in zip(tracks[position, number], track_sprites, strict=True):
            sprites[position][time_s][number] = sprite
    return sprites


def suitable(backgrounds: StoredDataset, sky_share: Range | None) -> Sequence[int]:
    """The backgrounds that can show that much sky; all of them if none can."""
    everything = range(len(backgrounds))
    return [index for index in everything if can_show(Background(backgrounds, index), sky_share)] or everything


def _track_id(target_number: int) -> int:
    return target_number + 1


def _describe_instant(scene: Scene, time_s: float, targets: Mapping[int, Visibility]) -> dict[str, Any]:
    aim, views = scene.aim(time_s), scene.views(time_s)
    return {
        "scene_time_s": time_s,
        "focal_length_mm": aim.zoom * scene.focal_length_mm,
        "camera_motion": {"kind": scene.motion.kind, "shift_xy": aim.shift_xy, "zoom": aim.zoom},
        "targets": [_describe_target(scene, number, views[number], targets[number]) for number in targets],
    }


def _describe_target(scene: Scene, number: int, view: View, visibility: Visibility) -> dict[str, Any]:
    target = scene.targets[number]
    return {
        "airframe": target.airframe.name,
        "label": target.airframe.label,
        "track_id": _track_id(number),
        "seen": visibility.seen_by is not None,
        "seen_by": visibility.seen_by,
        "tight_box_xyxy": visibility.box_xyxy,
        "visible_share": visibility.visible_share,
        "range_m": np.linalg.norm(view.position_m),
        "span_px": target.airframe.span_m * view.focal_px / view.position_m[2],
        "rotation": view.rotation,
        "rise_k": {part.name: rise_k for part, rise_k in zip(target.airframe.parts, target.rise_k, strict=True)},
    }


def _rounded(value: Any) -> Any:
    """Plain JSON values, without digits that mean nothing."""
    if isinstance(value, (float, np.floating)):
        return round(float(value), 3)
    if isinstance(value, np.ndarray):
        return value.astype(float).round(3).tolist()
    if isinstance(value, dict):
        return {key: _rounded(member) for key, member in value.items()}
    if isinstance(value, (list, tuple)):
        return [_rounded(member) for member in value]
    return value
