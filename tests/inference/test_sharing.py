"""`detect` with several processes gives what one gives."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from functools import partial

import cv2
import pytest
from typer.testing import CliRunner

from pitviper.cli import app
from pitviper.errors import PitviperError
from pitviper.history.database import DATABASE_FILE
from pitviper_inference.detect import sharing
from tests.core.helpers import contents
from tests.data.helpers import put
from tests.desk.helpers import listed
from tests.run.helpers import clip, write_coco
from tests.serving.helpers import flight, sky, write_video


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Videos with two flights, one and none, stills, a broken file, an archive and a dataset."""
    root = tmp_path_factory.mktemp("sources")
    (folder := root / "night").mkdir()
    empty = [sky(seed=seed) for seed in range(20)]
    write_video(folder / "a.mp4", [*flight(10), *empty, *flight(10)], 10)
    write_video(folder / "b.mp4", empty[:5], 10)
    write_video(folder / "c.mp4", flight(12), 10)
    put(folder / "d.mp4", "no video")
    (folder / "stills").mkdir()
    for number, frame in enumerate(flight(6)):
        cv2.imwrite(str(folder / f"stills/{number}.png"), frame)
    with zipfile.ZipFile(root / "sent.zip", "w") as archive:
        archive.write(folder / "a.mp4", "e.mp4")
    write_coco(root / "labelled", clip(4))
    return [folder, root / "sent.zip", *(root / "labelled").rglob("*.json")]


@pytest.fixture
def detect(model, sources, tmp_path, monkeypatch):
    """The command waits for its workers before it starts, so they take all but the first recording."""
    searched_here, parts_left = [], sharing.Workers.parts_left

    def after_the_workers(workers):
        while workers._batch.is_waiting:
            time.sleep(0.02)
        for part in parts_left(workers):
            searched_here.append(part.recording)
            yield part

    monkeypatch.setattr(sharing.Workers, "parts_left", after_the_workers)

    def run(workers, *flags):
        (folder := tmp_path / str(workers)).mkdir()
        monkeypatch.chdir(folder)
        arguments = ["detect", *sources, "--model", model, "--workers", workers, *flags]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 2
        assert "d.mp4" in result.stderr
        return result

    run.searched_here = searched_here
    return run


def entries(state):
    return sorted(
        (entry.id, entry.file, round(entry.duration_s, 3))
        for kind in ("alarm", "track")
        for entry in listed(state, kind)
    )


def track_ids(state):
    """Also of the tracks within alarms."""
    with closing(sqlite3.connect(state / DATABASE_FILE)) as database:
        return dict(database.execute("SELECT id, track_id FROM entries"))


@pytest.mark.parametrize("flags", [(), ("--json", "--mot", "tracks", "--state", "state")])
def test_lines_ids_alarms_and_files_are_those_of_one_process(detect, tmp_path, flags):
    alone, shared = detect(1, *flags), detect(3, *flags)
    assert detect.searched_here == ["night/a.mp4"]
    assert "sent.zip/e.mp4" in alone.stdout
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)
    if flags:
        assert '"track_id": 6' in shared.stdout
        assert contents(tmp_path / "3/tracks") == contents(tmp_path / "1/tracks")
        assert entries(tmp_path / "3/state") == entries(tmp_path / "1/state") != []
        assert track_ids(tmp_path / "3/state") == track_ids(tmp_path / "1/state")


def test_what_a_failed_worker_took_is_searched_again_and_nothing_is_doubled(detect, tmp_path, monkeypatch):
    def fail_at_the_end(process):
        process.wait()
        raise PitviperError("a worker was stopped by SIGKILL")

    monkeypatch.setattr(sharing, "_wait_for", fail_at_the_end)
    alone, shared = (detect(workers, "--json", "--state", "state") for workers in (1, 2))
    assert "SIGKILL, so one process searches the rest" in shared.stderr
    assert shared.stdout == alone.stdout
    assert entries(tmp_path / "2/state") == entries(tmp_path / "1/state") != []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command(model, tmp_path, ending):
    (scratch := tmp_path / "scratch").mkdir()
    (folder := tmp_path / "night").mkdir()
    write_video(folder / "0.mp4", flight(10) * 10, 10)
    for number in range(1, 1000):
        os.link(folder / "0.mp4", folder / f"{number}.mp4")
    command = [sys.executable, "-m", "pitviper", "detect", folder, "--model", model, "--track", "--workers", "2"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    # A shell's background job, as these tests may be, ignores Ctrl-C.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, preexec_fn=heed_ctrl_c, **pipes) as process:
        while not list(scratch.glob("*/999")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(ending)
        # The worker shares this pipe, so it ends only when both have.
        assert b"Traceback" not in process.communicate(timeout=20)[1]
    assert ending == signal.SIGKILL or not list(scratch.glob("pitviper-*"))
