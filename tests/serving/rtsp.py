"""A real RTSP server on loopback, MediaMTX, which wants a password; and a camera that sends H.264 to it."""

import itertools
import socket
import threading
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import yaml

from tests.programs import Server, program
from tests.serving.helpers import flight

PASSWORD = "Xyzzy#@42"
_RATE_HZ = 15


class RtspServer(Server):
    def command(self):
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = {"rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": ["tcp"], "readTimeout": "600s"}
        others = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
        config = self.folder / "mediamtx.yml"
        config.write_text(
            yaml.safe_dump({**settings, **others, "authInternalUsers": users, "paths": {"all_others": {}}})
        )
        return [program("mediamtx"), config], {}

    def answers(self):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    @contextmanager
    def camera(self, size_wh):
        """Gives an event. While that is clear, the camera stays connected and sends nothing."""
        sending, stopped = threading.Event(), threading.Event()
        sending.set()

        def send():
            with av.open(f"rtsp://127.0.0.1:{self.port}/a", "w", "rtsp", options={"rtsp_transport": "tcp"}) as output:
                options = {"preset": "ultrafast", "tune": "zerolatency", "g": "5", "crf": "18", "threads": "1"}
                stream = output.add_stream("libx264", rate=_RATE_HZ, options=options)
                stream.width, stream.height = size_wh
                pictures, numbers = itertools.cycle(flight(100, size_wh)), itertools.count()
                while not stopped.wait(1 / _RATE_HZ):
                    if sending.is_set():
                        frame = av.VideoFrame.from_ndarray(next(pictures), format="gray")
                        frame.pts, frame.time_base = next(numbers), Fraction(1, _RATE_HZ)
                        output.mux(stream.encode(frame))

        thread = threading.Thread(target=send)
        thread.start()
        try:
            yield sending
        finally:
            stopped.set()
            thread.join()
