"""The check on an agent's tool calls."""

from typing import Any, Literal

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.calls_wanted import Call, as_calls, inner_keys
from stillgood.core.case import Case

__all__ = ["Call", "Calls"]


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
            self.calls = list(as_calls(self.calls))

    def prepare(self, setup: Setup) -> None:
        from stillgood.checks.builtin.calls_trajectory import Trajectory

        self._trajectory = Trajectory(as_calls(self.calls), self.order, self.negate, setup)
        vars(self)["judge_calls"] = self._trajectory.judge_calls

    def admit(self, case: Case) -> None:
        self._trajectory.admit(case)

    def identity(self, setup: Setup, case: Case) -> Any:
        return inner_keys(as_calls(self.calls), setup, case) or None

    async def test(self, answer: Answer) -> Finding:
        return await self._trajectory.test(answer)
