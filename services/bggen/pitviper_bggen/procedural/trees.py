"""Trees, alone and in lines. Leaves keep close to the air's temperature; trunks hold the sun's heat."""

from typing import Literal

import numpy as np
from numpy.random import Generator

from pitviper.arrays import Floats
from pitviper.rng import log_uniform
from pitviper_bggen.procedural.canvas import Canvas, Sprite, Surface, segments
from pitviper_bggen.procedural.noise import line_noise

Species = Literal["broadleaf", "conifer", "bare"]
SPECIES: tuple[Species, ...] = ("broadleaf", "conifer", "bare")

#: A tree line has no more trees than this; a more distant one gets wider trees.
_MOST_TREES = 150


def tree(canvas: Canvas, x_px: float, range_m: float, height_m: float, species: Species) -> None:
    rng = canvas.rng
    wood, leaves = canvas.surface(6).warmer(0.8), canvas.surface(3, 0.4)
    half_width_m = height_m * (0.35 if species == "conifer" else 0.6)
    # Limbs that fork without a crown to hide in reach well beyond the tree's nominal size.
    reach = 1.35 if species == "bare" else 1
    limbs_half_width_m = height_m / 30 if species == "conifer" else half_width_m * reach
    limbs = Sprite(canvas, x_px, range_m, limbs_half_width_m, height_m * 1.1 * reach)
    if not limbs.visible and species != "conifer":
        return
    if species == "conifer":
        limbs.stroke([(0, 0), (0, height_m * 0.95)], height_m / 70, wood)
    else:
        _branches(rng, limbs, np.zeros(1), np.array([height_m * (1 if species == "bare" else 0.8)]), wood, species)
    limbs.paste(f"{species} tree")
    if species != "bare":
        crown = Sprite(canvas, x_px, range_m, half_width_m, height_m * 1.1)
        (_conifer if species == "conifer" else _crown)(rng, crown, 0, height_m, leaves, 45)
        leaf_m = height_m / (90 if species == "conifer" else 45)
        crown.paste(f"{species} tree", height_m / 10, leaf_m, rng.uniform(0.2, 0.42))


def tree_line(canvas: Canvas, x_px: float, range_m: float, height_m: float, species: Species) -> None:
    """The edge of a wood, across all or part of the picture. Most of its trees are of one species."""
    rng, view = canvas.rng, canvas.view
    span_px = view.width * (1.1 if rng.random() < 0.65 else rng.uniform(0.25, 0.7))
    x_px = view.width / 2 if span_px > view.width else x_px
    half_m = span_px / 2 * range_m / view.focal_px
    count = int(np.clip(2 * half_m / (height_m * rng.uniform(0.13, 0.3)), 3, _MOST_TREES))
    xs = (np.linspace(-1, 1, count) + rng.normal(0, 0.8 / count, count)) * half_m
    stand = 0.85 + line_noise(rng, count, max(2, count / 4)) * rng.uniform(0.03, 0.16)
    taper = np.clip((half_m - np.abs(xs)) / height_m + 0.5, 0.3, 1)
    heights = height_m * np.clip(stand * taper * rng.lognormal(0, 0.09, count), 0.15, 1.3)
    leaves, wood = canvas.surface(3, 0.35), canvas.surface(5).warmer(0.8)

    crowns = Sprite(canvas, x_px, range_m, half_m + height_m, height_m * 1.4)
    if not crowns.visible:
        return
    thicket = np.column_stack([xs, heights * rng.uniform(0.3, 0.65)])
    crowns.fill(np.vstack([[(xs[0] - height_m / 3, 0)], thicket, [(xs[-1] + height_m / 3, 0)]]), leaves.warmer(-0.4))
    bare = np.full(count, species == "bare") & (rng.random(count) < 0.85)
    conifer_share = {"conifer": 0.9, "broadleaf": rng.uniform(0, 0.2), "bare": 1}[species]
    for index in rng.permutation(np.flatnonzero(~bare)):
        draw = _conifer if rng.random() < conifer_share else _crown
        draw(rng, crowns, xs[index], heights[index], leaves.warmer(rng.normal(0, leaves.mottle_k)), 350 // count + 1)
    crowns.paste("tree line", height_m / 6, height_m / rng.uniform(30, 60), rng.uniform(0.15, 0.33))

    if bare.any() or rng.random() < 0.5:
        limbs = Sprite(canvas, x_px, range_m, half_m + height_m, height_m * 1.4)
        limbs.stroke(segments(xs, 0, xs + rng.normal(0, 0.3, count), heights * 0.5), height_m / 70, wood)
        if bare.any():
            _branches(rng, limbs, xs[bare], heights[bare], wood, "bare")
        limbs.paste("tree line")


def _crown(rng: Generator, sprite: Sprite, x_m: float, height_m: float, leaves: Surface, clumps: int) -> None:
    """Clumps of leaves inside an ellipse, warmer towards the top when the sun shines."""
    radii = height_m * np.array([rng.uniform(0.2, 0.42), rng.uniform(0.3, 0.42)])
    clump = min(0.6, 1.45 / np.sqrt(clumps))
    angles, reach = rng.uniform(0, 2 * np.pi, clumps), np.sqrt(rng.random(clumps)) * (1.05 - clump)
    sizes = rng.uniform(0.55, 1.25, clumps) * clump * radii.mean()
    shades = leaves.mottle_k * (rng.standard_normal(clumps) * 0.7 + np.sin(angles) * reach)
    xs, ys = x_m + np.cos(angles) * reach * radii[0], height_m + (np.sin(angles) * reach - 1) * radii[1]
    surfaces = [leaves.warmer(shade_k) for shade_k in shades.tolist()]
    sprite.blobs(np.array([xs, ys]).T, sizes[:, None] * (1, 0.8), surfaces)


def _conifer(rng: Generator, sprite: Sprite, x_m: float, height_m: float, leaves: Surface, detail: int) -> None:
    """A cone of uneven tiers. Its outline goes down one side and up the other, in and out at each tier."""
    tiers = int(max(min(height_m * sprite.px_per_m / 5, detail + 8, rng.integers(12, 24)), 3))
    drop = np.linspace(0, rng.uniform(0.7, 0.95), 2 * tiers)
    spread = drop ** rng.uniform(0.7, 1) * rng.uniform(0.17, 0.29)
    spread[::2] *= rng.uniform(0.25, 0.6)
    reach = spread * rng.uniform(0.65, 1.2, (2, 2 * tiers))
    ys = 1 - drop + rng.normal(0, 0.12 / tiers, (2, 2 * tiers))
    outline = np.concatenate([(reach[0], ys[0]), (-reach[1, ::-1], ys[1, ::-1])], axis=1).T
    sprite.fill(outline * height_m + (x_m, 0), leaves)


def _branches(rng: Generator, sprite: Sprite, xs_m: Floats, heights_m: Floats, wood: Surface, species: Species) -> None:
    """Trunks that fork again and again, all grown at once, until their twigs are too small or too many to see."""
    tips = np.column_stack([xs_m, np.zeros_like(xs_m)])
    angles, lengths = rng.normal(0, 0.05, len(tips)), heights_m * 0.3
    width_m, fork_rad = float(heights_m.mean()) / rng.uniform(30, 60), log_uniform(rng, 0.3, 0.6)
    most_twigs = 2200 if species == "bare" else 60
    levels: list[tuple[Floats, float]] = []
    while len(tips) <= most_twigs and (not levels or lengths.mean() * sprite.px_per_m > 1.2):
        steps = np.column_stack([np.sin(angles), np.cos(angles)]) * lengths[:, None]
        middles = tips + steps / 2 + rng.normal(0, 0.04, steps.shape) * lengths[:, None]
        levels.append((np.stack([tips, middles, tips + steps], axis=1), width_m))
        # Each limb goes on as a leader and a side shoot from its tip, and most have a shoot halfway too.
        sides = rng.choice([-1, 1], len(tips)) * fork_rad
        kept = np.r_[np.ones(2 * len(tips), bool), rng.random(len(tips)) < 0.6]
        tips = np.vstack([tips + steps, tips + steps, middles])[kept]
        angles = np.r_[angles - sides * 0.35, angles + sides, angles - sides * 1.5][kept] * 0.92
        angles += rng.normal(0, 0.14, len(tips))
        lengths = np.r_[lengths * 0.76, lengths * 0.66, lengths * 0.6][kept] * rng.uniform(0.8, 1.15, len(tips))
        width_m *= 0.6
    # The thin go first, so that their faint lines cut no holes in the thick.
    for limbs, limb_width_m in reversed(levels):
        sprite.stroke(limbs, limb_width_m, wood)
