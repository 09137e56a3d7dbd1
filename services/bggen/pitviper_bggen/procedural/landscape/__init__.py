"""Land that fills the picture: hillsides, farmland and towns, with thousands of things on them."""

from pitviper_bggen.procedural.landscape.painting import paint_slope
from pitviper_bggen.procedural.landscape.slope import Slope

__all__ = ["Slope", "paint_slope"]
