"""What all applications have in common: a case is one reply, or a conversation of several."""

from functools import cached_property
from typing import TYPE_CHECKING

from stillgood.calls.caller import Caller
from stillgood.checks.base import Setup
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.targets.app.replier import Replier
from stillgood.targets.base import Attempt, Outline
from stillgood.targets.conversations import MESSAGES, USER_VARIABLES

if TYPE_CHECKING:
    from stillgood.targets.app.conversation import AppScript


class TurnTarget(Replier):
    """An application that takes `steps`. A subclass supplies only `reply` and `reply_key`."""

    opening_variables = frozenset({MESSAGES, *USER_VARIABLES})

    def admit(self, case: Case, setup: Setup) -> Outline:
        if case.mocks:
            raise SuiteError("an application runs its own tools, so `mocks` cannot apply. Remove them.")
        if not case.steps:
            return super().admit(case, setup)
        from stillgood.targets.app.conversation import AppScript

        # It holds the case, so no other can get this id.
        script = self._scripts[id(case)] = AppScript(case, setup)
        return script.admit(self)

    def check_keys(self, case: Case, setup: Setup) -> frozenset[str]:
        if not case.steps:
            return frozenset()
        from stillgood.targets.app.conversation import step_keys

        return step_keys(case, setup)

    def likely_key(self, case: Case) -> str | None:
        return self._scripts[id(case)].key(self) if case.steps else self.reply_key(case)

    async def answer(self, case: Case, caller: Caller) -> Attempt:
        if case.steps:
            return await self._scripts[id(case)].play(self, caller)
        return await self.reply(case, caller)

    @cached_property
    def _scripts(self) -> dict[int, "AppScript"]:
        return {}
