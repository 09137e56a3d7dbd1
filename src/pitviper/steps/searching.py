"""Running a model over a dataset for its scores: frame by frame, or through the tracker. Video is read once."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pitviper.arrays import Frame
from pitviper.conditioning import Conditioner
from pitviper.conditioning.clock import LONG_STEP_S
from pitviper.data import DRONE, Dataset
from pitviper.data.clip_labels import CLIP_LABEL, CLIP_LABELS, label_of_folders
from pitviper.data.notes import listed
from pitviper.data.recordings import Recording, numbered_recordings, recordings_of
from pitviper.data.timeline import ASSUMED_RATE_HZ, Moment, nearest_earlier
from pitviper.detections import Detections
from pitviper.errors import InputError
from pitviper.motion import PAST_AGES_S, stack_with_past
from pitviper.pipeline import Pipeline
from pitviper.progress import Advance
from pitviper.runtime import Detector
from pitviper.scoring.flights import RecordingScore, TrackedFrame, score_drone_clip, score_recording
from pitviper.specs.evaluate import EvaluateSpec

#: mAP needs the weak detections too. This is the usual floor.
WEAKEST_SCORE = 0.001
#: `nearest_earlier` takes no older frame.
_OLDEST_PAST_S = 2 * max(PAST_AGES_S) + 0.01
_LEAST_KEPT_SHARE = 0.75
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
    recordings, notes = _known_recordings(dataset)
    result = TrackedDataset(notes=notes)
    advance(len(dataset) - sum(len(recording.indices) for recording in recordings))
    has_boxes = any(DRONE in sample.labels for sample in dataset.samples)
    for recording in recordings:
        pipeline = Pipeline(detector, spec.min_score, spec.track)
        weakest_score = WEAKEST_SCORE if has_boxes else pipeline.threshold
        is_drone_clip = _clip_label(dataset, recording) == DRONE
        states_times = dataset.samples[recording.indices[0]].time_s is not None
        time_scale = 1 if states_times else ASSUMED_RATE_HZ / spec.frame_rate_hz
        frames = []
        for moment, index in recording.frames:
            time_s = moment.time_s * time_scale
            processed = pipeline.process(moment.pixels(), time_s)
            assert processed.tracked is not None
            sample = None if index is None else dataset.samples[index]
            frames.append(TrackedFrame(time_s, processed.detections or _NOTHING, processed.tracked.track_ids, sample))
            if index is not None:
                advance(1)
                if not is_drone_clip:
                    result.detections[index] = processed.candidates.above(weakest_score).of(DRONE) or _NOTHING
        result.recordings.append((score_drone_clip if is_drone_clip else score_recording)(recording.name, frames))
    return result


def _known_recordings(dataset: Dataset) -> tuple[list[Recording], list[str]]:
    """Those of which it is known what they hold, and notes on them and on the rest."""
    footage = [
        recording
        for recording in (*recordings_of(dataset), *numbered_recordings(dataset))
        if len(recording.frames) > 1 and not _is_stills(recording)
    ]
    if not footage:
        raise InputError(
            f"{dataset.location}: holds stills, and --track needs each frame of a recording; "
            "give the videos, or leave out --track"
        )
    known = [recording for recording in footage if dataset.labelled or _clip_label(dataset, recording)]
    if not known:
        folders = ", ".join(f"{label}/" for label in CLIP_LABELS)
        raise InputError(
            f"{dataset.location}: nothing says what its footage holds; label it, sort it into folders ({folders}), "
            "or add --unlabelled empty if it shows no drone"
        )
    notes = []
    if left_out := sorted(set(range(len(dataset))).difference(*(recording.indices for recording in known))):
        first = dataset.samples[left_out[0]].name
        notes.append(f"frames left out, as they are stills or have no labels: {len(left_out):,} (first: {first})")
    if drone_clips := [recording.name for recording in known if _clip_label(dataset, recording) == DRONE]:
        notes.append(
            f"a drone clip without boxes is one flight, which any drone track alarms: {listed(drone_clips, 3)}"
        )
    if thinned := [recording.name for recording in known if _kept_share(dataset, recording) < _LEAST_KEPT_SHARE]:
        notes.append(f"many frames are missing, so the whole video would be tracked differently: {listed(thinned, 3)}")
    return known, notes


def _kept_share(dataset: Dataset, recording: Recording) -> float:
    """Of the frames that the numbers of its first and last labelled ones say it had."""
    indices = recording.indices
    first, last = dataset.samples[indices[0]].frame, dataset.samples[indices[-1]].frame
    return 1 if first is None or last is None else len(recording.frames) / (abs(last - first) + 1)


def _is_stills(recording: Recording) -> bool:
    """Whether it has too few frames for its length to follow anything through, as after `data import --count`."""
    duration_s = recording.frames[-1][0].time_s - recording.frames[0][0].time_s
    return duration_s > LONG_STEP_S * (len(recording.frames) - 1)


def _clip_label(dataset: Dataset, recording: Recording) -> str | None:
    """A copy that was stored without labels still has its folders in its frames' names."""
    sample = dataset.samples[recording.indices[0]]
    return sample.meta.get(CLIP_LABEL) if dataset.labelled else label_of_folders(sample.name.split("/")[:-1])
