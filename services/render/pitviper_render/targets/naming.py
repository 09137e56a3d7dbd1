"""Temperatures for the pieces of a user's mesh or scene, from their names.

A face takes its temperature from the most particular name that says anything: its object's or its material's, then each
parent's. For that name, the first of these holds: the longest key of `part_rise_k` or `surface_rise_k` that is part of
it; a custom property `rise_k`, with one number or two; a key that names one of the parts below; that part's default. A
key that sets nothing is an error. The defaults are in kelvin above the air:

- `legs` (leg, skid, landing): 0 to 2. `arms` (arm, boom, mount, guard): 0 to 6. `wings` (wing, tail, fin): 0 to 3.
- `motor` (motor, engine): 10 to 40. `battery` (battery, lipo): 10 to 30. `camera` (camera, cam, gimbal): 4 to 18.
- `electronics` (electronics, esc, pcb, board): 8 to 28. `shell` (any other part): 1 to 10.
- `water` (water, sea, lake, river, ocean): -4 to 2. `road` (road, asphalt, runway, pavement): 2 to 14.
- `vegetation` (tree, leaf, leaves, bush, hedge, grass, forest, foliage): -1.5 to 2.5.
- `building` (building, house, wall, roof, concrete, brick, tower): 1 to 9. `ground` (any other surface): -1 to 6.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pitviper.arrays import Floats
from pitviper.errors import InputError
from pitviper_render.targets.airframe import Part
from pitviper_render.targets.shapes import Shape

#: The custom property by which an object or a material carries its own temperature.
RISE_PROPERTY = "rise_k"
#: Part ids are bytes, and 0 is taken.
MAX_PARTS = 255
_NAMES_LISTED = 40


@dataclass(frozen=True, eq=False)
class Piece:
    """The faces of one object that share a material."""

    #: The names that it goes by, in ranks from the most particular: material and object, then each parent.
    ranks: tuple[tuple[str, ...], ...]
    #: The custom property as the file has it, or None.
    rise_k: object
    shape: Shape
    #: Its own frame to the world's, [4, 4], for each instance.
    matrices: list[Floats]

    @property
    def names(self) -> list[str]:
        return [name for rank in self.ranks for name in rank]


def words(name: str) -> set[str]:
    """'FrontMotors.001' gives frontmotors, front and motors, each also without its plural s."""
    found = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}
    found.update(re.findall("[a-z]+", name.lower()))
    return found | {word.removesuffix("s") for word in found}


def assign_parts(
    path: Path,
    pieces: Sequence[Piece],
    rise_k: Mapping[str, tuple[float, float]],
    defaults: Mapping[Part, str],
    is_rotor: Callable[[str], bool] = lambda name: False,
) -> list[Part | None]:
    """Each piece's part, or None for a rotor.

    The first rank of names that says anything decides. Within it, a key of `rise_k` that is found in a name comes first
    (the longest such key), then `defaults`, which gives the words that stand for each part. The last default takes what
    is left. A default's temperature gives way to the custom property, or else to a key that is the default's name.
    """
    keys = sorted(rise_k, key=lambda key: (-len(key), key))
    used: set[str] = set()

    fallback = list(defaults)[-1]
    # A name that every piece has is the whole model's, which may well be "quad rotor" or "camera drone".
    shared = set.intersection(*(set(piece.ranks) for piece in pieces))

    def default(names: Sequence[str]) -> Part | None:
        named = (part for name in names for part, signs in defaults.items() if words(name) & set(signs.split()))
        return next(named, None)

    def keyed(part: Part, key: str) -> Part:
        used.add(key)
        return Part(key, rise_k[key], part.emissivity)

    def choose(piece: Piece) -> Part | None:
        found = None
        for rank in piece.ranks:
            whole_model = rank in shared
            for name in rank:
                if key := next((key for key in keys if key.casefold() in name.casefold()), None):
                    return keyed(default([key]) or fallback, key)
                if not whole_model and is_rotor(name):
                    return None
            if not whole_model and (found := default(rank)):
                break
        part = found or fallback
        if piece.rise_k is not None:
            low, high = _bounds(path, piece)
            return replace(part, name=f"{part.name} at {low:g} to {high:g} K", rise_k=(low, high))
        key = next((key for key in keys if key.casefold() == part.name), None)
        return keyed(part, key) if key else part

    parts = [choose(piece) for piece in pieces]
    if unused := [key for key in rise_k if key not in used]:
        names = sorted({name for piece in pieces for name in piece.names})
        more = f" and {len(names) - _NAMES_LISTED} more" if len(names) > _NAMES_LISTED else ""
        raise InputError(
            f"{path}: no part gets the temperature of {', '.join(map(repr, unused))}; remove it or use part of one of "
            f"these names: {', '.join(map(repr, names[:_NAMES_LISTED]))}{more}"
        )
    if len(set(parts) - {None}) > MAX_PARTS:
        raise InputError(f"{path}: has more than the limit of {MAX_PARTS} temperatures; let some parts share one")
    return parts


def _bounds(path: Path, piece: Piece) -> tuple[float, float]:
    values = piece.rise_k if isinstance(piece.rise_k, list) else [piece.rise_k] * 2
    match values:
        case [int() | float() as low, int() | float() as high] if np.isfinite([low, high]).all() and low <= high:
            return float(low), float(high)
    raise InputError(
        f"{path}: the property {RISE_PROPERTY} of {piece.names[0]!r} is neither a number nor a low and a high one; "
        "set it to the kelvins above the air's temperature"
    )
