"""What a target is made of, and what Blender makes of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pitviper.arrays import Array, Floats


@dataclass(frozen=True)
class Part:
    """A piece of an airframe with a temperature of its own."""

    name: str
    #: Bounds of its temperature above the air's, in flight.
    rise_k: tuple[float, float]
    emissivity: float


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles in the body frame: x forward, y left, z up, in metres, about the centre of the airframe."""

    vertices_m: Floats  # [V, 3]
    triangles: Array  # int [F, 3]
    #: For each triangle, 1 + its index in `Airframe.parts`; 0 for the disc that a spinning rotor sweeps.
    part_ids: Array
    #: The share of the time for which a blade covers a point of its disc.
    rotor_opacity: float = 0.0


@dataclass(frozen=True, eq=False)
class Airframe:
    name: str
    #: The class: drone, bird, airplane or helicopter.
    label: str
    parts: tuple[Part, ...]
    #: One mesh, or the phases of a wing beat or a rotor in order.
    meshes: tuple[Mesh, ...]
    speed_m_s: tuple[float, float]
    #: Rotorcraft tilt to move and can hover; the others fly nose first and bank to turn.
    hovers: bool
    wing_beat_hz: float = 0.0
    #: False for a user's mesh, whose parts keep the temperatures that they were given.
    built_in: bool = True

    @cached_property
    def span_m(self) -> float:
        """The greatest horizontal extent of the solid parts."""
        solid = np.concatenate([mesh.vertices_m[mesh.triangles[mesh.part_ids > 0].ravel()] for mesh in self.meshes])
        return float(np.ptp(solid[:, :2], axis=0).max())


@dataclass(frozen=True, eq=False)
class View:
    """An airframe as one frame sees it. Camera axes: x right, y down, z along the optical axis."""

    airframe: Airframe
    #: Index into `airframe.meshes`.
    phase: int
    #: Body frame to camera frame, [3, 3].
    rotation: Floats
    #: The airframe's centre in the camera frame, [3].
    position_m: Floats
    #: The centre lands on `principal_xy + focal_px * position_m[:2] / position_m[2]`.
    focal_px: float
    principal_xy: tuple[float, float]
    #: The unit vector, in the camera frame, that `Sprite.shade` is measured against: the zenith or a lamp.
    light_xyz: Floats

    @cached_property
    def centre_xy(self) -> Floats:
        return self.principal_xy + self.focal_px * self.position_m[:2] / self.position_m[2]

    @cached_property
    def body_to_px(self) -> Floats:
        """Weak perspective, [2, 3]: the camera's projection, made linear about the airframe's centre."""
        x, y, z = self.position_m
        # The last column keeps the rays along the true line of sight, and stretches targets that are off the axis.
        return self.focal_px / z * np.array([[1, 0, -x / z], [0, 1, -y / z]]) @ self.rotation


@dataclass(frozen=True, eq=False)
class Sprite:
    """A view, sampled `supersample` times along each side of each frame pixel. Arrays are [h * s, w * s]."""

    #: The frame pixel at the top left corner. The sprite may reach outside the frame.
    origin_xy: tuple[int, int]
    supersample: int
    #: uint8: the nearest solid triangle's part id, or 0 where there is none.
    part_ids: Array
    #: uint8: 0 where that surface faces away from the light, 255 where it faces it.
    shade: Array
    #: uint8: the opacity of the rotor discs in front of that surface, 255 being opaque.
    rotor: Array
    #: The target lies this much further on than the arrays show: up to half a sample, in samples.
    remainder_xy: tuple[float, float] = (0, 0)
