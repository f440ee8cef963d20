"""Missing variables and bad patterns, found early so that they are told with a config's other faults.

What needs a script to run is left to the engine, which checks all of this again.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from stillgood.checks.base import Check
from stillgood.checks.promptfoo.base import Assertion, AssertSet
from stillgood.checks.promptfoo.patterns import compile_javascript
from stillgood.checks.promptfoo.plain import Regex
from stillgood.checks.promptfoo.scripts import FILE, reference_in
from stillgood.checks.promptfoo.variables import CONVERSATION, Variables
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.loading.promptfoo.nodes import Node
from stillgood.loading.promptfoo.prompts import PromptSource
from stillgood.loading.promptfoo.reading import Reading
from stillgood.text.syntax.nunjucks import WholePrompt, filled
from stillgood.text.templates import has_template


def rehearse(prompt: PromptSource, case: Case, variables: Variables, reading: Reading) -> None:
    written = variables.defaults | case.vars
    assertions = list(_leaves(case.checks))
    for one in assertions:
        if isinstance(one, Regex) and _is_literal(one.value):
            with reading.at(Node(None, one.where or prompt.where)):
                compile_javascript(one.value)
    templated = [one for one in assertions if has_template(one.value) and not isinstance(one.value, dict)]
    no_turns: dict[str, Any] = {CONVERSATION: []} if CONVERSATION in prompt.variables else {}
    lacks = prompt.variables - written.keys() - no_turns.keys()
    if not (lacks or templated) or any(map(reference_in, written.values())):
        return
    with reading.at(Node(None, case.where or prompt.where)):
        try:
            known = variables.of(case)
            if lacks:
                WholePrompt(prompt.text, prompt.where).render(known | no_turns)
            for one in templated:
                filled(one.value, known, one.where)
        except SuiteError as error:
            raise SuiteError(f"in {error.where}, {error.message}" if error.where else error.message) from None


def _is_literal(value: Any) -> bool:
    return isinstance(value, str) and not (has_template(value) or value.startswith(FILE))


def _leaves(checks: Iterable[Check]) -> Iterator[Assertion]:
    for check in checks:
        if isinstance(check, AssertSet):
            yield from _leaves(check.members)
        elif isinstance(check, Assertion):
            yield check
