"""What a suite reads of its cases, and the refusal of what it should read and does not."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import product
from typing import Any

from msgspec import Struct

from stillgood.checks.base import Check
from stillgood.checks.naming import words_in_code
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.loading.suite_keys import CaseKeys
from stillgood.store.files import Folder
from stillgood.text.strings import as_text, plain_name

ACTED_ON = frozenset(CaseKeys.__struct_fields__) - {"id", "vars", "expected", "tags"}
"""The keys of a case that change what is sent or checked."""

_ANSWERS = re.compile(
    r"expected.*|ideal|ground_?truths?|gold(en)?|(ideal|gold|golden|correct|reference|true)_?(answer|output|label)s?"
)
_OF_OTHER_TOOLS = re.compile(r"__(expected\d*|prefix|suffix|provideroutput)|assert|evaluators")


class Uses(Struct, dict=True):
    """`variables` are those that the target and the checks' templates name. `text` is the suite's own."""

    folder: Folder
    variables: Collection[str] = ()
    checks: Sequence[Check] = ()
    text: str = ""
    passes_all: bool = False
    """The target is given every variable."""

    def names(self, variable: str) -> bool:
        """Whether a template, an expression or a check's function names it."""
        return variable in self.variables or plain_name(variable) in self._words

    def reads(self, variable: str) -> bool:
        return self.passes_all or self.checks_read_any or self.names(variable)

    @cached_property
    def checks_read_any(self) -> bool:
        return any(check.reads_any_variable for check in self.checks)

    @cached_property
    def compares(self) -> bool:
        """Whether a check compares answers with `expected`."""
        return any(check.needs_expected for check in self.checks) or self.names("expected")

    def with_those_of(self, case: Case) -> "Uses":
        if not (case.checks or case.steps or case.mocks):
            return self
        text = self.text + as_text([case.steps, case.mocks])
        return Uses(self.folder, self.variables, [*self.checks, *case.checks], text, self.passes_all)

    @cached_property
    def _words(self) -> set[str]:
        return words_in_code(self.checks, self.text, self.folder).union(map(plain_name, self.variables))


def holds_answers(name: str) -> bool:
    """Whether a variable's name says beyond doubt that it is what the case expects."""
    return _ANSWERS.fullmatch(plain_name(name)) is not None


def refuse_dead_variables(cases: Sequence[Case], uses: Uses) -> None:
    """Refuses a variable that nothing reads, and that would be acted on as a key of the case."""
    names = sorted(set[str]().union(*[case.vars for case in cases]))
    for name in (name for name in names if _is_suspect(name) and _is_dead(name, uses)):
        for case in cases:
            value = case.vars.get(name)
            if not is_blank(value) and value != case.expected and _is_dead(name, uses.with_those_of(case)):
                raise SuiteError(f"nothing reads the variable `{name}`. {_remedy(name)}", case.where)


def refuse_idle_references(cases: Sequence[Case], uses: Uses) -> None:
    """Refuses a table's `reference` answers that nothing reads. An order's reference is no sentence."""
    names = {name for case in cases[:1] for name in case.vars if plain_name(name) == "reference"}
    for name, case in product(names, cases if uses.checks else ()):
        is_prose = isinstance(value := case.vars.get(name), str) and len(value.split()) > 3
        if is_prose and case.expected is None and not uses.with_those_of(case).reads(name):
            raise SuiteError(f"nothing reads the column `{name}`. {_remedy(name)}", case.where)


def is_blank(value: Any) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def _is_suspect(name: str) -> bool:
    return bool(
        plain_name(name) in ACTED_ON or holds_answers(name) or _OF_OTHER_TOOLS.fullmatch(name.lower())
    )


def _is_dead(name: str, uses: Uses) -> bool:
    """A judge may make use of answers, and an application of `steps` or `images`. Neither runs `checks`."""
    if holds_answers(name) and uses.checks_read_any:
        return False
    return not ((uses.passes_all and plain_name(name) in ACTED_ON - {"checks"}) or uses.names(name))


def _remedy(name: str) -> str:
    usual = "It takes effect only as a key of the case itself, outside `vars`"
    if _OF_OTHER_TOOLS.fullmatch(name.lower()):
        usual = "It is another tool's. Give the case `expected` or `checks` in its place"
    elif (holds_answers(name) or plain_name(name) == "reference") and name != "expected":
        usual = (
            f"Make it the case's `expected` (in a file, with `{{from: …, expected: {name}}}`), or check it"
        )
    return f"{usual}. If it is only a note, rename it, or write `cases: {{from: …, ignore: [{name}]}}`."
