"""Frames of a user's .blend scene: whole-frame Cycles, under a background's sky, through the radiometric camera.

Only the geometry and the active camera are taken from a scene. Lights, shaders, volumes, hair and point clouds are not,
and leaves that a texture cuts out show as whole cards. Cycles uses a GPU where it finds one, and its pixels may then
differ slightly from a CPU's.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pitviper.arrays import Floats
from pitviper_render.blender.whole_frame import BlendFile, Shot
from pitviper_render.compositing import TargetPatch, blurred, smeared, target_patch
from pitviper_render.recipes.exposure import Exposure
from pitviper_render.recipes.radiometric import Radiometric
from pitviper_render.recipes.weather import surface_radiance
from pitviper_render.scene.background import cut
from pitviper_render.targets.airframe import Sprite


class BlendScene:
    """Looks at a random part of what the scene's own camera frames, through the lens that was drawn."""

    def __init__(self, blend_file: BlendFile, radiometric: Radiometric, rng: np.random.Generator) -> None:
        self._blend_file, self._radiometric = blend_file, radiometric
        scene = radiometric.scene
        own_half_deg = math.degrees(math.atan(0.5 / blend_file.focal_widths))
        half_deg = math.degrees(math.atan(scene.size_wh[0] / 2 / scene.focal_px))
        room_deg = max(own_half_deg - half_deg, 2)
        # A long lens aimed anywhere in a wide view would mostly see only ground or only sky.
        yaw_deg, pitch_deg = rng.uniform(-1, 1, 2) * [room_deg, min(room_deg, 2 * half_deg) / 2]
        self._shot = Shot(scene.size_wh, scene.focal_px, yaw_deg=yaw_deg, pitch_deg=pitch_deg)
        self._rise_k = np.array([rng.uniform(*surface.rise_k) for surface in blend_file.surfaces])
        #: Targets stay level in the scene's world, so they take the pitch of its camera.
        self.scene = replace(scene, pitch_rad=math.asin(np.clip(blend_file.camera_to_world(self._shot)[2, 2], -1, 1)))

    @property
    def settings(self) -> dict[str, Any]:
        rises = {surface.name: rise for surface, rise in zip(self._blend_file.surfaces, self._rise_k, strict=True)}
        turn_deg = [self._shot.yaw_deg, self._shot.pitch_deg]
        return {**self._radiometric.settings, "blend_scene": {"turn_deg": turn_deg, "rise_k": rises}}

    def expose(self, time_s: float, sprites: Mapping[int, Sprite]) -> Exposure:
        scene, weather, blur_px = self.scene, self._radiometric.weather, self._radiometric.camera.blur_px
        views, aim = scene.views(time_s), scene.aim(time_s)
        principal_x, principal_y = np.array(scene.size_wh) / 2 + aim.shift_xy
        layers = self._blend_file.render(
            replace(self._shot, focal_px=aim.zoom * scene.focal_px, principal_xy=(principal_x, principal_y)),
            list(views.values()),
            [self._radiometric.target_radiance(index, time_s) for index in views],
            surface_radiance(self._blend_file.surfaces, self._rise_k, weather),
            extinction_per_m=(weather.extinction_per_km + weather.fog_per_km) / 1000,
            air_radiance=weather.air_radiance,
        )
        sky = cut(self._radiometric.background.sky_radiance, scene.to_sky(time_s), scene.size_wh)
        sharp = layers.radiance + (1 - layers.coverage) * sky
        patches = {
            index: found
            for index, coverage in zip(views, layers.target_coverage, strict=True)
            if index in sprites and (found := _find(sprites[index], coverage, sharp, blur_px)) is not None
        }
        on_focal_plane = blurred(smeared(sharp, scene.picture_smear_xy(time_s)), blur_px)
        return self._radiometric.capture(on_focal_plane, patches, time_s)


def _find(sprite: Sprite, coverage: Floats, sharp: Floats, blur_px: float) -> TargetPatch | None:
    """The patch of a target that is already in `sharp`. Its sprite gives the box to a fraction of a pixel."""
    shape = np.zeros(sprite.part_ids.shape, np.float32)
    found = target_patch(sprite, shape, 0, sharp, blur_px=blur_px, smear_xy=np.zeros(2), hidden=coverage == 0)
    if found is None:
        return None
    patch, covered = sharp[found.rows, found.columns], coverage[found.rows, found.columns] > 0
    behind = patch.min() if covered.all() else np.median(patch[~covered])
    return replace(found, difference=blurred(covered * (patch - behind), blur_px))
