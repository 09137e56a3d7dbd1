"""A stream's frames may be decoded and searched side by side, but are aligned one after another."""

import threading

from pitviper.conditioning import Conditioned, Conditioner
from pitviper.pipeline import Aligned, AlignStage, Follower
from pitviper_inference.serving.pipeline.frames import FrameRequest


class Turn:
    """One frame's place in its stream. It is made on the event loop, and used in one of the executor's threads."""

    def __init__(
        self, conditioner: Conditioner, stage: AlignStage, follower: Follower | None, before: threading.Event | None
    ) -> None:
        self.conditioner, self._stage, self.follower, self._before = conditioner, stage, follower, before
        #: Set once the next frame may be aligned, whether this one was or not.
        self.is_over = threading.Event()

    def wait(self) -> None:
        """Threads take frames in order, so the frame before is always under way."""
        if self._before:
            self._before.wait()

    def align(self, view: Conditioned, history: int, request: FrameRequest, search_interval_s: float) -> Aligned:
        """After `wait`."""
        aligned = self._stage.align(view, history, request.time_s, request.live_arrival_s, search_interval_s)
        self.is_over.set()
        return aligned


class Turns:
    """What one camera's frames share on their way to the model."""

    def __init__(self, follower: Follower | None) -> None:
        self._follower = follower
        self._conditioner, self._stage = Conditioner(), AlignStage(is_tracked=follower is not None)
        self._latest: threading.Event | None = None

    def next(self) -> Turn:
        turn = Turn(self._conditioner, self._stage, self._follower, self._latest)
        self._latest = turn.is_over
        return turn

    def forget_past(self) -> None:
        """Frames that are under way keep theirs."""
        self._stage = AlignStage(is_tracked=self._follower is not None)
