"""The `cover` layer of a procedural background: what each pixel shows, as far as that decides how it moves."""

from enum import IntEnum


class Cover(IntEnum):
    SKY = 0
    #: Open ground, on which people and vehicles can be seen.
    GROUND = 1
    FOLIAGE = 2
    WATER = 3
    #: Whatever else stands on the ground.
    SOLID = 4
