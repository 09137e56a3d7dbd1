"""Receivers on loopback: a webhook that keeps what it accepts, and Debian's mosquitto with a subscriber."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.programs import Server, free_port, program, wait_for

#: No log, answer or stored file may hold its first word.
SECRET = "Plugh/#@ 7"


class WebhookReceiver:
    """`answer(message)` gives the status, with headers or without, or None to hang up. `messages` are those it took."""

    def __init__(self, answer=lambda message: 204):
        self.answer, self.port = answer, free_port()
        self.messages, self.requests = [], []
        self.url = f"http://127.0.0.1:{self.port}/hook/Plugh?key=Plugh"
        self._server = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                with suppress(ConnectionError, json.JSONDecodeError):
                    self._answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

            def _answer(self, message):
                receiver.requests.append((self.path, self.headers))
                if (answer := receiver.answer(message)) is None:
                    return
                status, headers = answer if isinstance(answer, tuple) else (answer, {})
                if status < 300:
                    receiver.messages.append(message)
                # As many servers do, it quotes the request.
                self.send_response(status, self.path)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(self.path.encode() if status != 204 else b"")

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None


class Mosquitto(Server):
    """The user `pitviper` may write under `field/`, with the password SECRET. Sessions outlast `stop`."""

    def __init__(self, folder, tls=None):
        """`tls` is the paths of a certificate and its key."""
        super().__init__(folder)
        self._tls = tls
        self.url = f"{'mqtts' if tls else 'mqtt'}://pitviper:{quote(SECRET, safe='')}@127.0.0.1:{self.port}/field"

    def command(self):
        (self.folder / "users").write_text("")
        subprocess.run(
            [program("mosquitto_passwd", "mosquitto"), "-b", self.folder / "users", "pitviper", SECRET], check=True
        )
        (self.folder / "rights").write_text("user pitviper\ntopic readwrite field/#\n")
        # As root it would change to a user who cannot read this folder. Others ignore the setting.
        settings = ["user root", f"listener {self.port} 127.0.0.1", "password_file users", "acl_file rights"]
        settings += ["persistence true", "set_tcp_nodelay true"]
        if self._tls:
            settings += [f"certfile {self._tls[0]}", f"keyfile {self._tls[1]}"]
        (self.folder / "mosquitto.conf").write_text("\n".join(settings) + "\n")
        return [program("mosquitto", "mosquitto"), "-c", "mosquitto.conf"], {}

    def answers(self):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self):
        self.process.terminate()
        self.process.wait()

    @contextmanager
    def subscriber(self, name="control-room"):
        """Gives the messages under `field/` as lists by topic. The broker keeps those that come while it is away."""
        topics, subscribed = {"field/events": []}, threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.username_pw_set("pitviper", SECRET)
        client.reconnect_delay_set(0.1, 0.1)
        client.on_connect = lambda *_: client.subscribe("field/#", qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _client, _data, got: topics.setdefault(got.topic, []).append(json.loads(got.payload))
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            wait_for(subscribed.is_set, "the subscription")
            yield topics
        finally:
            client.disconnect()
            client.loop_stop()
