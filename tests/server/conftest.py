from contextlib import ExitStack, closing

import pytest

from tests.browser import chromium, visit  # noqa: F401
from tests.server.scripted import Server


@pytest.fixture
def start(tmp_path):
    """Starts servers on one temporary database: see `Server`."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(Server(tmp_path / "people-data", **options)))


@pytest.fixture
def server(start):
    return start()


@pytest.fixture
def ada(server):
    return server.visitor("Ada")
