"""One word for a whole clip, from the folder that it was sorted into. It gives no boxes."""

from collections.abc import Iterable

from pitviper.data.dataset import DRONE

#: The key in the `meta` of each of the clip's frames.
CLIP_LABEL = "clip_label"
EMPTY = "empty"
CLIP_LABELS = (DRONE, "bird", "airplane", "helicopter", EMPTY)


def label_of_folders(folders: Iterable[str]) -> str | None:
    """The clip label that the innermost of these folders, which are given from the outside in, is named after."""
    words = [folder.lower().removesuffix("s") for folder in folders]
    return next((word for word in reversed(words) if word in CLIP_LABELS), None)
