import pytest
from support.review import Reviewing


@pytest.fixture
def review(project):
    """Starts `stillgood review --web`, which may print no error."""
    started = []

    def start(*args, env=None):
        started.append(Reviewing(project, *args, env=env))
        return started[-1]

    yield start
    assert not [errors for each in started if each.process.poll() is None and (errors := each.kill())]
