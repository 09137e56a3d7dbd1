import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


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
