"""What a user's function may ask for, by name."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

from stillgood.checks.answer import Answer
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.text.strings import suggest

ARGUMENTS: dict[str, Callable[[Answer], Any]] = {
    "output": lambda answer: answer.text,
    # Copies, so that one check cannot change what the next one sees.
    "json": lambda answer: deepcopy(answer.json),
    "vars": lambda answer: dict(answer.case.vars),
    "expected": lambda answer: answer.case.expected,
    "reasoning": lambda answer: answer.output.reasoning,
    "calls": lambda answer: answer.output.calls,
    "prompt": lambda answer: list(answer.sent),
}


def require_arguments(title: str, names: Iterable[str], case: Case) -> None:
    for name in names:
        if name not in ARGUMENTS and name not in case.vars:
            hint = suggest(name, [*ARGUMENTS, *case.vars])
            raise SuiteError(f"{title} takes `{name}`, which nothing supplies. {hint}")
