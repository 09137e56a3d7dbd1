"""Killing the real service at random moments, and comparing what a receiver got with the history."""

import random
import subprocess
import sys
import time
from collections import Counter

import yaml

from pitviper.data.sources import read_source
from pitviper.errors import NotFoundError
from pitviper.history import Filter, History
from pitviper.history.database import clip_path, snapshot
from tests.delivery.receivers import WebhookReceiver
from tests.programs import wait_for
from tests.serving.helpers import flight, serving, sky, write_video

#: A clip is written in fragments, so an alarm that was cut off sooner than this may have none.
_FILMED_S = 1.0


def busy_cameras(folder):
    """Settings under which three cameras each raise an alarm every second or so."""
    cameras = {}
    for name, frames in (("a", 8), ("b", 13), ("c", 30)):
        empty = [sky(seed=seed) for seed in range(6)]
        cameras[name] = str(write_video(folder / f"{name}.mp4", [*empty, *flight(frames), *empty], 20))
    return {"cameras": cameras, "tracking": {"max_gap_s": 0.1}, "rules": {"*": {"join_s": 0}}}


def faults_after_kills(model, folder, kills, seed):
    """Returns the number of alarms, and counts of what went wrong. The receiver refuses a tenth of what it is sent."""
    rng, refusals, state = random.Random(seed), random.Random(seed), folder / "state"
    with WebhookReceiver(lambda message: 503 if refusals.random() < 0.1 else 204) as receiver:
        common = {"model": str(model), "state": str(state), "delivery": {"receivers": {"desk": receiver.url}}}
        settings = {**common, **busy_cameras(folder), "threads": 1, "http_port": 0, "grpc_port": 0}
        (folder / "serve.yaml").write_text(yaml.safe_dump(settings))
        for _ in range(kills):
            _run_and_kill(folder / "serve.yaml", state, rng.uniform(0, 3))
        receiver.answer = lambda message: 204
        with serving(config=common):
            wait_for(lambda: not _waiting_messages(state), "the outbox to be empty")
    return _faults(History(state), [message for message in receiver.messages if "id" in message])


def _run_and_kill(settings, state, lifetime_s):
    """Its time counts from when it has claimed the folder, so that some kills fall into its recovery."""
    (claim := state / "service.json").unlink(missing_ok=True)
    command = [sys.executable, "-m", "pitviper", "serve", "--config", settings]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: claim.exists() or process.poll() is not None, "the service to start")
            time.sleep(lifetime_s)
            assert process.poll() is None, process.stderr.read()
        finally:
            process.kill()


def _waiting_messages(state):
    with snapshot(state) as database:
        return database.execute("SELECT count(*) FROM outbox").fetchone()[0]


def _faults(history, messages):
    alarms, cursor = history.page("alarm", Filter(limit=500))
    while cursor:
        more, cursor = history.page("alarm", Filter(limit=500, cursor=cursor))
        alarms += more
    faults, ends_s = Counter(), {}
    faults["announced, but not in the history"] = len(
        {told["id"] for told in messages} - {alarm.id for alarm in alarms}
    )
    for alarm in reversed(alarms):
        told = list(dict.fromkeys(message["event"] for message in messages if message["id"] == alarm.id))
        faults["not told as started and then ended"] += [*told[:1], *told[-1:]] != ["started", "ended"]
        faults["left open"] += alarm.ended_s is None
        faults["doubled"] += alarm.started_s <= ends_s.get(alarm.source, 0)
        # A camera that has fallen behind catches up faster than its own clock runs, so its alarms may seem to overlap.
        ends_s[alarm.source] = alarm.started_s + alarm.duration_s / 10
        faults["without a picture"] += not _has_picture(history, alarm)
        if (clip := clip_path(history.folder, alarm.id)).exists():
            faults["with an empty clip"] += not list(read_source(clip))
        else:
            faults["long, but without a clip"] += alarm.duration_s > _FILMED_S
    return len(alarms), faults


def _has_picture(history, alarm):
    try:
        return bool(history.picture("alarm", alarm.id))
    except NotFoundError:
        return False
