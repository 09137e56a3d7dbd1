from tests.trainer.contract import Contract, LibraryContract


class TestPitnet(Contract):
    name = "pitnet"


class TestFasterRcnn(LibraryContract):
    name, devices = "faster-rcnn", "cpu,cpu"
