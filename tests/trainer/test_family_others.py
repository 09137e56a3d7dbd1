from tests.trainer.contract import Contract, LibraryContract


class TestPitnet(Contract):
    name = "pitnet"


class TestFasterRcnn(LibraryContract):
    devices = "cpu,cpu"
    name = "faster-rcnn"
