import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests import programs
from tests.state_folders import state_of_its_own, state_outside_home  # noqa: F401

# Tests run side by side, so a thread that spins while it waits takes the core that it is waiting for.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# gRPC names a server in a debug record while it frees that server. If `caplog` kept the record, Python would crash.
logging.getLogger("grpc").setLevel(logging.INFO)

#: A test with one of these fixtures, or with a store's kind as a parameter, needs no mark of its own to run MinIO.
MINIO_FIXTURES, MINIO_PARAMETERS = {"minio", "steady_minio"}, ("s3", "bucket")
#: These take minutes, longest first. One that started last would leave the other cores idle.
SLOWEST_FILES = (
    "test_run.py",
    "test_cluster.py",
    "test_calibration.py",
    "test_family_rfdetr.py",
    "test_family_yolo.py",
    "test_study.py",
    "test_family_others.py",
    "test_workers.py",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        names_a_bucket = any(isinstance(value, str) and value in MINIO_PARAMETERS for value in parameters)
        if names_a_bucket or MINIO_FIXTURES.intersection(item.fixturenames):
            item.add_marker("conda")
    ranks = {name: rank for rank, name in enumerate(SLOWEST_FILES)}
    items.sort(key=lambda item: ranks.get(item.path.name, len(ranks)))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    programs.conda_is_allowed = any(mark.name in ("conda", "gpu") for mark in item.iter_markers())


@pytest.fixture(scope="session")
def real_data():
    """The folder of public real data, which is not part of the project."""
    folder = Path(os.environ.get("PITVIPER_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "halmstad").is_dir():
        pytest.skip(f"no real data in {folder}; set PITVIPER_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs the real command in a process of its own, and checks its exit code."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "pitviper", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert result.returncode == code, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
