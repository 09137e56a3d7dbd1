"""The tracker: which detection continues which track, and which tracks are worth reporting.

A track is reported when two questions are settled. Is it one object? Its detections must line up better than the
scene's false alarms would by chance, by a sequential likelihood-ratio test. Is it a target? Its mean score must reach
the threshold, so a bird that passes for a drone in some frames does not, and a drone that fades for a moment does.
Motion earns no score, since birds and aircraft fly too. But `movement` keeps out what has never moved before land.

To start, a track's mean score must pass the threshold by its standard error. A track ends when it is unseen for
`max_gap_s` and at least three frames. It ends after five times that if it stays under the threshold or in a zone, or if
no frame comes. A drone that is lost for longer comes back with a new id.

A shutter freeze of up to 4 s neither ages a track nor changes its score. A track that is lost in one hands its id to a
new track of its class and size. A frame that a slow camera repeats gets the answer of its picture.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Literal

import numpy as np

from pitviper.arrays import Array, Boxes, Floats, Frame
from pitviper.boxes import around, as_boxes, sizes_wh
from pitviper.conditioning.clock import DEFAULT_STEP_S, LONG_STEP_S, FrameClock
from pitviper.detections import Detections
from pitviper.motion import CameraMotion, CameraWatch
from pitviper.specs.tracking import TrackSpec, Zone
from pitviper.tracking import kalman
from pitviper.tracking.assignment import gainful_pairs
from pitviper.tracking.attention import Expected, expected_targets, lie_within, rest
from pitviper.tracking.measurements import Measurements, measurements_of
from pitviper.tracking.movement import Movement
from pitviper.tracking.pan import Pan
from pitviper.tracking.results import Tracked, TrackEvent
from pitviper.tracking.scene import Scene
from pitviper.tracking.succession import out_of_reach, successions
from pitviper.tracking.track import Point, Track
from pitviper.tracking.zones import in_zones

_DETECTED_SHARE = 0.7
_MISS_EVIDENCE = math.log(1 - _DETECTED_SHARE)
#: Chance passes this once in e^12, or 160,000, new tracks.
_REAL_EVIDENCE = 12.0
#: Any two detections line up. Whoever asks for fewer than this wants speed, and gets no such test.
_LINE = 3
#: The evidence at which a track is as likely to be an object as not. A surer track has the better claim.
_EVEN_EVIDENCE = 2.0
#: A track may miss this many frames in a row before it is real, and afterwards however slow the camera is.
_FREE_MISSES = 2
#: A track also ends after this many times `max_gap_s` without any frame, or with its score under the threshold.
_LONG_GAPS = 5
#: A step of over this many times the one before is a gap, in which the camera showed nothing.
_GAP_STEPS = 3
#: Frames that arrive in a burst were not taken so.
_SHORTEST_STEP_S = 1e-3
#: New objects a frame are counted by score, over about this many frames. Even a clean scene is taken to have a few.
_SCORE_BINS, _CLUTTER_FRAMES, _LEAST_CLUTTER = 20, 100, 0.02
#: How much a box's size varies between frames, as a logarithm, and the most evidence that a change can cost.
_SIZE_SCATTER, _MOST_SIZE_COST = 0.35, 4.0
#: A detection within this and a span of a track is taken to be its target, which then needs no holding.
_HOLD_REACH_PX = 4
#: Of the threshold.
_LOOKED_AT_SHARE = 0.7
#: Before land, this many detections in a row over the threshold outweigh a track's weaker ones before them.
_SURE_RUN = 4
#: Clutter near the threshold scores about this share as much in the whole frame as in a window.
_WINDOW_SHARE = 0.87
#: What has never moved before land needs this age and, unless it rocks, a mean score this far from the threshold to 1.
_HOVERING_S, _UNMISTAKABLE_SHARE = 1.0, 0.5


class Tracker:
    """Follows the targets of one camera. Ids count from 1, and none is used twice. Not for several threads."""

    def __init__(self, threshold: float, spec: TrackSpec | None = None, zones: Sequence[Zone] = ()) -> None:
        self.threshold, self.spec, self.zones = threshold, spec or TrackSpec(), zones
        #: Whether a classifier judges the reported tracks, so that a lamp among them need not raise an alarm.
        self.has_classifier = False
        self._last_id = 0
        self._time_s = 0.0
        self._clock = FrameClock()
        self._size_wh: tuple[int, int]
        self._step_s: float
        self._taken_s: float
        self._scene: Scene | None
        self._searched_xyxy: Boxes | None
        self._latest: tuple[Measurements, Tracked] | None
        self._start_afresh()

    @property
    def min_score(self) -> float:
        """The least score to ask of the detector."""
        return self.threshold * self.spec.weak_share

    def update(
        self,
        detections: Detections,
        time_s: float,
        frame: Frame,
        arrived_s: float | None = None,
        *,
        motion: CameraMotion | None = None,
        scene: Scene | None = None,
        searched_xyxy: Boxes | None = None,
    ) -> Tracked:
        """Take the next frame, and what was detected in it. Frames may be skipped, repeated or frozen.

        Args:
            detections: Down to `min_score`, with boxes in the frame's pixels.
            time_s: When the frame was taken.
            frame: uint8 [H, W].
            arrived_s: When a live frame came. That makes up for a `time_s` that sticks, or is not in seconds.
            motion: The camera's motion, if it is known already. Otherwise the tracker measures it in `frame`.
            scene: The frame with its past, if the detector saw that. `pitviper.pipeline.Pipeline` gives both.
            searched_xyxy: If the detector saw only parts of the frame, those. They must hold the reported tracks of
                `expected`. Other tracks that lie outside them are not taken for missed.

        Returns:
            The confirmed tracks that were seen in this frame, and those that started or ended with it.

        Example:
            >>> tracked = tracker.update(detector.detect(frame, tracker.min_score), time_s, frame)
            >>> tracked.track_ids, tracked.detections.boxes_xyxy
        """
        size_wh, step_s = (frame.shape[1], frame.shape[0]), self._clock.step(time_s, arrived_s)
        self._time_s = time_s if math.isfinite(time_s) else self._time_s
        events: list[TrackEvent] = []
        is_stall = step_s > _LONG_GAPS * self.spec.max_gap_s and not self._clock.is_sparse
        if size_wh != self._size_wh or is_stall:
            events += self._end_tracks()
            self._size_wh, step_s = size_wh, DEFAULT_STEP_S
        self._clock_s += step_s

        detections = detections.above(self.min_score)
        objects = measurements_of(detections)
        self._motion = motion or self._camera.see(frame, self._clock_s).motion
        self._scene = None if self._clock.is_sparse else scene
        self._searched_xyxy = searched_xyxy
        if self._latest and self._motion.is_repeat and self._repeats(objects, self._latest[0]):
            # A repeat is no second look: it would confirm any flash, and make steady flight a row of stops and jumps.
            return replace(self._latest[1], events=())
        self._advance()
        self._follow_camera()
        detected, taken, resting = objects, set(), self._set_unsearched_aside()
        if self._tracks:
            ahead = self._forecast()
            if held := self._held_targets(ahead, objects):
                objects = measurements_of(Detections.joined(detections, held))
            taken = self._continue_tracks(ahead, objects)
        self._tracks += resting
        self._pass_on_ids()
        events += [self._event("ended", track) for track in self._drop_lost() if track.track_id]
        self._begin_tracks(objects, [index for index in range(len(objects.scores)) if index not in taken])
        self._latest = detected, self._report(events)
        return self._latest[1]

    def expected(self, step_s: float, motion: CameraMotion) -> list[Expected]:
        """Where to look in the next frame, which comes `step_s` after the latest, in order of need."""
        step_s = min(max(self._clock_s - self._taken_s + step_s, _SHORTEST_STEP_S), LONG_STEP_S)
        pan = Pan(motion.homography if self.spec.follow_camera else None, step_s, self._pan)
        max_speed_px_s = self.spec.max_speed_widths_s * self._size_wh[0]
        return expected_targets(self._tracks, self.threshold, pan, step_s, max_speed_px_s, self._scene is not None)

    def finish(self) -> tuple[TrackEvent, ...]:
        """End every track, as at the end of a video. The tracker can then take another."""
        self._clock = FrameClock()
        return self._end_tracks()

    def endings(self) -> tuple[TrackEvent, ...]:
        """What `finish` would return now. No track ends by it."""
        return tuple(self._event("ended", track) for track in self._tracks if track.track_id)

    def _end_tracks(self) -> tuple[TrackEvent, ...]:
        events = self.endings()
        self._start_afresh()
        return events

    def _start_afresh(self) -> None:
        self._tracks: list[Track] = []
        self._size_wh = (0, 0)
        self._clock_s: float = 0
        #: When the last frame came that was no repeat, and the step to it from the one before.
        self._taken_s, self._step_s = 0, DEFAULT_STEP_S
        self._camera, self._motion = CameraWatch(), CameraMotion()
        self._latest = None
        self._frames: int = 0
        self._clutter = np.zeros(_SCORE_BINS)
        self._scene = self._searched_xyxy = None
        self._pan = Pan()
        self._panned_xy: Point = (0, 0)

    def _advance(self) -> None:
        """Step to this frame. Time in which the camera showed nothing new does not age a reported track."""
        step_s, self._taken_s = self._clock_s - self._taken_s, self._clock_s
        is_gap = step_s > _GAP_STEPS * self._step_s and not self._clock.is_sparse
        if is_gap or self._motion.frozen_s:
            for track in self._tracks:
                track.blind_s += step_s if track.track_id else 0
        # Beyond this, motion tells nothing more, and a gate that grew on would be too thin to take any detection.
        self._step_s = min(max(step_s, _SHORTEST_STEP_S), LONG_STEP_S)

    def _follow_camera(self) -> None:
        homography = self._motion.homography if self.spec.follow_camera else None
        self._pan = Pan(homography, self._step_s, self._pan)
        for track in self._tracks:
            if homography is not None:
                track.movement.follow_ground(homography)
            elif self._motion.is_cut:
                track.movement.origin_xy = track.mean[0].copy()
        self._panned_xy = tuple((self._panned_xy + self._pan.shifts_xy(np.divide([self._size_wh], 2))[0]).tolist())

    def _were_searched(self, points_xy: Floats) -> Array:
        if self._searched_xyxy is None:
            return np.ones(len(points_xy), bool)
        return lie_within(points_xy, self._searched_xyxy)

    def _repeats(self, objects: Measurements, before: Measurements) -> bool:
        return objects.repeats(before, self.threshold, self._were_searched(before.centres_xy))

    def _set_unsearched_aside(self) -> list[Track]:
        """Take out the tracks at whose places nobody has looked, and move them on."""
        if self._searched_xyxy is None or not self._tracks:
            return []
        means = np.array([track.mean for track in self._tracks])
        shifts_xy = self._pan.shifts_xy(means[:, 0])
        is_awake = self._were_searched(means[:, 0] + shifts_xy)
        is_awake |= self._were_searched(means[:, 0] + self._step_s * means[:, 1])
        is_awake |= [bool(track.track_id) for track in self._tracks]
        resting = list(compress(self._tracks, ~is_awake))
        rest(resting, shifts_xy[~is_awake], self._step_s)
        self._tracks = list(compress(self._tracks, is_awake))
        return resting

    def _forecast(self) -> kalman.Forecast:
        tracks = self._tracks
        means, is_new = np.array([track.mean for track in tracks]), np.array([track.hits == 1 for track in tracks])
        return kalman.forecast(
            means,
            np.array([track.covariance for track in tracks]),
            np.array([track.span_px for track in tracks]),
            is_new,
            self._step_s,
            self.spec.max_speed_widths_s * self._size_wh[0],
            self._pan.kicks_px_s(means[:, 0], is_new),
            np.array([track.followed_odds for track in tracks]),
        )

    def _held_targets(self, ahead: kalman.Forecast, objects: Measurements) -> Detections:
        """The reported targets that the detector is no longer sure of, where the pixels still show them."""
        sure_xy = objects.centres_xy[objects.scores >= self.threshold].tolist()
        boxes_xyxy, held = [], []
        for track, expected_xy in zip(self._tracks, ahead.likelier_means[:, 0], strict=True):
            track.is_held = False
            if not (self._scene and track.track_id):
                continue
            if all(math.dist(centre_xy, expected_xy) >= _HOLD_REACH_PX + track.span_px for centre_xy in sure_xy):
                expected_xyxy = around(expected_xy[None], sizes_wh(track.box_xyxy[None]))[0]
                box_xyxy = track.movement.hold(self._scene, expected_xyxy, self._step_s)
                if box_xyxy is not None:
                    track.is_held = True
                    boxes_xyxy.append(box_xyxy)
                    held.append(track)
        scores = np.array([track.shown_score for track in held])
        return Detections(as_boxes(boxes_xyxy), scores, tuple(track.label for track in held))

    def _continue_tracks(self, ahead: kalman.Forecast, objects: Measurements) -> set[int]:
        """Move every track on to this frame. Returns the objects that they took."""
        tracks, centres_xy = self._tracks, objects.centres_xy
        spans_px = np.array([track.span_px for track in tracks])
        densities = ahead.densities(centres_xy)
        evidence = np.log(_DETECTED_SHARE * densities.sum(axis=(2, 3)) / self._clutter_density(objects.scores) + 1e-300)
        evidence -= np.minimum(
            np.square(np.log(objects.spans_px / spans_px[:, None]) / _SIZE_SCATTER) / 2, _MOST_SIZE_COST
        )
        doubts = np.logaddexp(0, _EVEN_EVIDENCE - np.array([track.evidence for track in tracks]))
        gains = (evidence - _MISS_EVIDENCE - doubts[:, None]).clip(0)
        gains[out_of_reach(tracks, objects, self.threshold)] = 0
        rows, columns = gainful_pairs(gains)

        means, covariances, followed_odds = ahead.likelier_means, ahead.unseen(), ahead.followed_odds.copy()
        corrected = ahead.corrected(rows, centres_xy[columns], densities[rows, columns])
        means[rows], covariances[rows], followed_odds[rows] = corrected
        matches = dict(zip(rows.tolist(), columns.tolist(), strict=True))
        for row, track in enumerate(tracks):
            track.mean, track.covariance, track.followed_odds = means[row], covariances[row], followed_odds[row]
            column = matches.get(row)
            gained = _MISS_EVIDENCE if column is None else float(evidence[row, column])
            track.evidence = min(track.evidence + gained, _REAL_EVIDENCE)
            track.is_real |= track.evidence >= _REAL_EVIDENCE
            track.evidence = max(track.evidence, _EVEN_EVIDENCE) if track.is_real else track.evidence
            self._observe(track, objects, column)
        return set(matches.values())

    def _observe(self, track: Track, objects: Measurements, index: int | None) -> None:
        class_scores = {} if index is None else self._credible_scores(track, objects, index)
        score = max(class_scores.values(), default=0)
        # One poor frame that is held for seconds must not outweigh all that was seen of a target.
        is_poor = score < self.threshold or index is None
        if not (is_poor and self._motion.frozen_s and track.track_id):
            since_look_s = self._step_s + track.unsearched_s
            fading = 0 if self._clock.is_sparse else math.exp(-since_look_s / self.spec.memory_s)
            track.remember(class_scores, fading)
        unsearched_frames, track.unsearched_s = round(track.unsearched_s / self._step_s), 0
        if is_poor or track.track_id:
            track.sure_run.clear()
        if index is None:
            # Or clutter that flickers would outlive its gaps, and line up more easily than the tracker expects.
            track.misses_in_a_row += 1 + unsearched_frames
            return
        box_xyxy, track.latest_score = objects.boxes_xyxy[index], score
        track.see(box_xyxy, self._clock_s, self._panned_xy)
        if self._scene:
            self._look_at(track, self._scene, None if is_poor or track.is_held else class_scores)

    def _credible_scores(self, track: Track, objects: Measurements, index: int) -> dict[str, float]:
        """A window hides the land round a lamp, which then scores higher. That must not begin a report."""
        class_scores, score = objects.class_scores[index], float(objects.scores[index])
        if self._searched_xyxy is None:
            track.whole_score = score
        if self._searched_xyxy is None or track.track_id:
            return class_scores
        credible = score if track.movement.has_moved else _WINDOW_SHARE * score
        most = max(track.whole_score, self.min_score)
        if credible > most and self._scene and not self._scene.has_changed(objects.boxes_xyxy[index]):
            credible = most
        return {name: class_score * credible / score for name, class_score in class_scores.items()}

    def _look_at(self, track: Track, scene: Scene, sure_scores: dict[str, float] | None) -> None:
        """What the pixels say of a track that was seen. That costs time, so faint clutter gets no look."""
        if sure_scores or track.verdict()[1] >= _LOOKED_AT_SHARE * self.threshold:
            track.movement.see(scene, track.box_xyxy, self._step_s, bool(track.track_id), bool(sure_scores))
        if sure_scores and track.track_id:
            track.movement.note_appearance(scene, track.box_xyxy, self._step_s)
        elif sure_scores and len(track.sure_run) < _SURE_RUN:
            track.sure_run.append(sure_scores)
            if len(track.sure_run) == _SURE_RUN and not scene.is_in_open_sky(track.box_xyxy):
                # Before land a target fades over warm ground, so its weak frames say nothing of what it is.
                track.forget_scores()
                for class_scores in track.sure_run:
                    track.remember(class_scores, fading=1)

    def _clutter_density(self, scores: Floats) -> Floats:
        """New objects a frame and square pixel that score at least as much as each of these."""
        at_least = np.cumsum(self._clutter[::-1])[::-1]
        return (at_least[_bins(scores)] + _LEAST_CLUTTER) / math.prod(self._size_wh)

    def _pass_on_ids(self) -> None:
        lost = [track for track in self._tracks if track.track_id and track.misses_in_a_row]
        unreported = [track for track in self._tracks if not (track.track_id or track.misses_in_a_row)] if lost else []
        unreported = [track for track in unreported if not track.unsearched_s]
        new = [track for track in unreported if self._is_confirmed(track) and track.verdict()[1] >= self.threshold]
        new = [track for track in new if not self._scene or track.movement.stands_out]
        for old, track in successions(lost, new, self.spec.max_speed_widths_s * self._size_wh[0]):
            track.succeed(old)
            self._tracks.remove(old)

    def _is_confirmed(self, track: Track) -> bool:
        if self._clock.is_sparse:
            return True
        return track.hits >= self.spec.confirm_frames and (track.is_real or self.spec.confirm_frames < _LINE)

    def _drop_lost(self) -> list[Track]:
        lost = [
            track
            for track in self._tracks
            if track.misses_in_a_row > _FREE_MISSES
            and (not track.is_real or self._clock_s - track.seen_s - track.blind_s > self.spec.max_gap_s)
        ]
        self._tracks = [track for track in self._tracks if track not in lost]
        return lost

    def _begin_tracks(self, objects: Measurements, new: list[int]) -> None:
        # In the first frame everything is new, which says nothing of how much comes and goes. Nor do windows.
        if self._frames and self._searched_xyxy is None:
            counts = np.bincount(_bins(objects.scores[new]), minlength=_SCORE_BINS)
            self._clutter += (counts - self._clutter) / min(self._frames, _CLUTTER_FRAMES)
        self._frames += self._searched_xyxy is None
        centres_xy, spans_px = objects.centres_xy, objects.spans_px.tolist()
        for index in new:
            mean, trail = np.array([centres_xy[index], [0, 0]]), deque[Point](maxlen=self.spec.trail_points)
            covariance, movement = (
                kalman.first_covariance(spans_px[index]),
                Movement(centres_xy[index], centres_xy[index]),
            )
            track = Track(mean, covariance, spans_px[index], trail, self._clock_s, movement)
            self._observe(track, objects, index)
            self._tracks.append(track)
        if len(self._tracks) > self.spec.max_tracks:
            # By score and not by age, so that a sky full of faint clutter cannot keep a drone out.
            # Among equals the older stays.
            self._tracks.sort(key=lambda track: (not track.track_id, -round(track.verdict()[1], 6)))
            del self._tracks[self.spec.max_tracks :]

    def _report(self, events: list[TrackEvent]) -> Tracked:
        shown = []
        for track in self._tracks:
            label, score = track.verdict()
            is_target = self._is_confirmed(track) and track.clears(label, score, self.threshold)
            if self._scene and not track.track_id:
                is_target &= track.movement.may_be_target or self._may_hover(track, score)
            if is_target and not (track.misses_in_a_row or track.unsearched_s) and not self._is_masked(track):
                events += self._show(track, label, max(score, self.threshold))
                shown.append(track)
            elif track.track_id and self._clock_s - track.shown_s - track.blind_s > _LONG_GAPS * self.spec.max_gap_s:
                events.append(self._event("ended", track))
                track.track_id, track.label = 0, ""
        shown.sort(key=lambda track: -track.shown_score)
        detections = Detections(
            as_boxes([track.shown_xyxy for track in shown]),
            np.array([track.shown_score for track in shown]),
            tuple(track.label for track in shown),
        )
        trails = tuple(track.trail_xy() + self._panned_xy for track in shown)
        return Tracked(detections, tuple(track.track_id for track in shown), trails, tuple(events))

    def _may_hover(self, track: Track, score: float) -> bool:
        """A drone may hover before land from the first frame. Only its look and its rocking tell it from a lamp."""
        least_score = self.threshold + _UNMISTAKABLE_SHARE * (1 - self.threshold)
        has_lasted = track.seen_s - track.first_s >= _HOVERING_S
        is_no_lamp = score >= least_score or track.movement.is_rocking
        return self.has_classifier and has_lasted and is_no_lamp and track.movement.is_object

    def _is_masked(self, track: Track) -> bool:
        """Targets are followed through zones, so that a drone that crosses one comes out with its id."""
        return bool(self.zones) and bool(in_zones(as_boxes(track.box_xyxy), self.zones, self._size_wh)[0])

    def _show(self, track: Track, label: str, score: float) -> list[TrackEvent]:
        changed = label != track.label
        events = [self._event("ended", track)] if changed and track.track_id else []
        if not track.track_id:
            track.track_id = self._last_id = self._last_id + 1
        track.label, track.shown_s, track.shown_score = label, self._clock_s, score
        track.shown_xyxy = tuple(track.box_xyxy.tolist())
        return [*events, self._event("started", track)] if changed else events

    def _event(self, kind: Literal["started", "ended"], track: Track) -> TrackEvent:
        duration_s = track.seen_s - track.first_s
        return TrackEvent(
            kind, track.track_id, track.label, track.shown_score, track.shown_xyxy, self._time_s, duration_s
        )


def _bins(scores: Floats) -> Array:
    return np.minimum((scores * _SCORE_BINS).astype(int), _SCORE_BINS - 1)
