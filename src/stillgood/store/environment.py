"""The environment that a command runs in: CI, and `.env` files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from io import StringIO
from pathlib import Path

from stillgood.core.errors import SuiteError
from stillgood.store.files import read_text
from stillgood.text.privacy import learn_variables


def in_ci() -> bool:
    told = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return told or any(name in os.environ for name in ("GITHUB_ACTIONS", "TF_BUILD", "JENKINS_URL"))


def read_dotenv(path: Path) -> dict[str, str]:
    """The variables in a `.env` file, if there is one."""
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    return {name: value or "" for name, value in dotenv_values(stream=StringIO(read_text(path))).items()}


def learn_environment(folders: Iterable[Path] = ()) -> None:
    """Learn the secrets in the environment, and in the `.env` files that an application may read itself."""
    learn_variables()
    for folder in {Path.cwd(), *folders}:
        for path in (folder / ".env", folder / ".env.local"):
            with suppress(OSError, SuiteError):
                learn_variables(_as_of(path, path.stat().st_mtime_ns))


@lru_cache(maxsize=64)
def _as_of(path: Path, _changed: int) -> dict[str, str]:
    return read_dotenv(path)
