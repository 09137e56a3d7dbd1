import math

import cv2
import numpy as np
import pytest

from pitviper.specs.delivery import Mount
from pitviper_inference.serving.delivery.bearing import bearing_deg

FRAME = (0, 0, 640, 480)
CUBE_CORNER_DEG = 35.264390


@pytest.mark.parametrize(
    ("mount", "point_xy", "picture", "expected"),
    [
        ({"heading_deg": 123, "tilt_deg": 17}, (320, 240), FRAME, (123, 17)),
        ({"heading_deg": 350}, (640, 240), FRAME, (35, 0)),
        ({"heading_deg": -10}, (0, 240), FRAME, (305, 0)),
        # Halfway to the edge is atan(1/2), and not half the angle.
        ({}, (480, 240), FRAME, (26.565051, 0)),
        ({}, (320, 0), FRAME, (0, 36.869898)),
        ({"vertical_fov_deg": 90}, (640, 0), FRAME, (45, CUBE_CORNER_DEG)),
        # Tilted up, the middle row sinks towards its ends, and spans more azimuth than the field of view.
        ({"tilt_deg": 45}, (640, 240), FRAME, (90 - CUBE_CORNER_DEG, 30)),
        ({"tilt_deg": 80}, (320, 0), FRAME, (180, 180 - 80 - 36.869898)),
        ({"roll_deg": 90}, (640, 240), FRAME, (0, -45)),
        ({"roll_deg": 180}, (640, 240), FRAME, (315, 0)),
        ({}, (800, 240), (160, 0, 800, 480), (45, 0)),
    ],
)
def test_directions_that_are_known_from_geometry(mount, point_xy, picture, expected):
    mount = Mount(**{"heading_deg": 0, "tilt_deg": 0, "fov_deg": 90, **mount})
    assert bearing_deg(mount, point_xy, picture) == pytest.approx(expected, abs=1e-5)


def test_it_undoes_the_projection_of_opencv():
    def towards(azimuth_deg, elevation_deg):
        azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
        return np.array([np.sin(azimuth) * np.cos(elevation), np.cos(azimuth) * np.cos(elevation), np.sin(elevation)])

    rng = np.random.default_rng(0)
    for heading, tilt, roll, fov in rng.uniform([0, -50, -180, 5], [360, 50, 180, 120], (200, 4)):
        azimuth, elevation = heading + rng.uniform(-0.3, 0.3) * fov, tilt + rng.uniform(-0.3, 0.3) * fov
        forward = towards(heading, tilt)
        # The right-hand rule about the line of sight is clockwise from behind.
        right = cv2.Rodrigues(forward * math.radians(roll))[0] @ towards(heading + 90, 0)
        rotation = cv2.Rodrigues(np.array([right, np.cross(forward, right), forward]))[0]
        focal_px = 320 / math.tan(math.radians(fov / 2))
        lens = np.array([[focal_px, 0, 320], [0, focal_px, 240], [0, 0, 1]])
        point_xy = cv2.projectPoints(towards(azimuth, elevation)[None], rotation, np.zeros(3), lens, None)[0].ravel()
        mount = Mount(heading_deg=heading, tilt_deg=tilt, roll_deg=roll, fov_deg=fov)
        assert bearing_deg(mount, point_xy, FRAME) == pytest.approx((azimuth % 360, elevation), abs=1e-4)
