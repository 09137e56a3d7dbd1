"""Temperature maps of sky, land and clutter, made without any model."""

from pitviper_bggen.procedural.scene import Background, make_background

__all__ = ["Background", "make_background"]
