"""Names for the array types that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
#: One grey frame as stored, uint8 or uint16 [H, W]; bright is warm.
Pixels: TypeAlias = NDArray[Any]
#: One grey frame as a detector sees it, uint8 [H, W].
Frame: TypeAlias = NDArray[np.uint8]
#: float [N, 4] as x0, y0, x1, y1. Pixel (0, 0) spans 0 to 1, so a full frame is [0, 0, W, H].
Boxes: TypeAlias = NDArray[np.floating[Any]]
