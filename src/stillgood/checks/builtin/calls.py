"""The check on an agent's tool calls."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.core.case import Case

__all__ = ["Call", "Calls"]


class InnerChecks(Sequence[Any]):
    """Checks within a check. Being no list keeps the outer one from rendering their templates too."""

    def __init__(self, checks: Sequence[Any]) -> None:
        self._checks = list(checks)

    def __getitem__(self, index: Any) -> Any:
        return self._checks[index]

    def __len__(self) -> int:
        return len(self._checks)

    def __str__(self) -> str:
        """What enters the outer check's key."""
        from stillgood.checks import options

        parts = [(one.key, options.chosen(one)) if isinstance(one, Check) else one for one in self._checks]
        return options.digest({"checks": parts})


class Times(Struct, omit_defaults=True):
    min: int = 0
    max: int | None = None


class Call(Struct, omit_defaults=True):
    """A tool call that is looked for. It may have arguments beyond `args`, unless `exact_args` is set."""

    name: str
    args: dict[str, Any] = {}
    exact_args: bool = False
    checks: Sequence[Check] = ()
    times: int | Times | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.checks, InnerChecks):
            self.checks = InnerChecks(self.checks) if self.checks else ()


class Calls(Check):
    """The agent made these tool calls.

    Each of `calls` is a tool's name, or `{name, args, exact_args, checks, times}`; the default is the case's
    `expected`. The arguments in `args` must be equal, and others may be present unless `exact_args` is true.
    `checks` look at the arguments as JSON. `times` is a count, or `{min, max}`. With `order: listed` other
    calls may come between, `any` lets the order differ, and `exact` allows no other call. `not_calls` means
    none of them. An answer that comes with no record of its calls is an error.

        - calls: [find_order, {name: refund, args: {order: 7}, times: 1}]
        - not_calls: [delete_account]
    """

    key = "calls"
    is_decisive = True
    kind = "Agents"
    compares = True

    calls: list[str | Call] | str | Call | dict[str, Any] | None = None
    order: Literal["listed", "any", "exact"] = "listed"

    def __post_init__(self) -> None:
        if isinstance(self.calls, list | tuple | dict):
            from stillgood.checks.builtin.calls_wanted import as_calls

            self.calls = list(as_calls(self.calls))

    def prepare(self, setup: Setup) -> None:
        from stillgood.checks.builtin.calls_trajectory import Trajectory

        self._trajectory = Trajectory(self, setup)
        vars(self)["judge_calls"] = self._trajectory.judge_calls

    def admit(self, case: Case) -> None:
        self._trajectory.admit(case)

    def identity(self, setup: Setup, case: Case) -> Any:
        from stillgood.checks.builtin.calls_wanted import as_calls, inner_keys

        return inner_keys(as_calls(self.calls), setup, case) or None

    async def test(self, answer: Answer) -> Finding:
        return await self._trajectory.test(answer)
