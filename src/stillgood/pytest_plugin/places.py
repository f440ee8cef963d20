"""Where in its code a test failed, in terms that no comment or blank line changes.

A place reads `1f2e.3/9a8b.0`: for each function on the way, its code's fingerprint and a statement's number.
"""

import ast
import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from traceback import walk_tb
from types import CodeType
from typing import Any

from stillgood.store.state import INSTALLED_FOLDERS
from stillgood.text.code import parse_source
from stillgood.text.strings import fingerprint

EARLIER = "earlier assertions"
"""The check that a known failure gets as far as it did. Its key ends in that place."""


def place_of(error: BaseException, test: Callable[..., Any] | None, root: Path, link: int | None) -> str:
    """From the test's own function on, through the project's. `link` counts the checks of an `expect`."""
    frames = [(frame.f_code, line) for frame, line in walk_tb(error.__traceback__)]
    own = getattr(test and inspect.unwrap(test), "__code__", None)
    start = next((at for at, (code, _) in enumerate(frames) if code is own), len(frames))
    steps = [_step(code, line) for code, line in frames[start:] if code is own or _is_within(code, root)]
    return "/".join(filter(None, [*steps, "" if link is None or not steps else f"expect.{link}"]))


def is_before(place: str, other: str) -> bool:
    """Places in a helper that was edited, or in two different ones, are in no order."""
    for (code, number), (other_code, other_number) in zip(_steps(place), _steps(other), strict=False):
        if code != other_code or number != other_number:
            return code == other_code and number < other_number
    return False


def usual_place(places: Sequence[str]) -> str:
    """The middle one. Nothing if no statement comes before it."""
    steps = sorted(list(_steps(place)) for place in places)[(len(places) - 1) // 2]
    return "/".join(f"{code}.{number}" for code, number in steps) if any(n for _, n in steps) else ""


def _steps(place: str) -> Iterator[tuple[str, int]]:
    for step in filter(None, place.split("/")):
        code, _, number = step.partition(".")
        yield code, int(number) if number.isdecimal() else 0


def _is_within(code: CodeType, root: Path) -> bool:
    path = Path(code.co_filename)
    is_ours = path.is_relative_to(Path(__file__).parents[1])
    return path.is_relative_to(root) and INSTALLED_FOLDERS.isdisjoint(path.parts) and not is_ours


def _step(code: CodeType, line: int) -> str:
    name, lines = _statements(code)
    return name and f"{name}.{max(0, sum(first <= line for first in lines) - 1)}"


@cache
def _statements(code: CodeType) -> tuple[str, list[int]]:
    """A function's fingerprint, and the first line of each statement but its docstring."""
    try:
        lines, first = inspect.getsourcelines(code)
        tree = parse_source("".join(lines))
    except (OSError, TypeError, SyntaxError):
        return "", []
    function = next(
        (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)), None
    )
    if function is None or function.name != code.co_name:
        return "", []
    body = function.body[ast.get_docstring(function) is not None :]
    shift = first - min(node.lineno for node in (function, *function.decorator_list))
    starts = [node.lineno + shift for top in body for node in ast.walk(top) if isinstance(node, ast.stmt)]
    return fingerprint(list(map(ast.unparse, body)))[:4], starts
