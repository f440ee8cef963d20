import signal

import pytest
from support.project import Project
from support.server import ScriptedServer

from stillgood.text.privacy import keys, private_values

pytest_plugins = ["pytester", "support.browsers"]

# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The slow tests go first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("real_model"))


@pytest.fixture(autouse=True)
def forget_private_values():
    """What one test's suite taught this process must not be masked in the next."""
    yield
    keys.__init__()
    private_values.__init__()


@pytest.fixture
def server():
    scripted = ScriptedServer()
    yield scripted
    scripted.stop()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
