"""Which of a scene's targets can be seen in each of its frames, and by what."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.boxes import clip_to_frame, sizes_wh
from pitviper.tonemap import tone_map
from pitviper_render.compositing import TargetPatch, extent_xyxy
from pitviper_render.labels import can_be_seen, shows_by_motion
from pitviper_render.recipes.exposure import Exposure
from pitviper_render.scene.scene import Scene
from pitviper_render.targets.airframe import Sprite

#: A detector remembers about this much of the past.
_MEMORY_S = 2.0
#: Earlier frames are kept this far apart, which bounds the memory of a long sequence at a high rate.
_SPACING_S = 0.09


@dataclass(frozen=True, eq=False)
class Visibility:
    """Of one target in one frame."""

    #: Around what shows of it; for one that is wholly hidden, around where it is.
    box_xyxy: Floats
    visible_share: float
    #: None for a target that is too faint or too hidden.
    seen_by: Literal["appearance", "motion"] | None


@dataclass(frozen=True, eq=False)
class _Frame:
    time_s: float
    sensed: Floats
    greys: Frame


class VisibilityJudge:
    """Takes the exposures of one scene in order of time."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._past: deque[_Frame] = deque()

    def __call__(self, time_s: float, exposure: Exposure, sprites: Mapping[int, Sprite]) -> dict[int, Visibility]:
        """For each target that is inside the frame, by its index."""
        now = _Frame(time_s, exposure.sensed, tone_map(exposure.pixels))
        while self._past and time_s - self._past[0].time_s > _MEMORY_S:
            self._past.popleft()
        found = {}
        for index, sprite in sprites.items():
            patch = exposure.patches.get(index)
            if patch is not None:
                found[index] = Visibility(patch.box_xyxy, patch.visible_share, self._seen_by(patch, now))
                continue
            whole_xyxy = extent_xyxy(sprite.part_ids > 0) / sprite.supersample + np.tile(sprite.origin_xy, 2)
            inside_xyxy = clip_to_frame(whole_xyxy[None], self._scene.size_wh)
            if (sizes_wh(inside_xyxy) > 0).all():
                found[index] = Visibility(inside_xyxy[0], 0, None)
        if not self._past or time_s - self._past[-1].time_s >= _SPACING_S:
            self._past.append(now)
        return found

    def _seen_by(self, patch: TargetPatch, now: _Frame) -> Literal["appearance", "motion"] | None:
        if can_be_seen(patch, now.sensed, now.greys):
            return "appearance"
        if not self._past:
            return None
        to_background = np.vstack([self._scene.to_background(now.time_s), [0, 0, 1]])
        # A fast target differs from the newest frame, and a slow one only from the oldest.
        for position in {0, len(self._past) // 2, len(self._past) - 1}:
            earlier = self._past[position]
            to_earlier = cv2.invertAffineTransform(self._scene.to_background(earlier.time_s)) @ to_background
            if shows_by_motion(patch, now.sensed, now.greys, earlier.sensed, earlier.greys, to_earlier):
                return "motion"
        return None
