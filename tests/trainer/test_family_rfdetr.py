from tests.trainer.contract import LibraryContract


class TestRfDetr(LibraryContract):
    devices = "cpu,cpu"
    name = "rfdetr"
