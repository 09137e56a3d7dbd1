from pathlib import Path

import pytest


@pytest.fixture
def control(tmp_path, monkeypatch):
    """Lets worker processes import the toy service, and gives the folder that steers them."""
    folder = tmp_path / "control"
    folder.mkdir()
    monkeypatch.setenv("TOY_CONTROL", str(folder))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "toy"))
    return folder
