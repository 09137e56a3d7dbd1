"""One reported track under the classifier's eye: what has been recorded of it, and when to look again."""

import numpy as np

from pitviper.arrays import Floats, Frame
from pitviper.identification.classifier import Classifier
from pitviper.identification.evidence import Evidence, with_detectors_score
from pitviper.identification.features import PATH_SPANS_S, features_of
from pitviper.identification.measures import Measures, measure
from pitviper.motion import CameraMotion
from pitviper.motion.warping import moved_points
from pitviper.tracklets import TrackletRecorder

#: Looks come a quarter of a track's age apart, within these bounds.
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 0.5
#: In a picture that is held, a box moves by less than this, whatever compression does to it.
_HELD_PX = 0.25


def next_look_s(age_s: float) -> float:
    """The age at which a track is looked at again."""
    return age_s + min(max(age_s / 4, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)


class Subject:
    def __init__(self, first_s: float, kept_frames: int) -> None:
        self.recorder, self.evidence = TrackletRecorder(kept_frames), Evidence()
        self.first_s = self.due_s = self.seen_s = first_s
        self._centre_xy: Floats | None = None
        self._span_px = 0.0
        self._recorded_s = first_s
        self._measures: Measures | None = None

    def see(self, frame: Frame, box_xyxy: Floats, motion: CameraMotion, time_s: float) -> None:
        """Note the target in a conditioned frame, in whose pixels the box and the motion are."""
        centre_xy, self.seen_s = box_xyxy.reshape(2, 2).mean(axis=0), time_s
        self._span_px = float((box_xyxy[2:] - box_xyxy[:2]).max())
        is_still = self._centre_xy is not None and np.abs(centre_xy - self._centre_xy).max() < _HELD_PX
        # A shutter or a repeated frame would make an airliner stop and jump, as only a drone can.
        if not (motion.frozen_s and is_still):
            self.recorder.see(frame, box_xyxy, time_s, self._ground_shift_xy(motion))
            self._centre_xy, self._recorded_s = centre_xy, time_s

    def miss(self, motion: CameraMotion) -> None:
        self.recorder.miss(self._ground_shift_xy(motion))

    def look(self, classifier: Classifier, drone_score: float) -> None:
        """`drone_score` is the track's mean score, or 0 if the detector takes it for something else."""
        measured_s = -np.inf if self._measures is None else self._measures.times_s[-1]
        if self._recorded_s > measured_s:
            recent = self.recorder.tracklet(min(self._recorded_s - measured_s, PATH_SPANS_S[-1]))
            new = measure(recent[recent.times_s > measured_s])
            self._measures = new if self._measures is None else self._measures.followed_by(new).latest(PATH_SPANS_S[-1])
        assert self._measures is not None
        age_s = self.seen_s - self.first_s
        chances = classifier.chances(features_of(self._measures))
        self.evidence.add(with_detectors_score(chances, drone_score, self._span_px), age_s)
        self.due_s = self.first_s + next_look_s(age_s)

    def _ground_shift_xy(self, motion: CameraMotion) -> Floats | None:
        if motion.homography is None:
            return None
        if self._centre_xy is None:
            return np.zeros(2)
        shift_xy: Floats = moved_points(self._centre_xy[None], motion.homography)[0] - self._centre_xy
        return shift_xy
