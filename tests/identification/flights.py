"""Warm spots on known paths, drawn exactly."""

import numpy as np

from pitviper.tracklets import LabelledTracklet, TrackletRecorder

ROWS, COLUMNS = np.mgrid[:96, :128] + 0.5


def sky_with(centre_xy, peak=120.0, width_px=1.2, level=60):
    spot = np.exp(-((COLUMNS - centre_xy[0]) ** 2 + (ROWS - centre_xy[1]) ** 2) / (2 * width_px**2))
    return np.rint(level + peak * spot).astype(np.uint8)


def box_at(centre_xy, side_px=5):
    return np.concatenate([np.subtract(centre_xy, side_px / 2), np.add(centre_xy, side_px / 2)])


def recorded(path, seconds=3, rate_hz=30, peak=lambda time_s: 120, box=box_at, ground_xy=(0, 0), **look):
    """`path` gives the centre at a time. The ground moves by `ground_xy` a frame."""
    recorder = TrackletRecorder()
    for time_s in np.arange(0, seconds, 1 / rate_hz):
        frame = sky_with(path(time_s), peak(time_s), **look)
        recorder.see(frame, box(path(time_s)), time_s, np.array(ground_xy, float))
    return recorder.tracklet()


def straight(time_s):
    return 20 + 9.3 * time_s, 50 - 2.1 * time_s


def turning(time_s):
    return 64 + 25 * np.sin(time_s), 48 + 12 * np.cos(1.3 * time_s)


def flapping(time_s):
    return 110 + 45 * np.sin(2 * np.pi * 4 * time_s)


def three_kinds():
    return [
        LabelledTracklet(recorded(turning), ("drone",), "a"),
        LabelledTracklet(recorded(turning, peak=flapping), ("bird",), "b"),
        LabelledTracklet(recorded(straight), ("airplane", "helicopter"), "c"),
    ]
