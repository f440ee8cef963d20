"""The state of one rendering."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from stillgood.core import limits
from stillgood.core.errors import SuiteError
from stillgood.text.syntax.nunjucks.values import Missing, present

T = TypeVar("T")
_CHARS_IN_A_STEP = 100


class Scope:
    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.line = 0
        """That of the tag which is being worked out, from 0."""
        self.macros: dict[str, Callable[[Scope, list[Any], dict[str, Any]], Any]] = {}
        self._variables = dict(variables)
        self._top: dict[str, Any] = {}
        self._frames = [self._top]
        self._steps = 0

    def get(self, name: str) -> Any:
        for frame in reversed(self._frames):
            if name in frame:
                return frame[name]
        return self._variables[name] if name in self._variables else Missing(name, self._variables)

    def set(self, name: str, value: Any) -> None:
        """Unlike Jinja's, a loop's `set` changes what was set outside it."""
        if self._frames[-1] is self._top:
            self._top[name] = self._variables[name] = value
        else:
            holders = (frame for frame in reversed(self._frames) if name in frame)
            next(holders, self._frames[-1])[name] = present(value)

    @contextmanager
    def inner(self, frame: dict[str, Any], *, is_macro: bool = False) -> Iterator[dict[str, Any]]:
        outer = self._frames
        self._frames = [frame] if is_macro else [*outer, frame]
        yield frame
        self._frames = outer

    def metered(self, value: T) -> T:
        """Counts the work of making `value`."""
        size = len(value) if isinstance(value, str | list) else 0
        self._steps += 1 + (size // _CHARS_IN_A_STEP if isinstance(value, str) else size)
        if self._steps > limits.TEMPLATE_STEPS:
            raise SuiteError(
                f"the template takes more than {limits.TEMPLATE_STEPS:,} steps. Shorten its loops."
            )
        return value
