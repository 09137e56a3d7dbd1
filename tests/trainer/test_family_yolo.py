from tests.trainer.contract import LibraryContract


class TestYolov13(LibraryContract):
    devices = "cpu,cpu"
    name = "yolov13"


class TestYolo11(LibraryContract):
    name = "yolo11"


class TestYolo26(LibraryContract):
    name = "yolo26"
