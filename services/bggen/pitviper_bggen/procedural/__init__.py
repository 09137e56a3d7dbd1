"""Temperature maps of sky, land and clutter, made without any model.

A procedural background draws a view (sky, treetops, a horizon, a hillside, land from above, or the sea), a lens of 6 to
65 degrees, and day or night. Things have their true size and stand at a range, so perspective and occlusion agree. Real
land is full of small warm things, and a detector that has seen only smooth land takes them for drones, so a hillside
holds thousands.
"""

from pitviper_bggen.procedural.scene import make_background

__all__ = ["make_background"]
