"""Buildings, vehicles and boats."""

import numpy as np

from pitviper.arrays import Floats
from pitviper.rng import log_uniform
from pitviper_bggen.procedural.canvas import Canvas, Sprite, Surface, segments
from pitviper_bggen.procedural.structures import instruments

_STOREY_M = 3.1


def building(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    """Two walls that meet at a corner and recede from it, with windows, a roof and what stands on roofs."""
    rng, view = canvas.rng, canvas.view
    pitched = height_m < 12 and rng.random() < 0.5
    eaves_m = height_m * (0.62 if pitched else 1)
    length_m = log_uniform(rng, 8, 20 if pitched else 55)
    turn_rad = rng.uniform(0.05, np.pi / 2 - 0.05)
    sides = [(-length_m, turn_rad), (length_m * rng.uniform(0.4, 1), np.pi / 2 - turn_rad)]
    sprite = Sprite(canvas, x_px, range_m, length_m + 1, height_m + 5)
    if not sprite.visible:
        return
    wall = canvas.surface(9).warmer(rng.uniform(0, 2.5))
    roof = canvas.mirror(0.2, 0.7) if rng.random() < 0.45 else canvas.surface(18, 0.5).warmer(-1)
    eye_m = min(view.camera_height_m, eaves_m)

    def on_wall(side: int, along: Floats, up_m: Floats) -> Floats:
        """Points a share `along` one wall from the corner. What is further off closes in on eye level."""
        length, angle = sides[side]
        shrink = range_m / (range_m + abs(length) * np.sin(angle) * along)
        return np.stack(
            np.broadcast_arrays(along * length * np.cos(angle) * shrink, eye_m + (up_m - eye_m) * shrink), -1
        )

    ends = np.array([0.0, 1, 1, 0])
    walls = [on_wall(side, ends, np.array([0, 0, eaves_m, eaves_m])) for side in (0, 1)]
    left, corner, right = walls[0][2], walls[0][3], walls[1][2]
    # Seen from above, even a flat roof shows.
    rise_m = height_m - eaves_m + min(4, length_m * max(0, view.camera_height_m - height_m) / range_m)
    for _ in range(rng.poisson(2.5)):
        x_m = rng.uniform(left[0], right[0]) * 0.85
        y_m = float(np.interp(x_m, [left[0], 0, right[0]], [left[1], corner[1], right[1]]))
        _roof_fitting(canvas, sprite, x_m, y_m, rise_m)
    if rise_m > 0:
        ridge = [right * (0.5 if pitched else 0.9, 1) + (0, rise_m), left * (0.75, 1) + (0, rise_m)]
        sprite.fill([left, corner, right, *ridge], roof)
    glass = canvas.mirror(0.05, 0.35) if rng.random() < 0.5 else wall.warmer(rng.uniform(1, 5))
    pane, bay_m, ribbed = rng.uniform(0.15, 0.44), rng.uniform(2, 4.5), rng.random() < 0.2
    for side in (0, 1):
        face = wall.warmer(rng.normal(0, 0.4 + 2.5 * view.sun))
        sprite.fill(walls[side], face)
        bays = max(1, int(abs(sides[side][0]) / (0.8 if ribbed else bay_m)))
        sills_m = np.array([0.2]) if ribbed else np.arange(1, eaves_m - 1.5, _STOREY_M)
        along = (np.arange(bays)[:, None, None] + 0.5 + pane * (2 * ends - 1)) / bays
        tall_m = eaves_m - 0.6 if ribbed else rng.uniform(1, 1.5)
        panes = on_wall(side, along, sills_m[:, None] + np.array([0, 0, tall_m, tall_m])).reshape(-1, 4, 2)
        draws = rng.random(len(panes))
        plain, open_windows = panes[draws < 0.85], panes[draws > 0.95]
        for group, surface in ((plain, face.warmer(-1.5) if ribbed else glass), (open_windows, face.warmer(7))):
            if len(group) and sprite.px_per_m > 0.6:
                sprite.fill(group, surface)
    sprite.stroke([left, corner, right], max(0.25, 0.7 / sprite.px_per_m), wall.warmer(rng.normal(0, 3)))
    sprite.paste("building", 4)


def _roof_fitting(canvas: Canvas, sprite: Sprite, x_m: float, y_m: float, rise_m: float) -> None:
    """An aerial, or a chimney or vent that may be far warmer than anything near it."""
    rng = canvas.rng
    top_m = y_m + rise_m + rng.uniform(0.4, 1.6)
    if rng.random() < 0.4:
        metal = canvas.surface(6)
        top_m = min(top_m + rng.uniform(0.5, 2), y_m + 4.5)
        sprite.stroke([(x_m, y_m - 0.3), (x_m, top_m)], 0.07, metal)
        instruments(canvas, sprite, x_m, top_m, 0.5, metal)
        return
    half_m = log_uniform(rng, 0.12, 0.9)
    body = canvas.surface(8).warmer(log_uniform(rng, 0.5, 10))
    sprite.box(x_m - half_m, y_m - 0.3, x_m + half_m, top_m, body)
    sprite.blob(x_m, top_m, half_m * 1.5, 0.15, body.warmer(log_uniform(rng, 0.5, 15)))


def vehicle(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    """A car or a van from the side. One that has just been driven has a warm engine and tyres."""
    rng = canvas.rng
    half_m = height_m * rng.uniform(1.2, 1.6)
    scale = np.array([half_m * rng.choice([-1, 1]), height_m])
    sprite = Sprite(canvas, x_px, range_m, half_m, height_m)
    body, driven_k = canvas.surface(12).warmer(-1), rng.choice([0, 1]) * rng.uniform(4, 18)
    back = rng.uniform(-0.95, -0.5)
    outline = [(-1, 0.2), (-1, 0.6), (back, 0.97), (0.2, 1), (0.5, 0.64), (0.97, 0.52), (1, 0.2)]
    sprite.fill(scale * outline, body)
    sprite.fill(scale * [(back - 0.05, 0.65), (back + 0.1, 0.9), (0.17, 0.92), (0.4, 0.65)], canvas.mirror(0.1, 0.4))
    sprite.blob(0.78 * scale[0], 0.42 * height_m, 0.2 * half_m, 0.12 * height_m, body.warmer(driven_k))
    for x in (-0.6, 0.6):
        sprite.blob(x * half_m, 0.2 * height_m, 0.22 * height_m, 0.22 * height_m, Surface(1 + driven_k * 0.7))
    sprite.paste("vehicle")


def boat(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    """A yacht with its rigging, or a motor vessel with a warm funnel."""
    rng = canvas.rng
    yacht = rng.random() < 0.5
    half_m = height_m * (0.42 if yacht else rng.uniform(1.2, 2.5))
    scale = np.array([half_m * rng.choice([-1, 1]), height_m])
    deck = 0.09 if yacht else 0.28
    sprite = Sprite(canvas, x_px, range_m, half_m, height_m)
    hull = canvas.surface(9).warmer(1)
    if yacht:
        sprite.stroke(scale * [(-0.95, deck), (0.1, 0.98), (1, deck)], 0.02, hull)
        sprite.stroke(scale * segments([0.1, -0.1, -0.7], [0, 0.6, 0.22], [0.1, 0.3, 0.1], [1, 0.6, 0.22]), 0.14, hull)
    else:
        sprite.stroke(scale * [(-0.3, deck), (-0.3, 1)], height_m / 50, hull)
        sprite.fill(scale * [(-0.6, deck), (-0.6, 0.8), (-0.5, 0.8), (-0.48, deck)], hull.warmer(rng.uniform(3, 25)))
    cabin = [(-0.7, deck), (-0.65, deck * 2), (rng.uniform(-0.2, 0.2), deck * 2), (0.3, deck)]
    sprite.fill(scale * cabin, hull.warmer(rng.normal(1, 2)))
    sprite.fill(scale * [(-0.92, 0), (-1, deck), (1, deck * 1.25), (0.75, 0)], hull)
    sprite.paste("boat")


def sprawl(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    """A distant town, works or marina: so many roofs, tanks and poles that none can be told from the next."""
    rng = canvas.rng
    half_width_m = height_m * log_uniform(rng, 1.5, 14)
    sprite = Sprite(canvas, x_px, range_m, half_width_m + height_m, 2 * height_m)
    if not sprite.visible:
        return
    usual, spread_k = canvas.surface(10), log_uniform(rng, 1.5, 6)
    count = int(half_width_m / height_m * rng.uniform(15, 45))
    sizes_m = height_m * np.sort(0.04 * 12 ** rng.random(count))[::-1]
    for size_m in sizes_m.tolist():
        x, y = rng.uniform(-1, 1) * half_width_m, rng.random() ** 1.5 * (height_m - size_m)
        surface, kind = usual.warmer(rng.normal(0, spread_k)), rng.random()
        if kind < 0.6:
            sprite.box(x - size_m * rng.uniform(0.3, 2), y, x + size_m, y + size_m * rng.uniform(0.3, 1), surface)
        elif kind < 0.8:
            sprite.blob(x, y, size_m * rng.uniform(0.4, 1), size_m * rng.uniform(0.3, 0.7), surface)
        else:
            lean = rng.normal(0, 1.5) * (rng.random() < 0.4)
            sprite.stroke([(x, y), (x + lean * size_m, y + 3 * size_m)], size_m * rng.uniform(0.05, 0.25), surface)
    sprite.paste("sprawl")
