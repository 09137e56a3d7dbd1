import pytest

from tests.serving.helpers import make_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A model folder whose answers are known beforehand. tests/run uses a trained one."""
    return make_model(tmp_path_factory.mktemp("model"))
