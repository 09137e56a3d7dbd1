"""A stream's frames may be decoded and searched side by side, but are aligned one after another."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from pitviper.conditioning import Conditioned, Conditioner
from pitviper.model import ModelCard
from pitviper.pipeline import Aligned, AlignStage
from pitviper_inference.serving.alarms.rules import Rules
from pitviper_inference.serving.pipeline.following import Follow
from pitviper_inference.serving.pipeline.frames import FrameRequest


class Tracking(NamedTuple):
    """How a stream is tracked, as of one frame."""

    follow: Follow
    rules: Rules
    #: Under the model that answers.
    threshold: Callable[[ModelCard], float]


@dataclass(frozen=True, eq=False)
class Turn:
    """One frame's place in its stream. It is made on the event loop, and used in one of the executor's threads."""

    conditioner: Conditioner
    tracking: Tracking | None
    breaks: int
    _stage: AlignStage
    _before: threading.Event | None
    #: Set once the next frame may be aligned, whether this one was or not.
    is_over: threading.Event = field(default_factory=threading.Event)

    def wait(self) -> None:
        """Threads take frames in order, so the frame before is always under way."""
        if self._before:
            self._before.wait()

    def align(self, view: Conditioned, history: int, request: FrameRequest) -> Aligned:
        """After `wait`, for a stream that is not tracked."""
        aligned = self._stage.align(view, history, request.time_s, request.live_arrival_s)
        self.is_over.set()
        return aligned


class Turns:
    """What one camera's frames share on their way to the model."""

    def __init__(self, tracking: Callable[[], Tracking] | None) -> None:
        self._tracking = tracking
        self._conditioner, self._stage, self._breaks = Conditioner(), AlignStage(is_tracked=False), 0
        self._latest: threading.Event | None = None

    def next(self) -> Turn:
        tracking = self._tracking() if self._tracking else None
        turn = Turn(self._conditioner, tracking, self._breaks, self._stage, self._latest)
        self._latest = turn.is_over
        return turn

    def forget_past(self) -> None:
        """And the tracks. Frames that are under way keep theirs."""
        self._stage, self._breaks = AlignStage(is_tracked=False), self._breaks + 1
