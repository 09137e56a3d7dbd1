from tests.trainer.contract import LibraryContract


class TestRfDetr(LibraryContract):
    name, devices = "rfdetr", "cpu,cpu"
