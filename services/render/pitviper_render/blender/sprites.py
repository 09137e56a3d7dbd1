"""The fast path: Cycles renders many targets at once, each in its own tile of an atlas, and nothing around them.

The atlas is the Blender world seen by an orthographic camera, one unit to a sample. Each view's perspective goes into
its object's matrix. A sample is one ray through its centre, so its colour is data that is never blended: red is the
part id, green the shade, and blue the opacity of the rotor discs that the ray crossed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pitviper.arrays import Array, Floats
from pitviper.errors import InputError
from pitviper_render.blender.session import (
    FLIP_YZ,
    Shader,
    add_target_mesh,
    bpy,
    emission_scene,
    place,
    render,
    scratch,
)
from pitviper_render.targets.airframe import Mesh, Sprite, View

#: Enough to meet an arm or a leg, which is about a fortieth of the span.
SAMPLES_ACROSS = 40
MAX_SUPERSAMPLE = 16
#: Larger targets get one sample a pixel, and smaller ones at least two.
LARGE_PX = 160
#: Cycles needs about 100 bytes a sample, so this bounds its memory. Only a single larger target exceeds it.
ATLAS_SIDE = 1024
MAX_TARGET_PX = 4096
#: Each target is squeezed along its line of sight to lie within this far of z = 0, which changes no ray's hits.
_HALF_DEPTH = 32.0
_SCENE_NAME = "pitviper atlas"


@dataclass(frozen=True, eq=False)
class _Tile:
    view: View
    origin_xy: tuple[int, int]
    supersample: int
    #: In samples.
    width: int
    height: int
    #: Body frame to the tile's samples, [4, 4].
    matrix: Floats


def render_sprites(views: Sequence[View]) -> list[Sprite]:
    """One sprite for each view, in order, cut to the pixels that its projected mesh touches.

    The same views give the same bytes with any number of threads. Among other views a view lands elsewhere in the
    atlas, where float32 rounds differently: a sample within about 0.001 of its width from an edge may change sides,
    and a shade may change by 1.
    """
    tiles = [_fit(view) for view in views]
    sprites: dict[_Tile, Sprite] = {}
    for corners in _pack(tiles):
        atlas = _render(corners)
        for tile, (x, y) in corners.items():
            rotor, shade, part_ids = atlas[y : y + tile.height, x : x + tile.width].transpose(2, 0, 1).copy()
            sprites[tile] = Sprite(tile.origin_xy, tile.supersample, part_ids, shade, rotor)
    return [sprites[tile] for tile in tiles]


def _fit(view: View) -> _Tile:
    z = view.position_m[2]
    if z <= 0:
        raise ValueError(f"{view.airframe.name} is behind the camera, at {view.position_m}")
    linear = np.vstack([view.body_to_px, view.position_m @ view.rotation])
    points = linear @ view.airframe.meshes[view.phase].vertices_m.T
    low, high = points.min(axis=1), points.max(axis=1)
    size_px = (high - low)[:2].max()
    if size_px > MAX_TARGET_PX:
        raise InputError(
            f"{view.airframe.name} at {z:.0f} m would be {size_px:.0f} px wide, and the limit is {MAX_TARGET_PX}; "
            "raise the range or shorten the lens"
        )
    supersample = 1 if size_px > LARGE_PX else int(np.clip(np.ceil(SAMPLES_ACROSS / size_px), 2, MAX_SUPERSAMPLE))
    centre_xy = view.centre_xy
    left, top = np.floor(centre_xy + low[:2]).astype(int).tolist()
    right, bottom = (np.floor(centre_xy + high[:2]).astype(int) + 1).tolist()

    matrix = np.eye(4)
    matrix[:3, :3] = linear * [[supersample], [supersample], [_HALF_DEPTH / max(-low[2], high[2], 1e-6 * z)]]
    matrix[:2, 3] = (centre_xy - (left, top)) * supersample
    return _Tile(view, (left, top), supersample, (right - left) * supersample, (bottom - top) * supersample, matrix)


def _pack(tiles: Sequence[_Tile]) -> Iterator[dict[_Tile, tuple[int, int]]]:
    """Each atlas's tiles with their top left corners. Tallest first, each goes on the first shelf with room."""
    corners: dict[_Tile, tuple[int, int]] = {}
    #: The next free x on the shelf that starts at each y.
    shelves: dict[int, int] = {}
    bottom = 0
    # An empty sample costs nearly as much as a full one, so a few tiles get a narrow atlas.
    width = min(ATLAS_SIDE, 1.5 * sum(tile.width * tile.height for tile in tiles) ** 0.5)
    for tile in sorted(tiles, key=lambda tile: -tile.height):
        y = next((y for y, x in shelves.items() if x + tile.width <= width), None)
        if y is None:
            if corners and bottom + tile.height > ATLAS_SIDE:
                yield corners
                corners, shelves, bottom = {}, {}, 0
            y, shelves[bottom] = bottom, 0
            bottom += tile.height
        corners[tile] = (shelves[y], y)
        shelves[y] += tile.width
    if corners:
        yield corners


def _render(corners: dict[_Tile, tuple[int, int]]) -> Array:
    """The atlas as uint8 [H, W, 3], in blue, green, red order."""
    width = max(x + tile.width for tile, (x, _) in corners.items())
    height = max(y + tile.height for tile, (_, y) in corners.items())
    scene = _atlas_scene(max(width, 4), max(height, 4))  # Blender's smallest picture.
    with scratch():
        materials = _solid_material(), _rotor_material()
        blocks: dict[Mesh, Any] = {}
        for tile, corner in corners.items():
            view = tile.view
            mesh = view.airframe.meshes[view.phase]
            if mesh not in blocks:
                codes = np.array(
                    [(part_id / 255, mesh.rotor_opacity, 0) for part_id in range(1 + len(view.airframe.parts))]
                )
                blocks[mesh] = add_target_mesh(mesh, *materials, codes)
            matrix = tile.matrix.copy()
            matrix[:2, 3] += corner
            target = place(scene, blocks[mesh], matrix)
            # The light in the body frame, moved into the range of a colour.
            target.color = (*(view.light_xyz @ view.rotation + 1) / 2, 1)
        return render(scene, _read_bmp)


def _read_bmp(path: Path) -> Array | None:
    encoded = np.fromfile(path, np.uint8)
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR) if encoded.size else None


def _atlas_scene(width: int, height: int) -> Any:
    """One scene serves every atlas, since Blender keeps each scene's last picture even after the scene is removed."""
    # Cycles sends a pixel's first ray through its centre.
    scene = bpy.data.scenes.get(_SCENE_NAME) or emission_scene(samples=1)
    scene.name = _SCENE_NAME
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.render.image_settings.file_format = "BMP"
    scene.view_settings.view_transform = "Raw"
    scene.camera.matrix_world = FLIP_YZ.tolist()
    scene.camera.location = (width / 2, height / 2, -2 * _HALF_DEPTH)
    lens = scene.camera.data
    lens.type, lens.ortho_scale, lens.clip_end = "ORTHO", max(width, height), 4 * _HALF_DEPTH
    return scene


def _solid_material() -> Any:
    shader = Shader()
    colour = shader.node("ObjectInfo")["Color"]
    light = shader.node("VectorMath", colour, (2, 2, 2), (-1, -1, -1), operation="MULTIPLY_ADD")[0]
    shade = shader.shade(shader.node("TexCoord")["Normal"], light)
    return shader.glow(shader.rgb(shader.by_part()[0], shade, 0))


def _rotor_material() -> Any:
    """Clear to red and green; in blue, discs that overlap add up as opacities do."""
    shader = Shader()
    opacity = shader.by_part()[1]
    return shader.glow(shader.rgb(0, 0, opacity), shader.rgb(1, 1, shader.math("SUBTRACT", 1, opacity)))
