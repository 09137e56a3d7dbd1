import pytest

from pitviper.data.stored import StoredDataset


@pytest.fixture(scope="session")
def backgrounds(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backgrounds") / "procedural"
    cli("backgrounds", "--count", 24, "--workers", 1, "--out", folder)
    return StoredDataset(folder)
