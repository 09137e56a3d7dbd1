"""Temperature maps of sky, land and clutter, made without any model."""

from pitviper_bggen.procedural.scene import make_background

__all__ = ["make_background"]
