"""Real worker processes, under a real command, meeting real signals and limits."""

import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pitviper import cpu
from pitviper.errors import InputError, PitviperError
from pitviper.jobs import InProcessLauncher, LocalLauncher, submit
from pitviper.store.manifest import read_manifest
from tests.core.helpers import contents, has_ended
from tests.core.toy.pitviper_toy import STEP, ToySpec, toy_job
from tests.programs import wait_for


@pytest.fixture
def start(control, tmp_path):
    """Starts `pitviper toy OUT` in a process group of its own, as a shell would."""
    started = []

    def start(*flags, **options):
        command = [sys.executable, "-c", "import pitviper_toy; pitviper_toy.command()", "toy", tmp_path / "out", *flags]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def ended(process):
    errors = process.communicate(timeout=120)[1]
    assert "Traceback" not in errors
    return process.returncode, errors


def worker_of(control, shard):
    (marker,) = wait_for(lambda: list(control.glob(f"started-{shard}-*")), "the shard to start")
    return int(marker.name.split("-")[2])


def assert_resumes(tmp_path, control, **settings):
    with pytest.raises(InputError, match="unfinished"):
        read_manifest(tmp_path / "out", "dataset")
    (control / "hold-1").unlink(missing_ok=True)
    for name in ("out", "clean"):
        submit(toy_job(tmp_path / name, **settings), InProcessLauncher(STEP))
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_one_worker_and_several_give_the_same_bytes(tmp_path, control):
    for workers in (1, 3):
        submit(toy_job(tmp_path / str(workers)), LocalLauncher(workers))
    assert contents(tmp_path / "1") == contents(tmp_path / "3")
    assert len(contents(tmp_path / "1")) == 4


def test_a_process_runs_several_shards_where_the_spec_allows_it(tmp_path, control, monkeypatch):
    monkeypatch.setattr(ToySpec, "shards_per_process", 4)
    submit(toy_job(tmp_path / "out", shards=5), LocalLauncher(2))
    workers = [worker_of(control, shard) for shard in range(5)]
    assert [workers.count(worker) for worker in workers] == [2, 2, 3, 3, 3]
    submit(toy_job(tmp_path / "clean", shards=5), InProcessLauncher(STEP))
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


@pytest.mark.parametrize(
    ("stop", "code", "message"),
    [
        pytest.param(lambda command, worker: os.kill(worker, signal.SIGKILL), 1, "stopped by SIGKILL", id="worker"),
        pytest.param(lambda command, worker: command.kill(), -signal.SIGKILL, "", id="launcher"),
        pytest.param(lambda command, worker: os.killpg(command.pid, signal.SIGINT), 130, "", id="ctrl-c"),
    ],
)
def test_a_stopped_command_leaves_no_worker_and_resumes(start, control, tmp_path, stop, code, message):
    (control / "hold-1").touch()
    command = start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    worker = worker_of(control, 1)
    stop(command, worker)
    returned, errors = ended(command)
    assert returned == code
    assert message in errors
    wait_for(lambda: has_ended(worker), "the worker to end")
    assert not list(control.glob("started-2-*"))
    (control / f"started-0-{worker_of(control, 0)}").unlink()
    (control / "hold-1").unlink()
    submit(toy_job(tmp_path / "out"), InProcessLauncher(STEP))
    assert not list(control.glob("started-0-*"))
    submit(toy_job(tmp_path / "clean"), InProcessLauncher(STEP))
    assert contents(tmp_path / "out") == contents(tmp_path / "clean")


def test_a_second_command_is_kept_out_and_the_first_finishes(start, control, tmp_path):
    (control / "hold-1").touch()
    first = start()
    worker_of(control, 1)
    for job in (toy_job(tmp_path / "out"), toy_job(tmp_path / "out", text="b")):
        with pytest.raises(InputError, match="another command is writing here"):
            submit(job, LocalLauncher(1), overwrite=True)
    (control / "hold-1").unlink()
    assert ended(first)[0] == 0
    assert read_manifest(tmp_path / "out", "dataset")["order"] == [0, 1, 2]


def test_a_full_disk_gives_one_line_and_resumes(start, control, tmp_path):
    command = start("--repeat", "100000", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**17, 2**17)))
    code, errors = ended(command)
    (line,) = errors.splitlines()
    assert code == 1
    assert "part-0.txt" in line
    assert "free some space" in line
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".job"]
    assert_resumes(tmp_path, control, repeat=100_000)


def test_cancelling_from_another_thread_ends_the_workers(tmp_path, control):
    (control / "hold-1").touch()
    launcher = LocalLauncher(1)
    with ThreadPoolExecutor() as pool:
        future = pool.submit(submit, toy_job(tmp_path / "out"), launcher)
        worker = worker_of(control, 1)
        launcher.cancel()
        assert isinstance(future.exception(120), PitviperError)
    assert has_ended(worker)
    assert_resumes(tmp_path, control)


@pytest.mark.parametrize(
    ("failure", "code", "message"),
    [
        ("input", 2, "^in.png: is broken; replace it$"),
        ("import", 1, "needs no_such_module.*'toy' extra"),
        ("bug", 1, "(?s)exit code 1.*ZeroDivisionError: the cause"),
    ],
)
def test_a_worker_s_error_reaches_the_user(tmp_path, control, failure, code, message):
    (control / "fail-0").write_text(failure)
    with pytest.raises(PitviperError, match=message) as raised:
        submit(toy_job(tmp_path / "out"), LocalLauncher(1))
    assert raised.value.exit_code == code


def test_a_service_s_own_interpreter_must_exist_and_match(tmp_path, control, monkeypatch):
    monkeypatch.setattr(ToySpec, "version", 2)
    with pytest.raises(PitviperError, match="another version"):
        submit(toy_job(tmp_path / "out"), LocalLauncher(1))
    monkeypatch.setenv("PITVIPER_PYTHON_TOY", str(tmp_path / "python"))
    with pytest.raises(InputError, match="PITVIPER_PYTHON_TOY"):
        submit(toy_job(tmp_path / "out"), LocalLauncher(1))


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 64), ("150000 100000", 2), ("9900000 100000", 64)])
def test_a_container_s_quota_limits_the_workers(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(cpu, "CPU_QUOTA_FILE", tmp_path / "cpu.max")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64))
    assert LocalLauncher().workers == cores
