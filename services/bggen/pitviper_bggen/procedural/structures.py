"""Thin built things. Their tops are small warm shapes against the sky, held up by a line that barely shows."""

from itertools import pairwise

import numpy as np

from pitviper.rng import log_uniform
from pitviper_bggen.procedural.canvas import Canvas, Sprite, Surface, segments


def instruments(canvas: Canvas, sprite: Sprite, x_m: float, y_m: float, size_m: float, metal: Surface) -> None:
    """Cross-arms below a point, which carry cups, cameras, dishes or rods."""
    rng = canvas.rng
    for level in range(rng.integers(1, 4)):
        y = y_m - level * size_m * rng.uniform(0.7, 1.6)
        ends = x_m + size_m * rng.uniform(0.1, 1, 2) * (-1, 1)
        sprite.stroke([(ends[0], y), (ends[1], y)], size_m / 10, metal)
        for x in ends[rng.random(2) < 0.75]:
            device = metal.warmer(log_uniform(rng, 0.3, 9))
            sprite.stroke([(x, y), (x, y + size_m * rng.uniform(0.2, 0.8))], size_m / 12, metal)
            radius_x, radius_y = size_m * rng.uniform(0.08, 0.3, 2)
            sprite.blob(x, y + size_m * 0.2, radius_x, radius_y, device)


def mast(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    """A flagpole, an instrument mast or, when tall, a lattice tower."""
    rng = canvas.rng
    metal, size_m = canvas.surface(8).warmer(0.5), 0.35 + height_m / 30
    guyed = rng.random() < 0.2
    sprite = Sprite(canvas, x_px, range_m, height_m / 2 if guyed else 1.5 * size_m + height_m / 25, height_m + size_m)
    if guyed:
        sprite.stroke(segments([[-height_m / 2], [height_m / 2]], 0, 0, [height_m / 2, height_m * 0.9]), 0.02, metal)
    if height_m > 20:
        _lattice(sprite, height_m, height_m / 25, height_m / 90, metal)
    else:
        sprite.stroke([(0, 0), (0, height_m)], height_m / rng.uniform(60, 130), metal)
    if rng.random() < 0.75:
        instruments(canvas, sprite, 0, height_m, size_m, metal)
    else:
        sprite.blob(0, height_m, size_m / 5, size_m / 5, metal)
    sprite.paste("mast")


def lamps(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    """A row of street lamps that recedes. At night their heads are hot."""
    rng = canvas.rng
    metal = canvas.surface(8).warmer(0.5)
    head = metal.warmer(rng.uniform(3, 25) if canvas.view.sun == 0 else rng.uniform(0, 4))
    arms = [[1], [-1], [-1, 1], [0]][rng.integers(4)]
    reach_m, head_m, vanishing_px = rng.uniform(0.4, 1.8), rng.uniform(0.22, 0.45), rng.random() * canvas.view.width
    for step in reversed(range(rng.integers(1, 5))):
        farther = 1 + step * 0.45
        sprite = Sprite(canvas, vanishing_px + (x_px - vanishing_px) / farther, range_m * farther, 2.5, height_m + 0.5)
        for arm in arms:
            bend = [(0, 0), (0, height_m - 0.7), (arm * reach_m * 0.3, height_m - 0.15), (arm * reach_m, height_m)]
            sprite.stroke(bend, 0.11, metal)
            sprite.blob(arm * reach_m, height_m, head_m, head_m * (0.35 if arm else 0.8), head)
        sprite.paste("lamp")


def power_line(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    """Poles or pylons across the picture, and the wires that sag between them."""
    rng, view = canvas.rng, canvas.view
    metal, is_pylon = canvas.surface(7).warmer(0.5), height_m > 18
    half_m = view.width * range_m / view.focal_px
    span_m = max(height_m * rng.uniform(3.5, 7), half_m / 7)
    xs = np.arange(-np.ceil(half_m / span_m), np.ceil(half_m / span_m) + 1) * span_m
    # A line that runs away from the camera shows as towers that shrink.
    heights = height_m * np.exp(np.clip(xs / half_m, -1, 1) * rng.uniform(-0.3, 0.3))
    levels = [0.95, 0.82, 0.69][: rng.integers(1, 4)] if is_pylon else [0.97]
    arm = rng.uniform(0.13, 0.22) if is_pylon else 0.09
    wires = Sprite(canvas, x_px, range_m, half_m, height_m * 1.4)
    along, wire_m, sag = np.linspace(0, 1, 24), log_uniform(rng, 0.015, 0.06), rng.uniform(0.2, 0.6) * height_m
    marked = rng.random() < 0.2
    for (x0, h0), (x1, h1) in pairwise(zip(xs, heights, strict=True)):
        for level in levels:
            for side in (-1, 1):
                tall = h0 + (h1 - h0) * along
                ys = tall * (level - 0.04) - sag * along * (1 - along) * (1 + 0.12 * side)
                curve = np.column_stack([x0 + (x1 - x0) * along + side * arm * tall, ys])
                wires.stroke(curve, wire_m, metal.warmer(1))
        for x, y in curve[4::5] if marked else ():
            wires.blob(x, y, height_m / 90, height_m / 90, metal)
    wires.paste("wires")
    for x, tall in zip(xs, heights, strict=True):
        sprite = Sprite(canvas, x_px + x * wires.px_per_m, range_m, tall * 0.25, tall)
        if not sprite.visible:
            continue
        ys = np.array(levels)[:, None] * tall
        tips = np.array([-arm, arm]) * tall
        if is_pylon:
            sprite.stroke(segments(0, ys + tall * 0.05, tips, ys), tall / 300, metal)
            _lattice(sprite, tall, tall / 9, tall / 90, metal)
        else:
            sprite.stroke([(0, 0), (0, tall)], 0.24, metal)
        sprite.stroke(segments(tips[0], ys, tips[1], ys), tall / 130, metal)
        sprite.stroke(segments(tips, ys, tips, ys - tall * 0.04), tall / 90, metal.warmer(2))
        sprite.paste("pylon" if is_pylon else "pole")


def crane(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    rng = canvas.rng
    metal, jib_m = canvas.surface(8).warmer(0.5), height_m * rng.uniform(0.4, 1) * rng.choice([-1, 1])
    sprite = Sprite(canvas, x_px, range_m, abs(jib_m), height_m)
    deck_m, hook = height_m * 0.85, (jib_m * rng.uniform(0.3, 0.9), height_m * rng.uniform(0.35, 0.75))
    sprite.stroke([(-jib_m * 0.3, deck_m), (0, height_m), (jib_m * 0.7, deck_m + 1.2)], 0.08, metal)
    sprite.stroke([(hook[0], deck_m), hook], 0.07, metal)
    xs = np.linspace(-0.3, 1, 41) * jib_m
    sprite.stroke(np.column_stack([xs, deck_m + 1.2 * (np.arange(41) % 2)]), 0.1, metal)
    sprite.stroke(segments(xs[0], [deck_m, deck_m + 1.2], jib_m, [deck_m, deck_m + 1.2]), 0.2, metal)
    _lattice(sprite, height_m, 0.9, 0.7, metal)
    sprite.box(xs[0], deck_m - 2, xs[3], deck_m, metal)
    sprite.box(0, deck_m - 2.2, np.sign(jib_m) * 2.2, deck_m, metal.warmer(4))
    sprite.blob(*hook, 0.35, 0.5, metal)
    sprite.paste("crane")


def wind_turbines(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    rng = canvas.rng
    hub_m, blade_m, facing = height_m * 0.66, height_m * 0.34, rng.uniform(0.3, 1)
    for index in range(rng.integers(1, 5)):
        paint = canvas.surface(5).warmer(0.5)
        apart_px = index * rng.normal(0, 2) * height_m * canvas.view.focal_px / range_m
        sprite = Sprite(canvas, x_px + apart_px, range_m * (1 + 0.15 * index), blade_m, height_m)
        sprite.fill(np.array([(-0.025, 0), (0.025, 0), (0.014, 1), (-0.014, 1)]) * hub_m, paint)
        for angle in rng.uniform(0, 2 * np.pi) + np.arange(3) * 2 * np.pi / 3:
            blade = np.array([-0.015j, 0.2 - 0.055j, 1, 0.2 + 0.02j]) * blade_m * np.exp(1j * angle)
            sprite.fill(np.column_stack([blade.real * facing, blade.imag + hub_m]), paint)
        sprite.blob(0, hub_m, blade_m * (0.14 - 0.08 * facing), blade_m * 0.045, paint.warmer(rng.uniform(2, 10)))
        sprite.paste("wind turbine")


def fence(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    """Posts that shrink along the row, with rails or wires, and sometimes angled tops."""
    rng, view = canvas.rng, canvas.view
    half_m = view.width * rng.uniform(0.25, 0.9) * range_m / view.focal_px
    count = int(np.clip(2 * half_m / rng.uniform(1, 3.5), 3, 120))
    xs = np.linspace(-half_m, half_m, count) + rng.normal(0, 0.05, count)
    tops = height_m * (np.exp(xs / half_m * rng.uniform(-0.3, 0.3)) + rng.normal(0, 0.02, count))
    post = canvas.surface(9).warmer(1)
    sprite = Sprite(canvas, x_px, range_m, half_m + 0.5, height_m * 1.45 + 0.4)
    rail_m = log_uniform(rng, 0.006, 0.06)
    for share in np.linspace(0.95, 0.3, rng.integers(1, 5)):
        sprite.stroke(np.column_stack([xs, tops * share]), rail_m, post)
    if rng.random() < 0.4:
        sprite.stroke(segments(xs, tops, xs + 0.25, tops + 0.35), 0.05, post)
    sprite.stroke(segments(xs, 0, xs + rng.normal(0, 0.02, count), tops), rng.uniform(0.05, 0.13), post)
    sprite.paste("fence")


def piles(canvas: Canvas, x_px: float, range_m: float, height_m: float) -> None:
    """Mooring posts, each with a cap."""
    rng = canvas.rng
    wood, step_px = canvas.surface(9).warmer(1.5), rng.normal(0, 1.5) * height_m * canvas.view.focal_px / range_m
    for index in reversed(range(rng.integers(1, 9))):
        sprite = Sprite(canvas, x_px + step_px * index**0.85, range_m * (1 + 0.1 * index), 0.3, height_m + 0.2)
        sprite.box(-0.13, 0, 0.13, height_m, wood)
        sprite.blob(0, height_m, 0.16, 0.1, wood.warmer(rng.normal(1, 2)))
        sprite.paste("piles")


def _lattice(sprite: Sprite, height_m: float, foot_half_m: float, top_half_m: float, metal: Surface) -> None:
    shares = np.linspace(0, 1, int(np.clip(height_m / (foot_half_m + top_half_m) * 1.2, 6, 30)))
    halves = top_half_m + (foot_half_m - top_half_m) * (1 - shares) ** 1.7
    zigzag = (-1.0) ** np.arange(len(shares))
    for sides, width_m in ((zigzag, 0.07), (-zigzag, 0.07), (1, 0.18), (-1, 0.18)):
        sprite.stroke(np.column_stack([halves * sides, shares * height_m]), width_m, metal)
