"""A track's windows on their way from the lens to the file. Stacks are [T, side, side]."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pitviper.arrays import Array, Floats
from pitviper_render.camera.detector import digitise, fixed_pattern, temporal_noise
from pitviper_render.camera.gain import sharpened
from pitviper_render.camera.recorder import Recorder
from pitviper_render.camera.settings import Camera
from pitviper_render.compositing import GLOW_PX, smeared
from pitviper_render.distributions import happens, log_between
from pitviper_render.tracks.aiming import Aiming
from pitviper_render.tracks.subject import Subject, wander
from pitviper_render.tracks.view import TrackView

#: The fixed pattern repeats after this many pixels.
_PATTERN_PX = 128
_MACROBLOCK_PX = 16
_MOST_REMAP_ROWS = 32_000
#: The encoder sees at most this much of the picture beside a window, and what lies beyond is wrapped round.
_MOST_TRAVEL_PX = 64
#: A shorter smear does not show, and OpenCV is slow with a longer one.
_LEAST_SMEAR_PX, _MOST_SMEAR_PX = 1, 10


@dataclass(frozen=True, eq=False)
class Windows:
    times_s: Floats
    #: int [T, 2]: each one's top left corner in the picture.
    corners_xy: Array
    side_px: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.times_s), self.side_px, self.side_px


def backdrop(rng: np.random.Generator, view: TrackView, windows: Windows, aiming: Aiming) -> Floats:
    """The view's flat radiance in each window, as the wind and the camera move it."""
    origins_xy = windows.corners_xy - aiming.shifts_xy
    has_land = view.is_land_at(origins_xy + windows.side_px * np.array([0.5, 1])).any()
    if not has_land:
        origins_xy = origins_xy - np.outer(windows.times_s - windows.times_s.mean(), view.scene.cloud_drift_px_s)
    steps = np.arange(windows.side_px, dtype=np.float32)
    # Whole mirror images are taken off, since OpenCV samples at 16-bit coordinates.
    left, top = (origins_xy % (2 * np.array(view.scene.size_wh))).astype(np.float32).T[:, :, None, None]
    x, y = (np.broadcast_to(axis, windows.shape) for axis in (left + steps, top + steps[:, None]))
    if has_land and not view.is_site:
        x, y = _stirred(rng, view, windows.times_s, x, y)
    stack = _sampled(view.flat_radiance, x, y)
    _smear(stack, aiming.smears_xy, cv2.BORDER_REFLECT)
    return stack


def _smear(stack: Floats, smears_xy: Floats, border: int) -> None:
    for frame in np.flatnonzero(np.hypot(*smears_xy.T) > _LEAST_SMEAR_PX):
        stack[frame] = smeared(stack[frame], smears_xy[frame], _MOST_SMEAR_PX // 2, border)


def _stirred(rng: np.random.Generator, view: TrackView, times_s: Floats, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Where each pixel looks, with leaves that sway or with warm air that makes all the land tremble."""
    clutter = view.profile.clutter
    if happens(rng, clutter.shimmer_share):
        reach_px, rates_hz = np.full(1, log_between(rng, 0.05, 0.3), np.float32), (2.0, 9.0)
    elif view.is_foliage is not None and happens(rng, clutter.wind_share):
        reach_px = np.float32(clutter.sway_px * log_between(rng, 0.1, 0.7)) * _sampled(view.is_foliage, x, y)
        rates_hz = (0.25, 2.0)
    else:
        return x, y
    # Two standing waves, each with a swing of its own, so that neighbouring crowns do not move as one.
    per_px = np.float32(math.pi / log_between(rng, 5, 22))
    across, down = np.sin(per_px * x[:, :1]), np.sin(per_px * y[:, :, :1])
    swings = wander(rng, times_s, *rates_hz, axes=4).astype(np.float32).T[:, :, None, None]
    along_x, along_y = swings[0] * across + swings[1] * down, swings[2] * across + swings[3] * down
    return x + reach_px * along_x, y + reach_px * np.float32(0.4) * along_y


def _sampled(layer: Floats, x: Floats, y: Floats) -> Floats:
    tall_x, tall_y = (np.ascontiguousarray(axis).reshape(-1, axis.shape[-1]) for axis in (x, y))
    pieces = [
        cv2.remap(layer, tall_x[rows], tall_y[rows], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for rows in (slice(top, top + _MOST_REMAP_ROWS) for top in range(0, len(tall_x), _MOST_REMAP_ROWS))
    ]
    return np.concatenate(pieces).reshape(x.shape)


def subject_light(
    subject: Subject, windows: Windows, places_xy: Floats, smears_xy: Floats, behind: Floats, view: TrackView
) -> Floats:
    """What the subject adds to each window, when it is at `places_xy` in the picture with `behind` behind it, [T]."""
    points_xy = subject.offsets_xy + (places_xy - windows.corners_xy - 0.5).astype(np.float32)[:, None]
    stack = _splatted(points_xy, subject.intensities - subject.areas_px2 * behind[:, None], windows.side_px)
    if subject.is_in_camera:
        return stack
    _smear(stack, smears_xy, cv2.BORDER_CONSTANT)
    camera = view.camera
    # Sharing a point among four pixels has blurred it by a twelfth of a pixel squared more than a detector does.
    blur_px = math.sqrt(max(camera.blur_px**2 + subject.softness_px**2 - 1 / 12, 0.01))
    spread = (
        _blurring(windows.side_px, blur_px) @ stack @ _blurring(windows.side_px, math.hypot(blur_px, view.row_blur_px))
    )
    if camera.glow:
        glowing = _blurring(windows.side_px, math.hypot(blur_px, GLOW_PX))
        glow = glowing @ stack @ glowing
        spread += np.float32(camera.glow) * (glow - spread)
    return spread


def _splatted(points_xy: Floats, light: Floats, side_px: int) -> Floats:
    """Each point is shared among its four nearest pixels, which keeps its centroid exact."""
    frames, padded_px = len(light), side_px + 3
    points_xy = points_xy.clip(-1, side_px) + np.float32(1)
    whole_xy = points_xy.astype(np.int32)
    right, lower = (points_xy - whole_xy.astype(np.float32)).transpose(2, 0, 1)
    first = (np.arange(frames)[:, None] * padded_px + whole_xy[..., 1]) * padded_px + whole_xy[..., 0]
    stack = np.zeros(frames * padded_px**2, np.float32)
    for row_step, in_row in ((0, light * (1 - lower)), (padded_px, light * lower)):
        np.add.at(stack, (first + row_step).ravel(), (in_row * (1 - right)).ravel())
        np.add.at(stack, (first + row_step + 1).ravel(), (in_row * right).ravel())
    return np.ascontiguousarray(stack.reshape(frames, padded_px, padded_px)[:, 1:-2, 1:-2])


def _blurring(side_px: int, sigma_px: float) -> Floats:
    """A matrix that blurs along one axis. For windows this small, that is quicker than a filter."""
    steps = np.arange(side_px, dtype=np.float32)
    bell = np.exp(-0.5 * np.square((steps[:, None] - steps) / np.float32(sigma_px)))
    # Denormal numbers, which the products of a longer tail would be, slow the processor many times.
    bell[bell < 1e-6] = 0
    return bell / bell[side_px // 2].sum()


def sensed_greys(rng: np.random.Generator, view: TrackView, windows: Windows, radiance: Floats) -> Floats:
    """Through the detector and the gain control."""
    camera, side_px = view.camera, windows.side_px
    pattern = np.pad(fixed_pattern(camera, _PATTERN_PX, _PATTERN_PX), (0, side_px), "wrap")
    left, top = (windows.corners_xy % _PATTERN_PX).T
    sensed = temporal_noise(windows.shape, camera, rng)
    sensed += sliding_window_view(pattern, (side_px, side_px))[top, left]
    sensed += radiance
    # As one tall picture. What leaks from a window into the next stays in their margins.
    counts = digitise(sensed).reshape(-1, side_px)
    if camera.detail:
        counts = sharpened(counts, camera.detail, view.detail_limit_counts)
    greys = view.curve.take(counts).reshape(windows.shape)
    # The gain control breathes with what enters and leaves the whole picture.
    breath = log_between(rng, 0.002, 0.05) * wander(rng, windows.times_s, 0.03, 0.5).astype(np.float32)
    greys *= 1 + breath[:, :1, None]
    greys += 60 * breath[:, 1:, None]
    return greys


def recorded(camera: Camera, windows: Windows, greys: Floats) -> Array:
    """The windows as a recording holds them, uint8.

    An encoder keeps what stands still in the picture and drags what moves. So it is given a piece of the picture, in
    which each window is laid at its own place, and not the windows themselves, in which the target would stand still.
    """
    recorder, side_px = Recorder(camera), windows.side_px
    stack = recorder.rounded(greys.reshape(-1, side_px)).reshape(windows.shape)
    if camera.compression == "none":
        return stack
    corners_xy = windows.corners_xy - windows.corners_xy.min(axis=0) // _MACROBLOCK_PX * _MACROBLOCK_PX
    needed_wh = np.minimum(corners_xy.max(axis=0), _MOST_TRAVEL_PX) + side_px
    width, height = (np.ceil(needed_wh / _MACROBLOCK_PX).astype(int) * _MACROBLOCK_PX).tolist()
    left, top = corners_xy.T[:, :, None, None]
    steps = np.arange(side_px)
    places = (top + steps[:, None]) % height * width + (left + steps) % width
    picture = np.full((height, width), np.median(stack[0]), np.uint8)
    # Each pixel starts as it is first seen, so that a window's leading edge brings the encoder nothing new.
    picture.put(places[::-4], stack[::-4])
    for frame, time_s in enumerate(windows.times_s.tolist()):
        picture.put(places[frame], stack[frame])
        stack[frame] = recorder.compressed(picture, time_s).take(places[frame])
    return stack
