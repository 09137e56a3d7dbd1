"""Running a model over a dataset for its scores: frame by frame, or through the tracker. Video is read once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pitviper.arrays import Frame
from pitviper.conditioning import Conditioner
from pitviper.data import DRONE, Dataset
from pitviper.data.footage import clip_label, known_footage
from pitviper.data.recordings import Recording, recordings_of
from pitviper.data.timeline import ASSUMED_RATE_HZ, Moment, nearest_earlier
from pitviper.detections import Detections
from pitviper.motion import PAST_AGES_S, stack_with_past
from pitviper.pipeline import Pipeline, Processed
from pitviper.progress import Advance
from pitviper.runtime import Detector
from pitviper.scoring.flights import RecordingScore, TrackedFrame, score_drone_clip, score_recording
from pitviper.specs.evaluate import EvaluateSpec

#: mAP needs the weak detections too. This is the usual floor.
WEAKEST_SCORE = 0.001
#: `nearest_earlier` takes no older frame.
_OLDEST_PAST_S = 2 * max(PAST_AGES_S) + 0.01
#: Most frames of a night's footage show nothing, and share this.
_NOTHING = Detections()


def detect_frames(dataset: Dataset, detector: Detector, advance: Advance) -> list[Detections]:
    """Each frame's drone detections, however weak. A model that takes a frame's past gets it, where there is one."""
    found: dict[int, Detections] = {}
    for recording in recordings_of(dataset) if detector.card.input.history > 1 else ():
        is_all_labelled = len(recording.indices) == len(recording.frames)
        for index, candidates in (_streamed if is_all_labelled else _with_own_pasts)(recording, detector):
            found[index] = candidates.above(WEAKEST_SCORE).of(DRONE)
            advance(1)
    for index in range(len(dataset)):
        if index not in found:
            found[index] = detector.detect(dataset.pixels(index), WEAKEST_SCORE).of(DRONE)
            advance(1)
    return [found[index] for index in range(len(dataset))]


def _streamed(recording: Recording, detector: Detector) -> Iterator[tuple[int, Detections]]:
    pipeline = Pipeline(detector)
    for (moment, _), index in zip(recording.frames, recording.indices, strict=True):
        yield index, pipeline.process(moment.pixels(), moment.time_s).candidates


def _with_own_pasts(recording: Recording, detector: Detector) -> Iterator[tuple[int, Detections]]:
    """Only the labelled frames are searched, and only their pasts are read."""
    conditioner = Conditioner()
    recent: dict[Moment, Frame] = {}
    for moment, index in recording.thinned().frames:
        view = conditioner.condition(moment.pixels())
        recent = {
            earlier: frame
            for earlier, frame in recent.items()
            if moment.time_s - earlier.time_s <= _OLDEST_PAST_S and frame.shape == view.frame.shape
        }
        if index is not None:
            past = nearest_earlier(list(recent), moment.time_s, PAST_AGES_S)
            ages_s = [moment.time_s - earlier.time_s for earlier in past]
            stack = stack_with_past(view.frame, [recent[earlier] for earlier in past], ages_s)
            yield index, detector.detect(view, 0, stack)
        recent[moment] = view.frame


@dataclass
class TrackedDataset:
    recordings: list[RecordingScore] = field(default_factory=list)
    #: The drone detections before tracking, by index, of each frame whose drones have boxes or that has none.
    detections: dict[int, Detections] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def track_recordings(spec: EvaluateSpec, dataset: Dataset, detector: Detector, advance: Advance) -> TrackedDataset:
    """Put each recording through the pipeline, as `detect --track` does, and score what it reports."""
    recordings, notes = known_footage(dataset)
    result = TrackedDataset(notes=notes)
    advance(len(dataset) - sum(len(recording.indices) for recording in recordings))
    has_boxes = any(DRONE in sample.labels for sample in dataset.samples)
    for recording in recordings:
        pipeline = Pipeline(detector, spec.min_score, spec.track)
        weakest_score = WEAKEST_SCORE if has_boxes else pipeline.threshold
        is_drone_clip = clip_label(dataset, recording) == DRONE
        frames = []
        followed = follow(dataset, recording, pipeline, spec.frame_rate_hz)
        for (_, index), (frame, processed) in zip(recording.frames, followed, strict=True):
            frames.append(frame)
            if index is not None:
                advance(1)
                if not is_drone_clip and (spec.every_frame or processed.is_whole):
                    candidates = pipeline.all_candidates(processed)
                    result.detections[index] = candidates.above(weakest_score).of(DRONE) or _NOTHING
        result.recordings.append(score_footage(dataset, recording, frames))
    return result


def follow(
    dataset: Dataset, recording: Recording, pipeline: Pipeline, frame_rate_hz: float
) -> Iterator[tuple[TrackedFrame, Processed]]:
    """Each frame, through a pipeline that tracks. `frame_rate_hz` is for frames that state no times."""
    states_times = dataset.samples[recording.indices[0]].time_s is not None
    time_scale = 1 if states_times else ASSUMED_RATE_HZ / frame_rate_hz
    for moment, index in recording.frames:
        time_s = moment.time_s * time_scale
        processed = pipeline.process(moment.pixels(), time_s)
        tracked, sample = processed.tracked, None if index is None else dataset.samples[index]
        assert tracked is not None
        reported = processed.detections or _NOTHING
        yield TrackedFrame(time_s, reported, tracked.track_ids, sample, tracked.least_sensitivities), processed


def score_footage(dataset: Dataset, recording: Recording, frames: Sequence[TrackedFrame]) -> RecordingScore:
    is_drone_clip = clip_label(dataset, recording) == DRONE
    return (score_drone_clip if is_drone_clip else score_recording)(recording.name, frames)
