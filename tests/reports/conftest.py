import os
import shutil

import pytest


@pytest.fixture(scope="session")
def program():
    """Finds a program that `.ci/browser` installs."""

    def find(name):
        if path := shutil.which(name):
            return path
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        return stop(f"{name} is not on PATH. `. .ci/browser` installs it.")

    return find
