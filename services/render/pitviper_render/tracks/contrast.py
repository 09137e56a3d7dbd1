"""How strongly a track's subject shows."""

import numpy as np

from pitviper.arrays import Array, Floats
from pitviper_render.distributions import happens, log_between, log_triangular
from pitviper_render.scene.scene import EXPOSURE_S
from pitviper_render.tracks.aiming import Aiming
from pitviper_render.tracks.subject import Subject
from pitviper_render.tracks.view import TrackView, at
from pitviper_render.tracks.windows import Windows, subject_light

#: This share of flyers gets a contrast that has nothing to do with its class, up to one that blooms into a blob.
_ANY_CONTRAST_SHARE = 0.6
_LEAST_GREYS, _USUAL_GREYS, _MOST_GREYS = 12, 180, 1500
#: A tracker holds a target that shows by this much, and starts on one that mostly shows by that much.
_LEAST_HELD_GREYS, _LEAST_FOUND_GREYS = 4, 9


def visible_light(
    rng: np.random.Generator,
    view: TrackView,
    subject: Subject,
    windows: Windows,
    places_xy: Floats,
    aiming: Aiming,
    empty: Floats,
    *,
    is_flyer: bool,
) -> Floats:
    """What the subject adds to the `empty` windows.

    Only what a detector can see becomes a track. So a faint one is made stronger: to drop it would make dots rare.
    """
    ground_xy, middle = places_xy - aiming.shifts_xy, np.s_[windows.side_px // 2 - 2 : windows.side_px // 2 + 2]
    flat_behind = empty[:, middle, middle].mean(axis=(1, 2))
    # The windows lack the shading that the gain control takes out, but a target hides that too.
    behind = flat_behind + at(view.radiance, ground_xy) - at(view.flat_radiance, ground_xy)
    smears_xy = np.gradient(subject.path_xy, windows.times_s, axis=0) * EXPOSURE_S + aiming.smears_xy
    light = subject_light(subject, windows, places_xy, smears_xy, behind, view)

    peak, usual_behind = float(np.median(np.abs(light[::3]).max(axis=(1, 2)))), float(np.median(flat_behind))
    if not peak:
        return light
    if is_flyer and happens(rng, _ANY_CONTRAST_SHARE):
        wanted = view.radiance_for(usual_behind, log_triangular(rng, _LEAST_GREYS, _USUAL_GREYS, _MOST_GREYS))
    else:
        wanted = min(peak, view.radiance_for(usual_behind, _MOST_GREYS))
    texture = float(np.median(np.abs(empty[::16, 2:, 2:] - empty[::16, :-2, :-2])))
    least = max(view.radiance_for(usual_behind, _LEAST_GREYS), 4 * view.camera.noise_radiance, 2.5 * texture)
    return light * np.float32(max(wanted, least * log_between(rng, 1, 3.5)) / peak)


def shows(view: TrackView, pixels: Array, empty: Floats, light: Floats) -> Floats:
    """bool [T]: whether saturation and the codec have left enough of the subject for a tracker."""
    texture_greys = np.median(np.abs(pixels[::16, 2:, 2:].astype(np.int16) - pixels[::16, :-2, :-2]))
    frames = np.arange(len(light))
    pixels, empty, light = (stack.reshape(len(frames), -1) for stack in (pixels, empty, light))
    strongest = np.abs(light).argmax(axis=1)
    # The gain control's drift moves all pixels alike, and a few of them tell how far.
    drift = np.median(pixels[:, ::37] - view.greys(empty[:, ::37]).clip(0, 255), axis=1)
    rise = pixels[frames, strongest] - view.greys(empty[frames, strongest]).clip(0, 255) - drift
    rise *= np.sign(light[frames, strongest])
    return (rise >= _LEAST_HELD_GREYS) & (np.median(rise) >= max(_LEAST_FOUND_GREYS, 2 * texture_greys))
