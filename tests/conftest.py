import pytest
from support.project import Project
from support.server import ScriptedServer

pytest_plugins = ["pytester"]


@pytest.fixture
def server():
    scripted = ScriptedServer()
    yield scripted
    scripted.stop()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
