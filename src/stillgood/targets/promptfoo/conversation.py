"""A prompt that reads `_conversation`: what earlier tests asked, and were told."""

from typing import Any

from msgspec import structs

from stillgood.calls.caller import Caller
from stillgood.checks.promptfoo.variables import CONVERSATION, EARLIER_TURNS
from stillgood.core.case import Case
from stillgood.core.chat import Message
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.targets.base import Attempt
from stillgood.targets.promptfoo.model import ModelProvider
from stillgood.text.json_text import unpacked

_UNANSWERED = {"prompt": "(an earlier turn)", "input": "(an earlier turn)", "output": "(its answer)"}


class ConversingModel(ModelProvider):
    """Each case goes through its earlier turns itself, so it can be drawn alone, and in any order.

    The cache gives it the very answers that those tests got in the same sample.
    """

    async def answer(self, case: Case, caller: Caller) -> Attempt:
        turns: list[dict[str, Any]] = []
        for step in _steps(case):
            try:
                attempt = await super().answer(_after(turns, step), caller)
            except SuiteError as error:
                raise NoVerdict(f"with the earlier answers in it, {error.message}") from None
            turns = [*turns, _turn(attempt.output.raw)]
        return attempt

    def request_key(self, case: Case) -> str | None:
        variables = [self._asking.variables.of(step) for step in _steps(case)]
        return self._key(case, (self.recipe(case), variables))

    def _opening(self, case: Case) -> list[Message]:
        if CONVERSATION not in case.vars:  # For a preview.
            case = _after([_UNANSWERED] * len(case.vars.get(EARLIER_TURNS, ())), case)
        return super()._opening(case)


def _steps(case: Case) -> list[Case]:
    return [*(Case(vars=variables) for variables in case.vars.get(EARLIER_TURNS, ())), case]


def _after(turns: list[dict[str, Any]], case: Case) -> Case:
    return structs.replace(case, vars=case.vars | {CONVERSATION: turns})


def _turn(response: dict[str, Any]) -> dict[str, Any]:
    """Its `input` is the content of the last message, if the prompt is a list of them."""
    prompt = unpacked(response["prompt"]) or response["prompt"]
    last = prompt[-1] if isinstance(prompt, list) else None
    said = last.get("content") if isinstance(last, dict) else None
    return {"prompt": prompt, "input": said or last or prompt, "output": response["output"]}
