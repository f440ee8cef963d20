"""Steps and mocks, as a suite writes them."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from stillgood.checks.base import Check
from stillgood.checks.builtin.calls_wanted import Call
from stillgood.core.errors import Where


class SimulatedUser(Struct, kw_only=True):
    """`judge_model` plays the user that `plays` describes, for up to `turns` messages."""

    plays: str
    turns: int = 5


class Step(Struct, kw_only=True):
    """Checks one turn of the model, and supplies what comes next."""

    thought: Sequence[Check] = ()
    call: str | Call | list[str | Call] | None = None
    checks: Sequence[Check] = ()
    observe: Any = None
    error: str | list[str | None] | None = None
    user: str | SimulatedUser | None = None
    where: Where | None = None


class Mock(Struct, kw_only=True):
    """A tool's `result`, `error` or `python` function, for the calls that have these `args`."""

    args: dict[str, Any] = {}
    result: Any = None
    error: str | None = None
    python: str | Callable[..., Any] | None = None
    where: Where | None = None


Mocks = dict[str, str | Mock | list[Mock]]
