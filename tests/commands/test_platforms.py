"""What an old SQLite and Windows' console need."""

import ctypes
import io
import re
import sys
from types import SimpleNamespace

import pytest
from support.project import REPOSITORY

from stillgood.reports.terminal import screen

NEWER_SQL = r"\b(RETURNING|STRICT|ON CONFLICT|DROP COLUMN|NULLS (FIRST|LAST))\b|\b(OVER|FILTER) \(|->>"


def test_no_statement_needs_a_newer_sqlite_than_python_does():
    modules = (REPOSITORY / "src/stillgood/store").glob("*.py")
    assert [path.name for path in modules if re.search(NEWER_SQL, path.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize("is_able", [True, False])
def test_windows_console_gets_escapes_only_once_it_has_agreed_to_them(monkeypatch, is_able):
    modes = []

    def get_mode(_handle, mode):
        mode.contents.value = 3
        return 1

    kernel = SimpleNamespace(
        GetConsoleMode=get_mode, SetConsoleMode=lambda _, to: modes.append(to) or is_able
    )
    monkeypatch.setattr(screen, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(get_osfhandle=int))
    for name in ("TERM", "NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    console = io.StringIO()
    console.isatty, console.fileno = lambda: True, lambda: 1
    screen.Screen(console).line(("Still good", "good"))
    assert (modes, "\x1b" in console.getvalue()) == ([7], is_able)
