import json
import os

import pytest

from tests.trainer.helpers import TINY, scenes, store_dataset

pytest.register_assert_rewrite("tests.trainer.contract")


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    return store_dataset(tmp_path_factory.mktemp("synthetic"), scenes(200, meta={"synthetic": True}))


@pytest.fixture(scope="session")
def train_arguments(synthetic, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "tiny.yaml").write_text(json.dumps({**TINY, "epochs": 50}))
    options = ("--settings", folder / "tiny.yaml", "--steps", 400, "--workers", 1, "--device", "cpu")
    return "train", synthetic.location, *options, "--json", "--out", folder / "model"


@pytest.fixture(scope="session")
def model(cli, train_arguments):
    """A model of drones and birds, from the real command."""
    result = cli(*train_arguments, env={**os.environ, "OMP_NUM_THREADS": "1"})
    assert json.loads(result.stdout)["model"] == str(train_arguments[-1])
    return train_arguments[-1]
