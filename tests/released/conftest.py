import pytest

from tests.released.samples import among_samples, read_json


@pytest.fixture
def samples(tmp_path):
    """The current folder is a copy of the released samples."""
    with among_samples(tmp_path):
        yield


@pytest.fixture
def recorded(samples):
    """What the release itself read from them."""
    return read_json("recorded.json")
