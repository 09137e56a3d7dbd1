import uuid

import pytest

from pitviper import Client
from pitviper.remote.server.server import ApiServer
from pitviper.store import FolderStore
from tests.api.helpers import TOKEN, HandScheduler
from tests.minio_server import MinioServer


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with MinioServer(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    for name in ("PITVIPER_SERVER", "PITVIPER_TLS_CA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PITVIPER_TOKEN", TOKEN)
    monkeypatch.setenv("PITVIPER_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def bucket(minio, monkeypatch):
    for name, value in minio.environment.items():
        monkeypatch.setenv(name, value)
    return minio.bucket("jobs", retry_timeout_s=120).under(uuid.uuid4().hex)


@pytest.fixture
def root(request, tmp_path):
    """A folder, or a place on MinIO where a test asks for "s3"."""
    on_s3 = getattr(request, "param", None) == "s3"
    return request.getfixturevalue("bucket") if on_s3 else FolderStore(tmp_path / "store")


@pytest.fixture
def scheduler():
    return HandScheduler()


@pytest.fixture
def server(root, scheduler):
    with ApiServer(root, scheduler, token=TOKEN) as running:
        yield running


@pytest.fixture
def client(server):
    with Client(server.address, connect_s=60, retry_timeout_s=60) as connected:
        yield connected
