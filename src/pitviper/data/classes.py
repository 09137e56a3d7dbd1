"""Classes go by name, whatever their ids, letter case or spelling."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import compress

from pitviper.data.clip_labels import CLIP_LABEL, EMPTY
from pitviper.data.dataset import DRONE, Dataset, Sample
from pitviper.data.notes import Notes, listed
from pitviper.data.review import require_reviewed
from pitviper.data.tree import folded
from pitviper.errors import InputError

#: Mapping a class to this name drops its boxes.
IGNORE = "ignore"

_SYNONYMS = {
    DRONE: "drone uav uas suas suav rpas quadcopter quadrocopter quadrotor multicopter multirotor hexacopter "
    "hexarotor octocopter unmannedaerialvehicle drohne dron",
    "bird": "bird",
    "airplane": "airplane aeroplane plane",
    "helicopter": "helicopter",
}
_MEANINGS = {word + plural: name for name, words in _SYNONYMS.items() for word in words.split() for plural in ("", "s")}


@lru_cache(maxsize=4096)
def usual_name(name: str) -> str:
    """`UAV`, `Drones` and `quad-copter` are `drone`. Other names are only put in lower case."""
    return _MEANINGS.get(re.sub(r"[\s_.-]", "", folded(name)), _plain(name))


def rename_classes(samples: Iterable[Sample], class_map: Mapping[str, str], notes: Notes) -> list[Sample]:
    """The samples under their classes' usual or mapped names."""
    mapped = {_plain(old): usual_name(new) for old, new in class_map.items()}
    renamed = []
    met: set[str] = set()
    for given in samples:
        sample, is_ignored = given.with_ignored()
        met.update(sample.labels)
        labels = tuple(mapped.get(_plain(old)) or mapped.get(usual_name(old), usual_name(old)) for old in sample.labels)
        for old, new in zip(sample.labels, labels, strict=True):
            if new == IGNORE:
                notes.count(f"boxes of class {old!r} dropped", sample.name)
            elif new != old:
                notes.count(f"boxes of class {old!r} read as {new!r}", sample.name)
        if labels == sample.labels and IGNORE not in labels:
            renamed.append(given)
            continue
        kept = [label != IGNORE for label in labels]
        renamed.append(replace(sample, labels=labels).keeping(kept).ignoring(list(compress(is_ignored, kept))))
    known = {spelling(name) for name in met for spelling in (_plain, usual_name)}
    for old in class_map:
        notes.count("names in --class-map that no box has", old, _plain(old) not in known)
    return renamed


def box_counts(samples: Iterable[Sample]) -> dict[str, int]:
    return dict(sorted(Counter(label for sample in samples for label in sample.labels).items()))


def require_labels(dataset: Dataset) -> None:
    """Raise unless the dataset has labels that can stand as ground truth."""
    if not dataset.labelled:
        raise InputError(
            f"{dataset.location}: has no labels, and this step needs them; "
            "give a folder with COCO, YOLO, Pascal VOC, CVAT, LabelMe, MOT, MATLAB or Anti-UAV labels"
        )
    if unboxed := next((sample for sample in dataset.samples if sample.meta.get(CLIP_LABEL, EMPTY) != EMPTY), None):
        raise InputError(
            f"{dataset.location}: {unboxed.name} is known only by its folder's name, and this step needs boxes; "
            "label it, or leave out --unlabelled footage"
        )
    require_reviewed(dataset)


def require_drones(dataset: Dataset) -> None:
    """Raise unless at least one box is a drone."""
    require_labels(dataset)
    counts = box_counts(dataset.samples)
    if not counts:
        raise InputError(f"{dataset.location}: has no drone class, as its labels hold no box; label the drones")
    if DRONE not in counts:
        names = [f"{name} ({count:,})" for name, count in Counter(counts).most_common()]
        raise InputError(
            f"{dataset.location}: has no drone class, only {listed(names, 30)}; "
            "if one of these means drone, add --class-map NAME=drone"
        )


def _plain(name: str) -> str:
    return " ".join(folded(name).split())
