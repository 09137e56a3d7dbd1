"""From a place in a fixed camera's picture to a direction in the world."""

import math
from collections.abc import Sequence

from pitviper.specs.delivery import Mount


def bearing_deg(mount: Mount, point_xy: Sequence[float], picture_xyxy: Sequence[float]) -> tuple[float, float]:
    """Azimuth, clockwise from north and below 360, and elevation above the horizon, through a pinhole.

    The field of view spans `picture_xyxy`, the frame without its bars, and the optical axis meets its centre.
    """
    left, top, right, bottom = picture_xyxy
    focal_x_px = _focal_px(right - left, mount.fov_deg)
    focal_y_px = _focal_px(bottom - top, mount.vertical_fov_deg) if mount.vertical_fov_deg else focal_x_px
    # The ray, one unit along the optical axis.
    across = (point_xy[0] - (left + right) / 2) / focal_x_px
    above = ((top + bottom) / 2 - point_xy[1]) / focal_y_px
    across, above = _turned(across, above, -mount.roll_deg)
    ahead, up = _turned(1, above, mount.tilt_deg)
    azimuth_deg = mount.heading_deg + math.degrees(math.atan2(across, ahead))
    # Twice, since the remainder of a tiny negative number rounds to 360.
    return azimuth_deg % 360 % 360, math.degrees(math.atan2(up, math.hypot(across, ahead)))


def _focal_px(side_px: float, fov_deg: float) -> float:
    return side_px / 2 / math.tan(math.radians(fov_deg) / 2)


def _turned(x: float, y: float, angle_deg: float) -> tuple[float, float]:
    """From the x axis towards the y axis."""
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    return x * cos - y * sin, x * sin + y * cos
