"""What moves in a scene without being a target: leaves, waves, clouds, cars, people and insects."""

from pitviper_render.clutter.scene_clutter import Clutter, sample_clutter

__all__ = ["Clutter", "sample_clutter"]
