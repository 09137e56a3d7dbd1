"""The paper's backgrounds: photo, Florence-2 caption, FLUX picture in false colour, grey."""
