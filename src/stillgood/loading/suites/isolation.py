"""The `.env` files of suites, kept from one another.

A process has one environment, which users' code, its libraries and the programs that it starts all read. So
suites whose variables differ take turns, and each turn has its own copy of the project's modules.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from stillgood.store.environment import read_dotenv
from stillgood.store.files import Folder, read_text

_SDK_GLOBALS = {
    "openai": ("api_key", "base_url", "organization", "project", "_client"),
    "litellm": ("api_key", "api_base"),
}
"""Where a library keeps a key or an address for the whole process. Each is None until it is used."""

_from_files: set[str] = set()
"""The variables that this process has from `.env` files. Any other outranks the files."""


class Environment:
    """A `with` block in which the process is as some suites left it, and no other suite's state is seen."""

    def __init__(self, variables: Mapping[str, str], project: Sequence[Path]) -> None:
        from stillgood.store.user_code import LoadedCode

        self._variables = dict(variables)
        self._code = LoadedCode(project)
        self._sdk_globals: dict[tuple[str, str], Any] = {}
        self._depth = 0

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth == 1:
            self._swap()

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._swap()

    def _swap(self) -> None:
        self._variables = _replace_variables(self._variables)
        self._code.swap()
        for library in _SDK_GLOBALS.keys() & sys.modules.keys():
            held = vars(sys.modules[library])
            for name in held.keys() & _SDK_GLOBALS[library]:
                held[name], self._sdk_globals[library, name] = (
                    self._sdk_globals.get((library, name)),
                    held[name],
                )


def read_dotenvs(folders: Sequence[Folder]) -> None:
    """Give each folder the variables of its own `.env`, over those of the current folder's."""
    real = {name: value for name, value in os.environ.items() if name not in _from_files}
    own = {path: _variables_for(path, real) for path in {folder.path for folder in folders}}
    kinds = {frozenset(variables.items()): variables for variables in own.values()}
    shared = next(iter(own.values())) if len(kinds) == 1 else _variables_for(Path.cwd(), real)
    _replace_variables(shared)
    _from_files.clear()
    _from_files.update(shared.keys() - real.keys())
    if len(kinds) > 1:
        environments = {kind: Environment(variables, [Path.cwd(), *own]) for kind, variables in kinds.items()}
        for folder in folders:
            folder.environment = environments[frozenset(own[folder.path].items())]


def _variables_for(folder: Path, real: dict[str, str]) -> dict[str, str]:
    files = [path for one in dict.fromkeys([Path.cwd(), folder]) if (path := one / ".env").is_file()]
    if not files:
        return real
    from dotenv import load_dotenv

    # It fills in each `${NAME}` from the process's own variables.
    before = _replace_variables(real)
    try:
        for file in files:
            for name in read_dotenv(file).keys() - real.keys():
                os.environ.pop(name, None)
            load_dotenv(stream=StringIO(read_text(file)))
        return dict(os.environ)
    finally:
        _replace_variables(before)


def _replace_variables(variables: Mapping[str, str]) -> dict[str, str]:
    """Returns those that the process had."""
    before = dict(os.environ)
    for name in before.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables.items() - before.items())
    return before
