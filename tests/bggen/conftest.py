from contextlib import ExitStack

import pytest

from tests.bggen.stock_libraries import loopback_server


@pytest.fixture
def serve(monkeypatch):
    """Starts a loopback server for `answer(path, headers) -> (status, headers, body)`, and gives its address."""
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    with ExitStack() as servers:
        yield lambda answer: servers.enter_context(loopback_server(answer))
