import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.pytest_project import PytestProject

collect_ignore = ["format-1"]


@pytest.fixture
def project(tmp_path):
    """A copy of the released project, whose cache was filled a moment ago."""
    shutil.copytree(Path(__file__).with_name("format-1"), tmp_path, dirs_exist_ok=True)
    state = (tmp_path / "state").rename(tmp_path / ".stillgood")
    with closing(sqlite3.connect(state / "cache.sqlite")) as cache, cache:
        (latest,) = cache.execute("SELECT max(saved) FROM entries").fetchone()
        age = time.time() - latest
        cache.execute("UPDATE entries SET saved = saved + :age, expires = expires + :age", {"age": age})
    return PytestProject(tmp_path)
