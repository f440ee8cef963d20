import os

import pytest
from support.project import clean_environment
from support.real_servers import llama, llama_with_tools, ollama
from support.services import answer, environment

__all__ = ["llama", "llama_with_tools", "ollama"]


@pytest.fixture
def services(server, monkeypatch):
    """The scripted server, standing in for every service in this process."""
    for name in os.environ.keys() - clean_environment().keys():
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in clean_environment(**environment(server.url)).items():
        monkeypatch.setenv(name, value)
    server.script = lambda request: answer(request, "Paris")
    return server
