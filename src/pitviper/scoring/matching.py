"""Which detections found a drone: by overlap, as COCO has it, and by the distance between centres."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pitviper.arrays import Array, Boxes, Floats
from pitviper.boxes import as_boxes, centres_xy, sizes_wh, xyxy_to_xywh
from pitviper.data.dataset import DRONE, Sample
from pitviper.detections import Detections

#: COCO's ten overlap thresholds are 0.50, 0.55, ... 0.95.
IOU_THRESHOLDS = 10
#: COCO counts this many detections a frame, the strongest first.
MAX_DETECTIONS = 100
#: The least distance at which a centre still counts; labels of a few pixels are no more exact than this.
LEAST_REACH_PX = 5.0
#: The library keeps a dictionary for each box, so it sees this many frames at a time.
_FRAMES_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Matches:
    """The drone detections on a set of frames, by falling score, and what each one found."""

    samples: Sequence[Sample]
    #: int [F], the labelled drones in each frame.
    drones: Array
    #: int [N], each detection's index into `samples`.
    frames: Array
    scores: Floats
    boxes_xyxy: Boxes
    #: bool [IOU_THRESHOLDS, N]
    overlaps: Array
    #: int [N], which of its frame's drones a detection found by centre distance, or -1.
    found: Array
    #: int [N], the same by an overlap of 0.5.
    overlapped: Array

    def on_drone_frames(self) -> "Matches":
        """The same, for the frames that hold a drone."""
        has_drone = self.drones > 0
        keep = has_drone[self.frames]
        return Matches(
            samples=[sample for sample, kept in zip(self.samples, has_drone, strict=True) if kept],
            drones=self.drones[has_drone],
            frames=(np.cumsum(has_drone) - 1)[self.frames[keep]],
            scores=self.scores[keep],
            boxes_xyxy=self.boxes_xyxy[keep],
            overlaps=self.overlaps[:, keep],
            found=self.found[keep],
            overlapped=self.overlapped[keep],
        )


def match(samples: Sequence[Sample], detections: Sequence[Detections]) -> Matches:
    """Match the drone class, frame by frame. A drone is found once; a second box on it is a false alarm.

    Args:
        samples: The labelled frames.
        detections: One for each, with boxes as float [N, 4] of x0, y0, x1, y1 in that frame's pixels.

    Returns:
        What `summarise`, `resampled_map50` and the lists of mistakes take. A detection on an ignored box is left out.
    """
    truths, boxes, scores = [], [], []
    for sample, found in zip(samples, detections, strict=True):
        drones = _without_ignored(found.of(DRONE), sample)
        strongest = np.argsort(-drones.scores, kind="stable")[:MAX_DETECTIONS]
        truths.append(sample.boxes_of(DRONE))
        boxes.append(as_boxes(drones.boxes_xyxy[strongest]))
        scores.append(drones.scores[strongest])
    overlaps = [np.zeros((IOU_THRESHOLDS, 0), int)]
    for start in range(0, len(samples), _FRAMES_AT_ONCE):
        chunk = slice(start, start + _FRAMES_AT_ONCE)
        overlaps += _match_by_overlap(truths[chunk], boxes[chunk])
    all_scores = np.concatenate([np.zeros(0), *scores])
    order = np.argsort(-all_scores, kind="stable")
    overlapped = np.concatenate(overlaps, axis=1)[:, order]
    detections_a_frame = np.array([len(in_frame) for in_frame in boxes], dtype=int)
    return Matches(
        samples=samples,
        drones=np.array([len(in_frame) for in_frame in truths], dtype=int),
        frames=np.repeat(np.arange(len(samples)), detections_a_frame)[order],
        scores=all_scores[order],
        boxes_xyxy=np.concatenate([as_boxes([]), *boxes])[order],
        overlaps=overlapped >= 0,
        overlapped=overlapped[0],
        found=np.concatenate([np.zeros(0, int), *map(match_by_centre, truths, boxes)])[order],
    )


def _without_ignored(drones: Detections, sample: Sample) -> Detections:
    """Without those that lie on an ignored box, unless a drone that counts lies at least as near."""
    if not sample.ignored:
        return drones
    to_ignored_px = centre_distances(sample.ignored.boxes_xyxy, drones.boxes_xyxy).min(axis=1)
    to_drone_px = centre_distances(sample.boxes_of(DRONE), drones.boxes_xyxy).min(axis=1, initial=np.inf)
    return drones.where(to_drone_px <= to_ignored_px)


def centre_distances(truths_xyxy: Boxes, boxes_xyxy: Boxes) -> Floats:
    """[boxes, truths]: infinite beyond half the truth's diagonal."""
    distances = np.linalg.norm(centres_xy(boxes_xyxy)[:, None] - centres_xy(truths_xyxy), axis=2)
    reach = np.maximum(np.linalg.norm(sizes_wh(truths_xyxy), axis=1) / 2, LEAST_REACH_PX)
    return np.where(distances > reach, np.inf, distances)


def match_by_centre(truths_xyxy: Boxes, boxes_xyxy: Boxes) -> Array:
    """For each box, strongest first, the nearest free truth within half that truth's diagonal, or -1."""
    distances = centre_distances(truths_xyxy, boxes_xyxy)
    found = np.full(len(boxes_xyxy), -1)
    for index in np.flatnonzero(np.isfinite(distances).any(axis=1)):
        nearest = distances[index].argmin()
        if np.isfinite(distances[index, nearest]):
            found[index] = nearest
            distances[:, nearest] = np.inf
    return found


def _match_by_overlap(truths: Sequence[Boxes], boxes: Sequence[Boxes]) -> list[Array]:
    """For each frame with any box, int [IOU_THRESHOLDS, its detections]: which truth each overlaps, or -1."""
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_as_coco(truths), _as_coco(boxes), "bbox")
        evaluation.params.areaRng = [[0, np.inf]]
        evaluation.evaluate()
    frames = (frame for frame in evaluation.evalImgs if frame is not None)
    return [(frame["dtMatches"].astype(int) - min(frame["gtIds"], default=1)).clip(-1) for frame in frames]


def _as_coco(frames: Sequence[Boxes]) -> COCO:
    annotations: list[dict[str, object]] = []
    for image_id, boxes_xyxy in enumerate(frames):
        for rank, box in enumerate(xyxy_to_xywh(boxes_xyxy).tolist()):
            # Ids start at 1, since the library takes 0 for "no match". Within a frame only the order counts.
            fields = {"id": len(annotations) + 1, "image_id": image_id, "category_id": 1, "score": -rank}
            annotations.append({**fields, "bbox": box, "area": 1, "iscrowd": 0})
    coco = COCO()
    images = [{"id": image_id} for image_id in range(len(frames))]
    coco.dataset = {"images": images, "annotations": annotations, "categories": [{"id": 1}]}
    coco.createIndex()
    return coco
