"""How a user's own data is read, and the steps that copy datasets."""

from pitviper.specs.base import Spec


class ReadOptions(Spec):
    """What the files cannot say about themselves."""

    black_hot: bool = False
    """Warm is dark in these files, so they are inverted on reading."""
