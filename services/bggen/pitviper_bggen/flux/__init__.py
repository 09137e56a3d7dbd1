"""The paper's backgrounds: photo, Florence-2 caption, FLUX picture in false colour, grey.

With `--flux`, a photo is left out for more than three people, a close-up, an interior or anything that flies. A painted
picture is rejected if it looks like visible light, spans under 30 grey levels, has a sky warmer than its ground, or is
over 20% white-hot. Models that are not distilled need more `--steps` and `--guidance`. One worker runs by default,
since each holds its own copy of the models.
"""
