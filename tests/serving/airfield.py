"""What the page's tests look at: a service with a history, and cameras whose scene a test can change."""

import threading
import time
from contextlib import ExitStack, closing, suppress

import cv2
import grpc
import numpy as np

from pitviper.history import Entry
from pitviper.history.database import open_for_writing
from pitviper.model import ModelInput
from pitviper.v1 import inference_pb2 as pb
from pitviper_inference.history.recorder import entry_write
from tests.programs import free_port, wait_for
from tests.serving.helpers import BRIGHTEST, PATIENT, brightest, make_model, raw, serving, sky

TOKEN = "opens"
MARKUP = "<img src=x onerror=alert(1)>"
DAY_S = 86_400
STORED_ALARMS = 26
#: A sky that does not brighten towards the horizon passes for a lens cap.
_HAZE = np.linspace(0, 20, 120, dtype=np.uint8)[:, None]
#: A target that is dimmer than this share of white is of the second class.
_TWO_CLASSES = BRIGHTEST.replace("float half = {0.5},", "float half = {0.5}, float dim = {0.8},").replace(
    "zeros = Sub(scores, scores)", "zeros = Less(scores, dim)"
)


def empty_sky(number):
    return sky(seed=number) + _HAZE


def drone(number):
    """It flies to and fro along y = 40, a third of the way down."""
    return sky((20 + 2 * min(number % 100, 100 - number % 100), 40), seed=number) + _HAZE


def dim_target(number):
    frame = drone(number)
    frame[frame > 100] -= 60
    return frame


class Camera:
    """Sends `scene(number)` ten times a second. With no scene it falls silent, and stays connected."""

    def __init__(self, server, name, scene):
        self.name, self.scene, self._stopped = name, scene, threading.Event()
        self._answers = server.stub.DetectStream(self._requests(), metadata=server.metadata)
        self._thread = threading.Thread(target=self._drain)
        self._thread.start()
        wait_for(lambda: any(told["name"] == name and told["is_up"] for told in server.status()["streams"]), name)

    def close(self):
        self._stopped.set()
        self._thread.join()

    def _requests(self):
        number = 0
        while not self._stopped.wait(0.1):
            if scene := self.scene:
                number += 1
                frame = raw(scene(number), source=self.name, timestamp_s=number / 10)
                yield pb.DetectStreamRequest(frame=frame, every_frame=True)

    def _drain(self):
        with suppress(grpc.RpcError):
            list(self._answers)


class Airfield:
    """The service keeps its port and its state folder across a restart."""

    def __init__(self, folder):
        classes, network = ["drone", "unidentified"], brightest(text=_TWO_CLASSES)
        model = make_model(folder / "model", network, classes=classes, input=ModelInput(max_batch=8))
        self._arguments = ["--model", model, "--state", folder / "state", "--ignore", "0.9,0.9,1,1"]
        self._config = {"limits": PATIENT, "http_port": free_port()}
        self._running, self._cameras = ExitStack(), []
        store_history(folder / "state")
        self.start()

    def start(self):
        service = serving(*self._arguments, config=self._config, env={"PITVIPER_TOKEN": TOKEN})
        self.server = self._running.enter_context(service)

    def close(self):
        self.remove_cameras()
        self._running.close()

    def add_camera(self, name, scene=empty_sky):
        self._cameras.append(Camera(self.server, name, scene))
        return self._cameras[-1]

    def remove_cameras(self):
        while self._cameras:
            self._cameras.pop().close()

    def get(self, path, **query):
        return self.server.client.get(f"/v1/{path}", params=query).raise_for_status().json()

    def zones(self, source):
        return self.get(f"rules/{source}")["zones"]

    def verdicts(self, kind="alarms", **filters):
        return [entry["verdict"] for entry in self.get(kind, **filters)[kind]]


def store_history(folder):
    """Earlier alarms of `hangar`, `mast` and a recording, and unidentified tracks of `pond`, three of them a flock."""
    now_s = round(time.time())
    described = [
        *({"source": "hangar", "started_s": now_s - 600 * (1 + place)} for place in range(STORED_ALARMS)),
        {"source": "mast", "started_s": now_s - 3 * DAY_S},
        {"source": MARKUP, "file": f"{MARKUP}.mp4", "clock_s": 3725.0, "started_s": now_s - 5 * DAY_S},
        *(
            {"kind": "track", "label": "unidentified", "source": "pond", "flock": flock, "started_s": now_s - age_s}
            for flock, age_s in (("a", 60), ("a", 59), ("a", 58), ("b", 120))
        ),
    ]
    common = {"kind": "alarm", "label": "drone", "clock_s": 0.0, "score": 0.9, "model": "brightest", "track_count": 1}
    place = {"box_xyxy": (35, 25, 45, 35), "size_wh": (160, 120), "region_xyxy": (0, 0, 160, 120)}
    picture = cv2.imencode(".jpg", sky((40, 30)))[1].tobytes()
    with closing(open_for_writing(folder)) as database, database:
        for number, values in enumerate(described):
            end_s = values["started_s"] + 5
            own = {"id": f"{number:016x}", "track_id": number, "seen_s": end_s, "ended_s": end_s}
            entry = Entry(**{**common, **place, **own, **values})
            write = entry_write(entry)
            database.execute(write.statement, write.values)
            database.execute("INSERT INTO attachments VALUES (?, 'picture', ?)", [entry.id, picture])
