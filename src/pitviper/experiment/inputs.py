"""Opening and checking a run's real data, before any long work."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pitviper.data import DRONE, Dataset, Sample, open_dataset
from pitviper.data.checks.leaks import refuse_leaks
from pitviper.data.classes import require_drones
from pitviper.data.clip_labels import CLIP_LABELS
from pitviper.data.review import require_reviewed
from pitviper.errors import InputError
from pitviper.experiment.material import Material
from pitviper.experiment.parts import Part, hold_out_choice, hold_out_val
from pitviper.experiment.reviews import Reviews, alarm_id, read_reviews
from pitviper.history import is_state_folder
from pitviper.progress import Advance, Progress
from pitviper.specs.data import ReadOptions
from pitviper.specs.experiment import PATH_KEYS, ExperimentSpec
from pitviper.specs.tracks import for_footage
from pitviper.steps.evaluate import require_known_classes
from pitviper.tracklets import LabelledTracklet


class Notices:
    """Progress whose lines also go into the results, since they bear on how to read them. Each is said once."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.lines: list[str] = []

    def bar(self, title: str, total: int, done: int = 0) -> AbstractContextManager[Advance]:
        return self.progress.bar(title, total, done)

    def say(self, message: str) -> None:
        if message not in self.lines:
            self.lines.append(message)
            self.progress.say(message)


@dataclass(frozen=True)
class InputPaths:
    """Where the experiment's inputs lie on this machine. Its spec, and so its report, keeps the user's names."""

    #: By the user's name. Any other name is a path itself.
    fetched: Mapping[str, Path] = field(default_factory=dict)

    def of(self, name: str) -> Path:
        if name in self.fetched:
            return self.fetched[name]
        if "://" in name:
            raise InputError(f"{name}: is not a local path; give one on this machine")
        return Path(name)

    def by_key(self, spec: ExperimentSpec) -> dict[str, Path]:
        """Those of `real`, `val`, `birds` and `own_backgrounds` that are given."""
        return {key: self.of(getattr(spec, key)) for key in PATH_KEYS if getattr(spec, key)}


@dataclass(frozen=True)
class RealData:
    #: Those of `real`, `val` and `birds` that were given.
    datasets: Mapping[str, Dataset]
    #: Of `real`: `learning` and `choice`. And `val`, which is the given one, or else of `real` too.
    parts: Mapping[str, Part] = field(default_factory=dict)
    material: Material = field(default_factory=Material)
    #: Where `real` is a service's state folder: that folder, and its tracks that may be learnt from.
    state: Path = Path()
    reviewed_tracks: Sequence[LabelledTracklet] = ()


@contextmanager
def open_real_data(spec: ExperimentSpec, paths: InputPaths, notices: Notices) -> Iterator[RealData]:
    by_key = {key: path for key, path in paths.by_key(spec).items() if key != "own_backgrounds"}
    state, reviews = by_key.get("real", Path()), None
    with tempfile.TemporaryDirectory(prefix="pitviper-") as scratch:
        if spec.real and spec.study is None and is_state_folder(state):
            reviews = read_reviews(by_key.pop("real"), Path(scratch, "clips"))
            by_key |= {"real": reviews.clips} if reviews.clips else {}
        readings = {key: spec.reading_of(key) for key in by_key}
        if reviews:
            # The service has undone the camera's polarity and palette already.
            readings["real"] = for_footage(ReadOptions())
        wholes = {key: _checked(spec, key, open_dataset(path, readings[key]), notices) for key, path in by_key.items()}
        parts = _parts(spec, wholes, notices, may_cut=reviews is None)
        tracks = _tracks_to_learn(reviews, parts) if reviews and spec.budget else []
        datasets = {key: whole.dataset for key, whole in wholes.items()}
        yield RealData(datasets, parts, _material(spec, parts, tracks), state, tracks)


def _checked(spec: ExperimentSpec, key: str, dataset: Dataset, notices: Notices) -> Part:
    for note in dataset.notes:
        notices.say(f"{getattr(spec, key)}: {note}")
    whole = Part.whole(dataset)
    if key == "birds":
        _require_only_birds(dataset)
    elif whole.footage and spec.study is None:
        require_known_classes(dataset)
    elif whole.with_drones:
        require_reviewed(dataset)
    elif not dataset.labelled or len(whole.boxed) < len(dataset):
        raise InputError(
            f"{dataset.location}: has no labels that this run can use; give frames with boxes or, outside a study, "
            f"clips of 2 s or more in the folders {', '.join(f'{label}/' for label in CLIP_LABELS)}"
        )
    else:
        require_drones(dataset)
    used = set(whole.boxed).union(*(recording.indices for recording in whole.footage))
    if unused := [sample.name for index, sample in enumerate(dataset.samples) if index not in used]:
        notices.say(
            f"{getattr(spec, key)}: frames left out, as they have no boxes and are not in a sorted clip of 2 s or "
            f"more: {len(unused):,} (first: {unused[0]})"
        )
    return whole


def _parts(spec: ExperimentSpec, wholes: Mapping[str, Part], notices: Notices, *, may_cut: bool) -> dict[str, Part]:
    parts = {"val": wholes["val"]} if "val" in wholes else {}
    if (real := wholes.get("real")) is None:
        return parts
    if "val" not in parts:
        real, val = hold_out_val(real, spec.val_share, spec.seed, notices, may_cut=may_cut)
        if val.indices:
            parts["val"] = val
            notices.say(
                f"no --val was given, so --real was split by sequence: {len(val.indices):,} of its "
                f"{len(real.dataset):,} frames are held out for scoring"
            )
        else:
            notices.say("no --val was given, and --real has too few recordings to hold any out for scoring")
    share = spec.resolved(None).choice.real_share if spec.budget and spec.study is None else 0
    parts["learning"], parts["choice"] = hold_out_choice(real, share, spec.seed, may_cut=may_cut)
    return parts


def _tracks_to_learn(reviews: Reviews, parts: Mapping[str, Part]) -> list[LabelledTracklet]:
    held_out = (recording for key in ("choice", "val") if key in parts for recording in parts[key].footage)
    ids = {alarm_id(recording.name) for recording in held_out}
    return [track for track in reviews.tracks if alarm_id(track.recording) not in ids]


def _material(spec: ExperimentSpec, parts: Mapping[str, Part], reviewed: Sequence[LabelledTracklet]) -> Material:
    """A study compares detectors on frames, and has no use for footage."""
    learning, choice, val = (parts.get(key) for key in ("learning", "choice", "val"))
    material = Material(
        drone_boxes=bool(learning and learning.with_drones),
        other_frames=bool(learning and learning.without_drones),
        verdicts=bool(reviewed),
        both_kinds_of_track=len({track.labels == (DRONE,) for track in reviewed}) == 2,
        real_val=val is not None,
        val_boxes=bool(val and val.with_drones),
    )
    if spec.study is not None:
        return material
    if val is not None:
        material = replace(material, val_footage=bool(val.footage), val_flights=DRONE in val.words)
    if not (learning and choice and spec.budget):
        return material
    are_drones = {word == DRONE for word in learning.words}
    return replace(
        material,
        drone_footage=True in are_drones,
        other_footage=False in are_drones,
        drone_clips=DRONE in learning.clip_labels,
        other_clips=any(label != DRONE for label in learning.clip_labels),
        footage_size_wh=usual_size(learning.dataset.samples[part.indices[0]] for part in learning.footage),
        both_kinds_of_track=material.both_kinds_of_track if reviewed else len(are_drones) == 2,
        choice_footage=bool(choice.footage),
    )


def refuse_shared_frames(data: RealData, progress: Progress) -> None:
    """Nothing that is trained on may be among the frames that are scored."""
    scored = "val" if "val" in data.datasets else "real"
    for trained in ("real", "birds"):
        if trained != scored and trained in data.datasets and scored in data.datasets:
            ours, theirs = (Part.whole(data.datasets[key]).compared() for key in (trained, scored))
            refuse_leaks(ours, theirs, progress)


def usual_size(samples: Iterable[Sample]) -> tuple[int, int] | None:
    sizes = Counter(sample.size_wh for sample in samples)
    return max(sizes, key=lambda size: sizes[size], default=None)


def _require_only_birds(dataset: Dataset) -> None:
    labels = {label for sample in dataset.samples for label in sample.labels}
    if not labels:
        raise InputError(f"{dataset.location}: no bird has a box, which training needs; give a labelled dataset")
    require_reviewed(dataset)
    if DRONE in labels:
        raise InputError(
            f"{dataset.location}: holds drones, which would count against no budget; give frames of birds alone"
        )
