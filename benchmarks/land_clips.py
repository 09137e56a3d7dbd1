"""Video made from real frames of land: with a rendered drone, with another flyer, and with none.

Only the target's picture comes from Pitviper's renderer. Its path, the camera and the recorder are made here, so that
a detector gains nothing by having learnt the renderer's own.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.land_movers import Mover, cut_out_movers
from pitviper.data import DRONE
from pitviper.rng import log_uniform, rng_for

#: Raise it whenever the clips change, since they are cached under it.
VERSION = 1
RATE_HZ = 25
FLIGHT_FRAMES, EMPTY_FRAMES = 100, 75
_AIRFRAMES = ("phantom", "mavic", "inspire", "mini", "open-frame", "hexacopter")
_DRONE_WIDTH_M = 0.4
_OTHERS = ("bird", "airplane", "helicopter")
#: A microbolometer's time constant, as a share of the time between frames.
_EXPOSURE_SHARE = 0.25
#: Of so many paths, the drone takes the one over the roughest ground, since these views hold bare sports fields too.
_PATHS_TRIED = 6
#: In grey levels. The recorder would wipe out a fainter dot, and nobody could have labelled it.
_LEAST_CONTRAST = 25


@dataclass
class Clip:
    #: float32 [H, W] in grey levels. It is mirrored wherever the camera looks past its edge.
    ground: np.ndarray
    size_wh: tuple[int, int]
    #: [frames, 2]: the point of the ground at the frame's top left corner.
    camera_xy: np.ndarray
    #: [frames, 2], on the ground; None if nothing flies.
    target_xy: np.ndarray | None = None
    target_width_px: float = 0
    sharpening: float = 0
    #: How far the air and the wind move the ground about.
    shimmer_px: float = 0
    has_overlay: bool = False
    stuck_pixels: list[tuple[int, int, int]] = field(default_factory=list)
    label: str = DRONE
    #: If the ground stands for sky: by how many grey levels the target's shell is warmer.
    sky_contrast: float = 0
    movers: list[Mover] = field(default_factory=list)


def long_lens(rng: Generator, land: np.ndarray, number: int) -> Clip:
    """640x512 and sharpened. The drone is 14 to 26 px wide. The camera stands, or in every other clip steps."""
    ground, camera_xy = land.astype(np.float32), _tremor(rng, FLIGHT_FRAMES)
    for start in rng.integers(10, FLIGHT_FRAMES - 10, 2 * (number % 2)):
        progress = np.clip((np.arange(FLIGHT_FRAMES) - start) / rng.integers(1, 6), 0, 1)
        camera_xy += progress[:, None] * rng.uniform(-1, 1, 2) * (40, 20)
    drone_xy = _rough_path(rng, ground, rng.uniform(1, 4), margin_px=90)
    width_px, sharpening, shimmer_px = rng.uniform(14, 26), rng.uniform(0.5, 1.3), rng.uniform(0.1, 0.35)
    return Clip(ground, (640, 512), camera_xy, drone_xy, width_px, sharpening, shimmer_px, has_overlay=number % 3 == 2)


def hovering(rng: Generator, land: np.ndarray, number: int) -> Clip:
    """As `long_lens`, with a drone that holds its place from the first frame. It drifts 1 to 15 cm a second."""
    clip = long_lens(rng, land, number)
    drift_px = log_uniform(rng, 0.01, 0.15) / _DRONE_WIDTH_M * clip.target_width_px / RATE_HZ
    clip.target_xy = _rough_path(rng, clip.ground, drift_px, margin_px=90)
    return clip


def followed_dot(rng: Generator, land: np.ndarray, number: int) -> Clip:
    """256x256. The drone is 1 to 4 px wide, and the camera follows it in jerks of up to 20 px."""
    scale = rng.uniform(0.6, 0.9)
    ground = cv2.resize(land, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    drone_xy = _rough_path(rng, ground, rng.uniform(0.6, 2.5), margin_px=50)
    wanted_xy = drone_xy - 128 + rng.uniform(-30, 30, 2)
    smooth_share, slack_px = rng.uniform(0, 0.8), rng.uniform(4, 18)
    camera_xy = wanted_xy.copy()
    for frame in range(1, FLIGHT_FRAMES):
        lag_xy = wanted_xy[frame] - camera_xy[frame - 1]
        is_jerk = math.hypot(*lag_xy) > slack_px
        step_xy = lag_xy * rng.uniform(0.6, 1) if is_jerk else smooth_share * (wanted_xy[frame] - wanted_xy[frame - 1])
        camera_xy[frame] = camera_xy[frame - 1] + step_xy
    camera_xy += _tremor(rng, FLIGHT_FRAMES)
    return Clip(ground, (256, 256), camera_xy, drone_xy, 1 + number % 4, rng.uniform(0, 0.5), rng.uniform(0, 0.2))


def near(rng: Generator, land: np.ndarray, number: int) -> Clip:
    """640x512. The drone is 50 to 250 px wide. It flies, or in every other clip hovers.

    In every other pair of clips, the land is blurred and darkened until it is like cloud.
    """
    clip = Clip(land.astype(np.float32), (640, 512), _tremor(rng, FLIGHT_FRAMES), sharpening=rng.uniform(0, 1))
    if number % 4 >= 2:
        clip.ground, clip.sky_contrast = 0.5 * cv2.GaussianBlur(clip.ground, (0, 0), 16), rng.uniform(25, 90)
    clip.target_xy = _rough_path(rng, clip.ground, 0.05 if number % 2 else rng.uniform(1, 2.5), margin_px=140)
    clip.target_width_px = log_uniform(rng, 50, 250)
    return clip


def near_other(rng: Generator, land: np.ndarray, number: int) -> Clip:
    """As `near`, with a bird, an airplane or a helicopter that crosses the view."""
    clip, progress = near(rng, land, number), np.linspace(-1, 1, FLIGHT_FRAMES)[:, None]
    clip.target_xy = (320, 256) + progress * rng.uniform((120, -50), (220, 50)) + progress**2 * rng.normal(0, 8, 2)
    clip.label = _OTHERS[number % len(_OTHERS)]
    return clip


def no_drone(rng: Generator, land: np.ndarray, number: int) -> Clip:
    """640x512, with a pixel stuck at white. The camera stands, or in every other clip pans."""
    heading_rad = rng.normal(0, 0.3) + math.pi * rng.integers(2)
    pan_xy = (number % 2) * rng.uniform(0.5, 4) * np.array([math.cos(heading_rad), math.sin(heading_rad)])
    camera_xy = _tremor(rng, EMPTY_FRAMES) + (np.arange(EMPTY_FRAMES)[:, None] - EMPTY_FRAMES / 2) * pan_xy
    return Clip(
        land.astype(np.float32),
        (640, 512),
        camera_xy,
        sharpening=rng.uniform(0, 1.3),
        shimmer_px=rng.uniform(0.05, 0.25),
        has_overlay=number % 3 == 2,
        stuck_pixels=[(int(rng.integers(20, 620)), int(rng.integers(20, 492)), 255)],
    )


def busy_ground(rng: Generator, land: np.ndarray, number: int) -> Clip:
    """640x512, with no drone. Up to six of the view's own warm shapes travel over the ground, or sway."""
    ground, movers = cut_out_movers(rng, land, np.arange(FLIGHT_FRAMES) / RATE_HZ)
    sharpening, shimmer_px = rng.uniform(0, 1.3), rng.uniform(0.05, 0.25)
    return Clip(ground, (640, 512), _tremor(rng, FLIGHT_FRAMES), None, 0, sharpening, shimmer_px, movers=movers)


KINDS = {
    "long-lens": long_lens,
    "followed-dot": followed_dot,
    "near": near,
    "near-other": near_other,
    "no-drone": no_drone,
    "hovering": hovering,
    "busy-ground": busy_ground,
}


def write_clip(kind: str, number: int, land: np.ndarray, folder: Path) -> None:
    """Write `KIND-NUMBER.mp4` and its MOT labels. The same arguments give the same clip."""
    rng = rng_for(0, f"land {kind}", number)
    clip = KINDS[kind](rng, land, number)
    sensor, sprites = _Sensor(rng, clip), _sprites(rng, clip)
    paint = _painter(rng, clip, sprites) if sprites else None
    path, rows = folder / f"{kind}-{number:03d}.mp4", []
    with av.open(str(path), "w") as container:
        options = {"crf": str(rng.integers(18, 27)), "preset": "veryfast"}
        stream = container.add_stream("libx264", rate=RATE_HZ, options=options)
        (stream.width, stream.height), stream.pix_fmt, stream.thread_count = clip.size_wh, "yuv420p", 1
        for frame, view in enumerate(_views(rng, clip)):
            if paint:
                x0, y0, x1, y1 = paint(view, frame)
                rows.append(f"{frame + 1},1,{x0:.2f},{y0:.2f},{x1 - x0:.2f},{y1 - y0:.2f},1,1,1\n")
            container.mux(stream.encode(av.VideoFrame.from_ndarray(sensor.picture(view, frame), "gray")))
        container.mux(stream.encode())
    path.with_suffix(".csv").write_text("".join(rows) if clip.label == DRONE else "")


def _tremor(rng: Generator, frames: int) -> np.ndarray:
    """[frames, 2]: a mast's shake, of some tenths of a pixel."""
    times_s = np.arange(frames)[:, None, None] / RATE_HZ
    tones = np.sin(2 * math.pi * (times_s * rng.uniform(0.5, 8, (2, 3)) + rng.random((2, 3))))
    return rng.uniform(0.05, 0.5) * tones.mean(axis=2)


def _local_contrast(ground: np.ndarray) -> np.ndarray:
    return ground - cv2.GaussianBlur(ground, (0, 0), 4)


def roughness(land: np.ndarray) -> float:
    """The median contrast of a view's fine texture, in grey levels."""
    return float(np.median(np.abs(_local_contrast(land.astype(np.float32))[::4, ::4])))


def _rough_path(rng: Generator, ground: np.ndarray, speed_px: float, margin_px: int) -> np.ndarray:
    """[frames, 2]: a curving flight that speeds up and slows down, at `speed_px` a frame on average."""
    texture = cv2.blur(np.abs(_local_contrast(ground)), (15, 15))
    room_xy, times_s = np.array(ground.shape[::-1]) - 2 * margin_px, np.arange(FLIGHT_FRAMES) / RATE_HZ
    paths = []
    while len(paths) < _PATHS_TRIED:
        turns_rad = rng.uniform(0, 1.2) * np.sin(times_s * rng.uniform(0.5, 2) + rng.uniform(0, 2 * math.pi))
        headings_rad = rng.uniform(0, 2 * math.pi) + turns_rad
        speeds_px = speed_px * (1 + 0.5 * np.sin(times_s * rng.uniform(1, 3) + rng.uniform(0, 2 * math.pi)))
        path_xy = np.cumsum(speeds_px[:, None] * np.column_stack([np.cos(headings_rad), np.sin(headings_rad)]), axis=0)
        if (spare_xy := room_xy - np.ptp(path_xy, axis=0)).min() > 0:
            paths.append(path_xy - path_xy.min(axis=0) + margin_px + rng.random(2) * spare_xy)
    return max(paths, key=lambda path_xy: texture[path_xy[:, 1].astype(int), path_xy[:, 0].astype(int)].mean())


def _views(rng: Generator, clip: Clip) -> Iterator[np.ndarray]:
    """The ground as each frame sees it, float32 [H, W], smeared where the camera moves fast."""
    width, height = clip.size_wh
    grid_xy = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    cells = (height // 16, width // 16, 2)
    shimmer = rng.standard_normal(cells)
    for frame, (corner_xy, step_xy) in enumerate(zip(clip.camera_xy, _steps(clip.camera_xy), strict=True)):
        ground = sum((mover.rise_at(frame) for mover in clip.movers), clip.ground)
        shimmer = 0.8 * shimmer + 0.6 * rng.standard_normal(cells)
        looks_xy = [corner_xy]
        if math.hypot(*step_xy) > 4:
            looks_xy = corner_xy + np.linspace(-0.5, 0.5, 5)[:, None] * _EXPOSURE_SHARE * step_xy
        views = []
        for look_xy in looks_xy:
            places_xy = grid_xy + cv2.resize((clip.shimmer_px * shimmer + look_xy).astype(np.float32), clip.size_wh)
            views.append(cv2.remap(ground, places_xy, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101))
        yield sum(views) / np.float32(len(views))


def _steps(places_xy: np.ndarray) -> np.ndarray:
    return np.diff(places_xy, axis=0, prepend=places_xy[:1])


def _sprites(rng: Generator, clip: Clip) -> list:
    """A sprite for each frame, of a target that is seen from the side and rocks. A drone also turns slowly."""
    if clip.target_xy is None:
        return []
    # Only making the clips needs Blender.
    from pitviper_render.blender.sprites import render_sprites
    from pitviper_render.targets.airframe import View
    from pitviper_render.targets.catalogue import AIRFRAME_NAMES, airframe

    target = airframe(str(rng.choice(_AIRFRAMES if clip.label == DRONE else AIRFRAME_NAMES[clip.label])))
    range_m = 500.0
    level = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    yaw_rad, turn_rad_s = rng.uniform(0, 2 * math.pi), rng.normal(0, 0.2)
    pitch_rad, lean_rad = rng.uniform(-0.4, 0.25), rng.normal(0, 0.12)
    if clip.label != DRONE:
        yaw_rad, turn_rad_s, pitch_rad, lean_rad = rng.normal(0, 0.3), 0, rng.uniform(-0.9, -0.1), 0

    def rotation(time_s: float) -> np.ndarray:
        tilt = cv2.Rodrigues(np.array([pitch_rad, 0, lean_rad + 0.05 * math.sin(4 * time_s)]))[0]
        return tilt @ level @ cv2.Rodrigues(np.array([0, 0, yaw_rad + turn_rad_s * time_s]))[0]

    mesh = target.meshes[0]
    solid_m = mesh.vertices_m[mesh.triangles[mesh.part_ids > 0].ravel()]
    focal_px = clip.target_width_px * range_m / np.ptp(solid_m @ rotation(FLIGHT_FRAMES / RATE_HZ / 2)[0])
    position_m, zenith = np.array([0, 0, range_m]), np.array([0.0, -1, 0])
    beats = np.arange(FLIGHT_FRAMES) / RATE_HZ * target.wing_beat_hz
    phases = (beats % 1 * len(target.meshes)).astype(int).tolist()
    views = [
        View(target, phases[frame], rotation(frame / RATE_HZ), position_m, focal_px, tuple(place_xy), zenith)
        for frame, place_xy in enumerate(clip.target_xy - clip.camera_xy)
    ]
    rises_k = np.array([rng.uniform(*part.rise_k) for part in target.parts])
    warmths = np.concatenate([[0], (rises_k - rises_k.min()) / np.ptp(rises_k)])
    return [(sprite, warmths[sprite.part_ids]) for sprite in render_sprites(views)]


def _painter(rng: Generator, clip: Clip, sprites: list) -> Callable[[np.ndarray, int], np.ndarray]:
    """A function that adds the target to a frame's view, and returns its box.

    Before land, it stands out from the ground under its path as much as that view's brightest specks do from theirs. A
    large one keeps its own grey, so it fades or turns dark where it crosses warm ground.
    """
    from pitviper_render.compositing import target_patch

    contrast = max(np.percentile(_local_contrast(clip.ground), rng.uniform(99, 99.9)), _LEAST_CONTRAST)
    columns, rows = clip.target_xy.astype(int).T
    motors = min(np.percentile(clip.ground[rows, columns], 75) + 2 * contrast, clip.ground.max())
    shell = motors - contrast
    if clip.sky_contrast:
        shell = clip.ground[rows, columns].max() + clip.sky_contrast
        motors = shell + clip.sky_contrast
    blur_px, steps_xy = rng.uniform(0.5, 0.9), _steps(clip.target_xy - clip.camera_xy)
    is_dot = clip.target_width_px <= 4

    def paint(view: np.ndarray, frame: int) -> np.ndarray:
        sprite, warmth = sprites[frame]
        optics = {"blur_px": blur_px, "smear_xy": steps_xy[frame] * _EXPOSURE_SHARE}
        if is_dot:
            patch = target_patch(sprite, 1 + warmth, 0, np.zeros_like(view), **optics)
            # By its sum, so that its peak rises and falls as it crosses the pixels.
            spread_px2 = 2 * math.pi * (blur_px**2 + (clip.target_width_px / 5) ** 2)
            added = patch.difference * (contrast * spread_px2 / patch.difference.sum())
        else:
            patch = target_patch(sprite, shell + (motors - shell) * warmth, shell, view, **optics)
            added = patch.difference
        view[patch.rows, patch.columns] += added
        return patch.box_xyxy

    return paint


class _Sensor:
    """Noise, wavering gain, stuck pixels, sharpening, and what the camera draws on its picture."""

    def __init__(self, rng: Generator, clip: Clip) -> None:
        self._rng, self._clip = rng, clip
        self._shape = clip.size_wh[::-1]
        self._noise_levels = rng.uniform(1.2, 3)
        columns = rng.normal(0, rng.uniform(0.2, 1), self._shape[1])
        self._fixed_pattern = (columns + rng.normal(0, rng.uniform(0.3, 1.2), self._shape)).astype(np.float32)
        self._gain = 1.0

    def picture(self, view: np.ndarray, frame: int) -> np.ndarray:
        self._gain += 0.05 * (1 - self._gain) + self._rng.normal(0, 0.004)
        noise = self._rng.standard_normal(self._shape, np.float32) * np.float32(self._noise_levels)
        levels = np.float32(self._gain) * view + self._fixed_pattern + noise
        for x, y, level in self._clip.stuck_pixels:
            levels[y, x] = level
        levels += np.float32(self._clip.sharpening) * (levels - cv2.GaussianBlur(levels, (0, 0), 1.2))
        picture = levels.clip(0, 255).round().astype(np.uint8)
        if self._clip.has_overlay:
            _draw_overlay(picture, frame)
        return picture


def _draw_overlay(picture: np.ndarray, frame: int) -> None:
    height, width = picture.shape
    lines = {(12, 24): f"2024-05-17 14:03:{7 + frame // RATE_HZ:02d}", (12, height - 14): "AZ 131.4  EL -0.8  FOV 4.2"}
    for corner_xy, text in lines.items():
        cv2.putText(picture, text, corner_xy, cv2.FONT_HERSHEY_SIMPLEX, 0.55, 255, 1)
    centre_xy = np.array([width // 2, height // 2])
    for direction_xy in np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]):
        cv2.line(picture, (centre_xy + 8 * direction_xy).tolist(), (centre_xy + 34 * direction_xy).tolist(), 255)
