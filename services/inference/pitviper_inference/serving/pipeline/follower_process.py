"""A camera's `StreamFollower` in a process of its own, since Python's threads cannot share its work among cores.

The networks stay in the service, and the process asks it to run them. So a model is loaded once, wherever it runs. The
two talk in pickles, over a pair of sockets that no other process holds.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pitviper.arrays import Floats
from pitviper.conditioning.schedule import NearSchedule
from pitviper.cpu import thread_limits
from pitviper.identification.features import Features
from pitviper.model import ModelCard
from pitviper_inference.serving.pipeline.following import FollowedFrame, FrameToFollow, Networks, StreamFollower

#: No step of a frame takes this long, so a process that is silent for it hangs.
_SILENCE_S = 60
#: Room for a whole frame, or each would take several turns of both processes.
_BUFFER_BYTES = 2**21


class _Channel:
    def __init__(self, end: socket.socket) -> None:
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        self._end, self._incoming = end, end.makefile("rb")

    def send(self, *message: Any) -> None:
        self._end.sendall(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def receive(self) -> Any:
        return pickle.load(self._incoming)

    def close(self) -> None:
        self._incoming.close()
        self._end.close()


class FollowerProcess:
    """The service's side. Whatever goes wrong in the process is a RuntimeError here, and needs a new one."""

    def __init__(self) -> None:
        self._resources = ExitStack()
        self._channel: _Channel
        self._card: ModelCard | None = None

    def start(self) -> int:
        """Returns the id of the process."""
        ours, theirs = socket.socketpair()
        ours.settimeout(_SILENCE_S)
        self._channel = self._resources.enter_context(closing(_Channel(ours)))
        # -P keeps a stray module in the user's current folder from shadowing a library.
        command, environment = [sys.executable, "-P", "-m", __name__], {**os.environ, **thread_limits(1)}
        with theirs:
            # In a session of its own, Ctrl-C does not reach it.
            process = subprocess.Popen(command, stdin=theirs.fileno(), env=environment, start_new_session=True)
        # It holds nothing that must be saved.
        self._resources.enter_context(process)
        self._resources.callback(process.kill)
        return process.pid

    def wait_until_ready(self) -> None:
        self._exchange()

    def follow(self, frame: FrameToFollow, networks: Networks) -> FollowedFrame:
        card, self._card = (None if networks.card is self._card else networks.card), networks.card
        subject, *contents = self._exchange(frame, card)
        while subject != "followed":
            try:
                answer = _answer(networks, subject, contents)
            except Exception:
                self._channel.send(None)
                raise
            subject, *contents = self._exchange(answer)
        followed: FollowedFrame = contents[0]
        return followed

    def close(self) -> None:
        self._resources.close()

    def _exchange(self, *message: Any) -> Any:
        try:
            if message:
                self._channel.send(*message)
            return self._channel.receive()
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise RuntimeError("the camera's process has ended, or hangs") from error


def _answer(networks: Networks, subject: str, contents: list[Any]) -> object:
    if subject == "detect":
        return networks.detect(*contents)
    assert networks.classifier
    return networks.classifier.chances(*contents)


class _NetworkFailedError(Exception):
    """The service knows why, and gives the frame up."""


def _ask(channel: _Channel, subject: str, *contents: Any) -> Any:
    channel.send(subject, *contents)
    (answer,) = channel.receive()
    if answer is None:
        raise _NetworkFailedError
    return answer


class _BorrowedClassifier:
    def __init__(self, channel: _Channel, threshold: float) -> None:
        self._channel, self.threshold = channel, threshold

    def chances(self, features: Features) -> Floats:
        chances: Floats = _ask(self._channel, "classify", features)
        return chances


def _follow_frames(channel: _Channel) -> None:
    follower, near = StreamFollower(), NearSchedule()
    channel.send("ready")
    while True:
        frame, card = channel.receive()
        if card:
            classifier = _BorrowedClassifier(channel, card.classifier.threshold) if card.classifier else None
            networks = Networks(card, partial(_ask, channel, "detect"), classifier)
        # The search keeps this from frame to frame, and each frame brings only a copy of the service's unused one.
        frame = replace(frame, view=replace(frame.view, near=near))
        with suppress(_NetworkFailedError):
            channel.send("followed", follower.follow(frame, networks))


def main() -> None:
    # systemd signals all of a service's processes at once, but the frames that are under way still get their answers.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # The socket closes with the service, however that ends.
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        _follow_frames(_Channel(socket.socket(fileno=sys.stdin.fileno())))


if __name__ == "__main__":
    main()
