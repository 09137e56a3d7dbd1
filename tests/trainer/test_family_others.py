import pytest

from tests.trainer.contract import Contract, LibraryContract


class TestPitnet(Contract):
    name = "pitnet"


@pytest.mark.conda
class TestFasterRcnn(LibraryContract):
    name, devices = "faster-rcnn", "cpu,cpu"
