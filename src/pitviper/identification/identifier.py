"""The stage after the tracker. It changes labels, and never hides a track."""

from collections.abc import Sequence
from dataclasses import replace

from pitviper.conditioning import Conditioned
from pitviper.conditioning.clock import FrameClock
from pitviper.data import DRONE
from pitviper.identification.classifier import Classifier
from pitviper.identification.subject import Subject
from pitviper.motion import CameraMotion
from pitviper.motion.warping import between_boxes, moved_points
from pitviper.tracking import Tracked, TrackEvent
from pitviper.tracklets import TRACK_CLASSES

#: This bounds what a flock costs. The tracks that have waited longest come first.
_MOST_LOOKS_A_FRAME = 4
#: Of a track, half a minute is kept to learn from.
KEPT_FRAMES = 900


class Identifier:
    """Labels one camera's tracks. Not for several threads.

    Args:
        classifier: Without one, a track keeps the detector's label. It may be changed between frames.
        sensitivity: From 0 to 1, as in `TrackSpec`. It may be changed too.
    """

    def __init__(self, classifier: Classifier | None, sensitivity: float) -> None:
        self.classifier, self.sensitivity = classifier, sensitivity
        self._clock = FrameClock()
        self._subjects: dict[int, Subject] = {}
        #: For each open track: how it was last reported, and for how long the tracker had known it before that began.
        self._reports: dict[int, TrackEvent] = {}
        self._leads_s: dict[int, float] = {}

    def update(
        self,
        tracked: Tracked,
        view: Conditioned,
        motion: CameraMotion | None,
        time_s: float,
        arrived_s: float | None = None,
    ) -> Tracked:
        """The tracker's answer for a frame, with the classifier's labels and the events that follow from those.

        `motion` is in the pixels of `view.frame`. The times are as for `Tracker.update`.
        """
        self._clock.step(time_s, arrived_s)
        # The tracker also ends a track, and starts it again, when the detector changes its mind.
        events = list(self._end([event for event in tracked.events if event.track_id not in tracked.track_ids]))
        for event in tracked.events:
            if event.kind == "started" and event.track_id not in self._subjects:
                self._subjects[event.track_id] = Subject(self._clock.elapsed_s, KEPT_FRAMES)
                self._leads_s[event.track_id] = event.duration_s
        self._record(tracked, view, motion or CameraMotion())
        self._look(tracked)

        found, labels, least_sensitivities = tracked.detections, [], []
        for row, track_id in enumerate(tracked.track_ids):
            label, least_sensitivity = self._verdict(track_id, found.labels[row])
            subject = self._subjects[track_id]
            duration_s = self._leads_s[track_id] + subject.seen_s - subject.first_s
            box_xyxy = tuple(found.boxes_xyxy[row].tolist())
            events += self._report(
                TrackEvent("started", track_id, label, float(found.scores[row]), box_xyxy, time_s, duration_s)
            )
            labels.append(label)
            least_sensitivities.append(least_sensitivity)
        return replace(
            tracked,
            detections=replace(found, labels=tuple(labels)),
            events=tuple(events),
            least_sensitivities=tuple(least_sensitivities) if self.classifier else (),
            recorders=tuple(self._subjects[track_id].recorder for track_id in tracked.track_ids),
        )

    def finish(self, endings: Sequence[TrackEvent]) -> tuple[TrackEvent, ...]:
        """What `Tracker.finish` returned, with the labels that those tracks had here."""
        self._clock = FrameClock()
        return self._end(endings)

    def labelled(self, endings: Sequence[TrackEvent]) -> tuple[TrackEvent, ...]:
        """The ends of open tracks, with the labels that those have here."""
        return tuple(replace(event, label=self._reports[event.track_id].label) for event in endings)

    def _end(self, endings: Sequence[TrackEvent]) -> tuple[TrackEvent, ...]:
        labelled = self.labelled(endings)
        for event in endings:
            del self._subjects[event.track_id], self._leads_s[event.track_id], self._reports[event.track_id]
        return labelled

    def _record(self, tracked: Tracked, view: Conditioned, motion: CameraMotion) -> None:
        to_frame = between_boxes(view.region, (0, 0, *view.frame.shape[::-1]))
        corners_xy = moved_points(tracked.detections.boxes_xyxy.reshape(-1, 2), to_frame)
        boxes_xyxy = dict(zip(tracked.track_ids, corners_xy.reshape(-1, 4), strict=True))
        for track_id, subject in self._subjects.items():
            if track_id in boxes_xyxy:
                subject.see(view.frame, boxes_xyxy[track_id], motion, self._clock.elapsed_s)
            else:
                subject.miss(motion)

    def _look(self, tracked: Tracked) -> None:
        if self.classifier:
            found, subjects = tracked.detections, [self._subjects[track_id] for track_id in tracked.track_ids]
            due_rows = [row for row, subject in enumerate(subjects) if subject.due_s <= subject.seen_s]
            for row in sorted(due_rows, key=lambda row: subjects[row].due_s)[:_MOST_LOOKS_A_FRAME]:
                subjects[row].look(self.classifier, found.scores[row] if found.labels[row] == DRONE else 0)

    def _verdict(self, track_id: int, detected_label: str) -> tuple[str, float]:
        """The track's label, and the least sensitivity at which that would be `drone`."""
        # Frames that are seconds apart show no flight, and the classifier knows nothing of users' own classes.
        if not self.classifier or self._clock.is_sparse or detected_label not in TRACK_CLASSES:
            return detected_label, 0.0 if detected_label == DRONE else 2.0
        evidence, before = self._subjects[track_id].evidence, self._reports.get(track_id)
        least_sensitivity = evidence.least_sensitivity(self.classifier.threshold)
        if before and before.label == DRONE:
            return DRONE, min(least_sensitivity, self.sensitivity)
        return DRONE if least_sensitivity <= self.sensitivity else evidence.other_label, least_sensitivity

    def _report(self, report: TrackEvent) -> list[TrackEvent]:
        before, self._reports[report.track_id] = self._reports.get(report.track_id), report
        if before is None:
            return [report]
        if before.label == report.label:
            return []
        return [replace(before, kind="ended", time_s=report.time_s, duration_s=report.duration_s), report]
