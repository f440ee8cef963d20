import pytest
from support.pytest_project import PytestProject


@pytest.fixture
def project(tmp_path):
    project = PytestProject(tmp_path)
    project.ini()
    project.write(
        "log.py",
        """
        def log(word, name="log.txt"):
            with open(name, "a") as file:
                print(word, file=file)
        """,
    )
    return project
