"""Synthetic thermal frames: scenes, Blender, the camera model and its calibration.

The built-in drones are `phantom`, `mavic`, `inspire`, `mini`, `open-frame`, `hexacopter`, `racer` and `fixed-wing`.
Blender draws each under an orthographic camera, which ignores perspective within one target: the error is 0.1 px for a
12 px drone at a focal length of 1,500 px. Blender takes its threads from `OMP_NUM_THREADS`.

A box is the extent of a target's solid parts, without its rotor discs, and at least 2 px a side. A target is ignored if
less than a quarter of it shows, or if it stands clear of noise and clutter neither in its frame nor against the last 2
s. Photos and FLUX pictures have no temperatures, so black and white stand for 270 and 296 K. A still on a background
from `--site` gains only its targets, since that has already been through your camera.

A network learns any shortcut that it is left. So a flight does not depend on the sequence's length or the frame's
edges, and the camera is as likely to follow a bird as a drone. One H.264 encoder serves a sequence, so predicted frames
hold most noise still, as in real video. Wind and traffic need a procedural background's cover layer.
"""
