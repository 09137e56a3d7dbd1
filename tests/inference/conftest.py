from tests.serving.conftest import model

__all__ = ["model"]
