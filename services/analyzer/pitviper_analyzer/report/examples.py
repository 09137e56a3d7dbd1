"""The frames and crops that stand for a dataset in the report."""

from collections.abc import Sequence

import cv2
import numpy as np

from pitviper.arrays import Array
from pitviper.data import Dataset
from pitviper.imaging import drawing
from pitviper_analyzer.metrics.measuring import Measured, Subject, subjects

_FRAME_PX = 256
_CROP_PX = 192


def at_quantiles(
    measured: Measured, level: str, metric: str, quantiles: Sequence[float]
) -> list[tuple[Subject, float]]:
    """The subjects whose values lie at these quantiles, with the values; none if the metric has no value."""
    values = measured.values(level, metric)
    # NaN sorts last.
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    if not order.size:
        return []
    everything = subjects(measured.dataset, level)
    chosen = order[np.rint(np.array(quantiles) * (order.size - 1)).astype(int)]
    return [(everything[index], float(values[index])) for index in chosen]


def example_picture(dataset: Dataset, subject: Subject) -> Array:
    """A small copy of the frame, or the box enlarged in its surroundings."""
    frame = dataset.frame(subject.frame)
    if subject.box_xyxy is None:
        return cv2.cvtColor(drawing.to_picture(frame, _FRAME_PX / max(frame.shape)), cv2.COLOR_BGR2GRAY)
    window, corner = drawing.window_around(frame, subject.box_xyxy)
    zoom = _CROP_PX / len(window)
    picture = drawing.to_picture(window, zoom)
    drawing.draw_boxes(picture, (subject.box_xyxy - corner)[None] * zoom, drawing.LABEL_BGR)
    return picture
