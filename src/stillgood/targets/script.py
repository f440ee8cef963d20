"""What a suite tells an agent's surroundings to do."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding
from stillgood.checks.calls import Call
from stillgood.core.errors import Where


class Step(Struct, kw_only=True):
    """Checks one turn of the model, and supplies what comes next."""

    thought: Sequence[Check] = ()
    call: str | Call | list[str | Call] | None = None
    checks: Sequence[Check] = ()
    observe: Any = None
    error: str | list[str | None] | None = None
    user: str | None = None
    where: Where | None = None


class Mock(Struct, kw_only=True):
    """A tool's `result`, `error` or `python` function, for the calls that have these `args`."""

    args: dict[str, Any] = {}
    result: Any = None
    error: str | None = None
    python: str | Callable[..., Any] | None = None
    where: Where | None = None


Mocks = dict[str, str | Mock | list[Mock]]


class Followed(Check):
    """The conversation got as far as its last step. It stands for the steps among a case's own checks."""

    steps: int

    def test(self, answer: Answer) -> Finding:
        shown = answer.output.transcript
        turns = sum(one.role == "assistant" for one in shown) - sum(
            m.role == "assistant" for m in answer.sent
        )
        holds = not shown or turns >= self.steps
        return self.finding(holds, lambda: f"it stopped at step {turns} of {self.steps}")


Followed.key = "steps"  # Set here, so that it is no key of a suite file.
