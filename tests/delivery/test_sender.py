"""The order of one receiver's messages, on the real outbox. The link is scripted, and pauses take no time."""

import asyncio
import json
import math
import random
from types import SimpleNamespace

import pytest

from pitviper.history.database import empty_database
from pitviper.specs.delivery import Mount
from pitviper_inference.serving.alarms.outbox import Outbox
from pitviper_inference.serving.delivery.link import NotTakenError
from pitviper_inference.serving.delivery.messages import Wording
from pitviper_inference.serving.delivery.sender import Sender

DOWN, FAILS, WRONG = ("down", math.inf), ("it answered 500", 10), ("it answered 400", 1)


class Line:
    """`objection(name)` gives the arguments of a NotTakenError, or None to take a message such as `started a`."""

    def __init__(self, objection=lambda name: None, events=None):
        self.objection, self.now_s = objection, 0.0
        self.messages, self.taken_s, self.tries = [], {}, 0
        journal = SimpleNamespace(put=lambda *_: None, after_commit=lambda announce: announce())
        self.outbox = Outbox(journal, ["room"], empty_database())
        mounts = {"north": Mount(heading_deg=350, tilt_deg=0, fov_deg=90)}
        self.sender = Sender("room", self, events, self.outbox, Wording("tower", 30, mounts, dict), lambda: self.now_s)

    async def connect(self):
        pass

    async def send(self, payload):
        message = json.loads(payload)
        self.tries += 1
        if objection := self.objection(name_of(message)):
            raise NotTakenError(*objection)
        self.messages.append(message)
        self.taken_s.setdefault(name_of(message), self.now_s)

    def post(self, *names):
        for event, _, alarm in (name.partition(" ") for name in names):
            self.outbox.post({"event": event, "source": "north", **({"id": alarm} if alarm else {})})

    def run(self, seconds):
        async def steps(until_s):
            while self.now_s < until_s:
                pause_s = await self.sender.step()
                self.now_s += 1 if pause_s is None else pause_s

        asyncio.run(steps(self.now_s + seconds))

    @property
    def taken(self):
        return [name_of(message) for message in self.messages if message["event"] != "heartbeat"]

    def status(self, *keys):
        return tuple(self.sender.status()[key] for key in keys)


def name_of(message):
    return f"{message['event']} {message.get('id', '')}".strip()


NIGHT = ["camera_up", "started a", "updated a", "ended a", "camera_down", "started b", "ended b"]


@pytest.mark.parametrize("objection", [DOWN, FAILS, WRONG])
def test_a_receiver_that_takes_nothing_for_hours_gets_all_in_order_afterwards(objection):
    line = Line(lambda name: objection)
    line.post(*NIGHT)
    line.run(7200)
    assert line.status("is_up", "problem", "waiting") == (False, objection[0], len(NIGHT))
    assert line.tries < 1.1 * 7200
    line.objection = lambda name: None
    line.run(31)
    assert line.taken == NIGHT
    assert line.status("is_up", "waiting", "delivered", "refused", "lost") == (True, 0, len(NIGHT), 0, 0)
    # The heartbeats of those hours were not saved up.
    assert len(line.messages) <= len(NIGHT) + 2


def test_a_receiver_that_answers_heartbeats_but_fails_on_all_else_loses_nothing():
    line = Line(lambda name: None if name == "heartbeat" else FAILS)
    line.post(*NIGHT)
    line.run(4000)
    assert line.messages[-1]["waiting"] == len(NIGHT)
    line.objection = lambda name: None
    line.run(3)
    assert line.taken == NIGHT


@pytest.mark.parametrize("objection", [FAILS, WRONG])
def test_a_message_that_is_refused_for_good_is_passed_aloud_and_given_up_after_an_hour(objection, caplog):
    line = Line(lambda name: objection if name == "started a" else None)
    line.post(*NIGHT)
    line.run(objection[1] + 3)
    assert line.taken == [name for name in NIGHT if name != "started a"]
    assert line.status("is_up", "waiting", "delay_s", "set_aside", "refused", "lost") == (True, 0, 0, 1, 1, 0)
    assert (
        f"room: the `started` of alarm a on north is set aside, and later messages go first: {objection[0]}"
        in caplog.text
    )
    line.run(3700)
    assert (line.outbox.waiting("room"), line.messages[-1]["lost"]) == (0, 1)
    assert "the `started` of alarm a on north is given up" in caplog.text


def test_once_the_receiver_is_mended_it_gets_an_alarm_that_was_set_aside_but_no_outdated_state():
    line = Line(lambda name: FAILS if name in ("started a", "camera_down") else None)
    line.post("camera_down", "started a", "started b", "camera_up")
    line.run(600)
    line.objection = lambda name: None
    line.run(61)
    assert line.taken == ["started b", "camera_up", "started a"]


def test_a_receiver_that_knows_only_alarms_gets_them_promptly_behind_a_pile_of_other_messages():
    line = Line(lambda name: None if name.startswith(("started", "ended")) else FAILS)
    line.post(*["camera_down", "camera_up"] * 40, "started a")
    line.run(15)
    line.post("camera_down", "ended a")
    line.run(1)
    assert line.taken == ["started a", "ended a"]
    assert line.status("problem") == ("it answered 500 to a heartbeat",)


def test_a_receiver_that_recovers_just_as_a_later_message_is_tried_ends_in_the_right_state():
    line = Line(lambda name: None if line.taken or name == "ended a" else FAILS)
    line.post("started a", "ended a")
    line.run(15)
    assert line.taken == ["ended a", "started a", "ended a"]
    assert line.messages[0]["message_id"] == line.messages[2]["message_id"]
    assert line.status("refused", "lost") == (0, 0)


@pytest.mark.parametrize("seed", range(10))
def test_outages_of_any_kind_and_length_lose_nothing_and_keep_the_order(seed):
    rng, line, posted = random.Random(seed), Line(), []
    for number in range(60):
        objection = rng.choice([None, DOWN, FAILS, WRONG])
        line.objection = lambda name, objection=objection: objection
        posted += (names := [f"started {number}", f"ended {number}"])
        line.post(*names)
        line.run(rng.expovariate(1 / 10))
    line.objection = lambda name: None
    line.run(3)
    assert line.taken == posted


def test_the_pause_that_a_receiver_asks_for_is_kept():
    line = Line(lambda name: ("it answered 429", math.inf, 20) if line.now_s < 1 else None)
    line.post("started a")
    line.run(30)
    assert line.taken_s == {"started a": 20, "heartbeat": 20}


def test_a_receiver_gets_only_the_events_that_it_wants():
    line = Line(events=("started", "camera_down"))
    line.post(*NIGHT)
    line.run(100)
    assert list(map(name_of, line.messages)) == ["started a", "camera_down", "started b"]
    assert line.status("waiting", "delivered") == (0, 3)


def test_only_a_mounted_cameras_alarm_has_a_direction_and_its_bars_are_left_out():
    line = Line(events=("started",))
    place = {"box_xyxy": [795, 235, 805, 245], "size_wh": [960, 480], "region_xyxy": [160, 0, 800, 480]}
    for source in ("north", "south"):
        line.outbox.post({"event": "started", "source": source, "id": source, **place})
    line.run(1)
    directions = [(message.get("azimuth_deg"), message.get("elevation_deg")) for message in line.messages]
    assert directions == [(35, 0), (None, None)]
