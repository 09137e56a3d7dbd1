import os

import pytest

from tests.analyzer.helpers import save_tiny_dinov2


@pytest.fixture(scope="module", autouse=True)
def _cache_of_its_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PITVIPER_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def tiny_dinov2(tmp_path_factory):
    return save_tiny_dinov2(tmp_path_factory.mktemp("models") / "tiny-dinov2")


@pytest.fixture
def without_torch(tmp_path_factory):
    """An environment in which importing torch fails."""
    folder = tmp_path_factory.mktemp("shadow")
    (folder / "torch.py").write_text("raise RuntimeError('torch was imported')")
    return {**os.environ, "PYTHONPATH": str(folder)}
