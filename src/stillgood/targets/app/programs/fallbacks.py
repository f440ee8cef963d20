"""Finds the address variables that a program reads itself, and for which it may have a default."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from stillgood.calls.node.references import SCRIPT_SUFFIXES
from stillgood.core import limits
from stillgood.store.files import shown
from stillgood.store.state import project_of
from stillgood.targets.app.programs.addresses import USUAL, named_in_env_files, relayed, unset_variables
from stillgood.targets.app.sources import entry_files, files_below, with_all_used

_FOLLOWED = (".py", *SCRIPT_SUFFIXES)
"""The languages whose imports show which files are the program's."""
_SETTINGS = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties")
_OTHER_CODE = (
    *(".go", ".rs", ".java", ".kt", ".scala", ".clj", ".cs", ".fs", ".swift", ".dart", ".rb", ".php", ".pl"),
    *(".ex", ".exs", ".lua", ".r", ".jl", ".c", ".cc", ".cpp", ".h", ".sh", ".bash", ".zsh", ".ps1", ".cmd"),
    *(".bat", "makefile", "justfile", "package.json"),
)
_TEST = re.compile(r"test_.*|.*[._](?:test|spec)\.\w+|conftest\.py")
_COMMENT = ("#", "//", "/*", "* ")


class Environments:
    """Gives the programs of the project around `folder` their variables. Each file is read once."""

    def __init__(self, folder: Path) -> None:
        self._project = project_of(folder)
        self._read_by = cache(self._read_by_program)
        self._files = cache(lambda ends: list(_project_files(self._project, ends)))
        self._read_in = cache(lambda path: _with_a_default(_text_of(path)))

    def relayed(
        self,
        command: Sequence[str],
        folder: Path,
        own: Mapping[str, str],
        relay: str,
        *,
        offline: bool = False,
        note: Callable[[str], None] = lambda _: None,
    ) -> dict[str, str]:
        """`own`, made to lead the calls of `command` to `relay` wherever their address is known."""
        readers = dict.fromkeys(named_in_env_files(folder), "a .env file")
        readers |= dict.fromkeys(_with_a_default("\n".join(command)), "the command")
        readers |= self._read_by(tuple(entry_files(command, folder)), folder)
        unknown = [name for name in unset_variables(own) if name in readers]
        for name in unknown:
            note(
                f"{name} is not set, and {readers[name]} may have an address for it, so calls to that "
                "address are not seen. Set the variable to it."
            )
        return relayed(own, relay, unknown, offline=offline)

    def _read_by_program(self, entries: Sequence[Path], folder: Path) -> dict[str, str]:
        """Where its code cannot be followed, any of the project's may be its own."""
        files = with_all_used(entries, folder)
        is_followed = any(path.suffix in _FOLLOWED for path in files)
        files += self._files(_SETTINGS if is_followed else (*_SETTINGS, *_FOLLOWED, *_OTHER_CODE))
        return {name: shown(path) for path in reversed(files) for name in self._read_in(path)}


def _project_files(project: Path, ends: tuple[str, ...]) -> Iterator[Path]:
    """Less its tests, and the SDKs that it has a copy of."""
    found = files_below(project, ends, without=("vendor", "target", "test", "tests"))
    return (path for path in found if not (path.name.startswith(".") or _TEST.fullmatch(path.name)))


def _text_of(path: Path) -> str:
    """Nothing for a compiled program, which has its SDKs' own mentions in it."""
    if not (os.access(path, os.R_OK) and path.is_file()) or path.stat().st_size > 2 * limits.MEGABYTE:
        return ""
    data = path.read_bytes()
    return "" if b"\0" in data else data.decode("latin-1")


def _with_a_default(code: str) -> list[str]:
    """The variables that `code` mentions in any way that may hide a default. Settings classes ignore case."""
    code = code.lower()
    return [
        name
        for name, usual in USUAL.items()
        if name.lower() in code and any(_may_fall_back(name.lower(), usual, code))
    ]


def _may_fall_back(name: str, usual: str, code: str) -> Iterator[bool]:
    """For each line with the name. None does that needs a value, or whose default is the SDKs' own."""
    harmless = [rf"""{name}(?:\}}?/|["']?\)? ?(?:,|\|\||\?\?|or|:-) ?["']?{re.escape(usual)}/?["'}}])"""]
    if "keyerror" not in code:
        harmless.append(rf"""environ\[["']{name}["']\](?! ?=)""")
    for line in code.splitlines():
        if name in line and not line.lstrip().startswith(_COMMENT):
            rest = re.sub("|".join(harmless), "", line.replace("//localhost", "//127.0.0.1"))
            yield re.search(rf"(?<!\w){name}(?!\w)", rest) is not None
