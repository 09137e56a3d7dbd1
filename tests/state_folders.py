"""Fixtures that keep every service's default state folder out of the real home folder."""

import os
import uuid
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def state_outside_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PITVIPER_STATE", raising=False)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def state_of_its_own(state_outside_home, monkeypatch):
    """A service that a test starts must not find the history or the zones of the test before."""
    monkeypatch.setenv("XDG_STATE_HOME", str(Path(os.environ["XDG_STATE_HOME"], uuid.uuid4().hex)))
