"""A model's own output is no ground truth until the user says that it was reviewed.

Scored against its own output, a model is perfect; trained on it, the model learns its own mistakes. The mark of a
model's labels lies in each frame's `meta`, so it follows the frame into every copy, subset and upload.

`evaluate`, `train`, `run`, `calibrate` and `models promote --data` refuse such labels. Scores of 0, 1 and -1 count as
none, and CVAT's suggestions are those with `source="auto"`. `data import --reviewed` stores a copy without the mark. A
tracker's result beside a video counts as labels only with `--reviewed`, or if every recording has one.
"""

from collections.abc import Iterable
from dataclasses import replace

from pitviper.data.dataset import Dataset, Sample
from pitviper.errors import InputError

#: The key and value that mark a frame, in its `meta`, and a whole export, in its settings.
LABELLED_BY, MODEL = "labelled_by", "model"
#: A MOT file without rows has no score to show who wrote it, so `detect` puts NAME.txt.model beside NAME.txt.
EMPTY_RESULT_SUFFIX = ".model"


def is_score(value: object) -> bool:
    """Whether a box's confidence is a detector's. Labelling tools write none, or 0, 1 or -1 as a flag."""
    return isinstance(value, float) and value > 0 and value != 1


def model_labelled(samples: Iterable[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample.meta.get(LABELLED_BY) == MODEL]


def settle_review(dataset: Dataset) -> None:
    """Clear the marks of a dataset that has just been read with `reviewed`, and otherwise note them."""
    if not (marked := model_labelled(dataset.samples)):
        return
    if dataset.options.reviewed:
        dataset.samples, dataset.marks_cleared = [_unmarked(sample) for sample in dataset.samples], True
    else:
        note = f"frames labelled by a model, and not yet reviewed: {len(marked):,} (first: {marked[0].name})"
        dataset.notes = [*dataset.notes, note]


def require_reviewed(dataset: Dataset) -> None:
    """Raise if a model made any of the labels. Call it wherever labels are learnt from or scored against."""
    if marked := model_labelled(dataset.samples):
        raise InputError(
            f"{dataset.location}: a model labelled {len(marked):,} of its {len(dataset):,} frames (first: "
            f"{marked[0].name}), and a model's output is no ground truth; check and correct the labels, "
            "then add --reviewed"
        )


def _unmarked(sample: Sample) -> Sample:
    return replace(sample, meta={key: value for key, value in sample.meta.items() if key != LABELLED_BY})
