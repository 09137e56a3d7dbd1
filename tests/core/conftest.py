import uuid
from pathlib import Path

import pytest

from pitviper.store import FolderStore
from tests.minio_server import MinioServer


@pytest.fixture
def control(tmp_path, monkeypatch):
    """Lets worker processes import the toy service, and gives the folder that steers them."""
    folder = tmp_path / "control"
    folder.mkdir()
    monkeypatch.setenv("TOY_CONTROL", str(folder))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "toy"))
    return folder


@pytest.fixture(scope="session")
def steady_minio(tmp_path_factory):
    with MinioServer(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def place(request, tmp_path, monkeypatch):
    """An empty store: a "folder", or a place in a "bucket"."""
    monkeypatch.setenv("PITVIPER_CACHE", str(tmp_path / "cache"))
    if request.param != "bucket":
        return FolderStore(tmp_path / "outer" / "out")
    minio = request.getfixturevalue("steady_minio")
    for name, value in minio.environment.items():
        monkeypatch.setenv(name, value)
    return minio.bucket("outputs").under(f"{uuid.uuid4().hex}/out")
