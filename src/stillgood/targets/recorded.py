"""Answers that were recorded in the cases."""

from stillgood.calls.caller import Caller
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.core.run import Version
from stillgood.targets.base import Attempt, Outline, Target, output_of
from stillgood.text.templates import Template


class RecordedTarget(Target):
    redrawable = False
    outline = Outline(calls=0)

    def __init__(self, template: Template) -> None:
        if not template.variables:
            raise SuiteError('`output` names no variable. Write it like "{{ response }}".')
        self._template = template
        self.variables = self.answer_variables = template.variables

    def version(self) -> Version:
        return Version(model={"output": self._template.source})

    def require(self, case: Case) -> None:
        self._template.render(case.vars)

    async def answer(self, case: Case, caller: Caller) -> Attempt:
        text = self._template.render(case.vars)
        # A null in a log is no answer, though it prints as one.
        missing = text == "null" and "null" not in map(case.vars.get, self.variables)
        return Attempt(output_of("" if missing else text))
