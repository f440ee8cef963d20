"""The parts of a new case that its suite decides, and that the writer must fill in."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import structs

from stillgood.calls.options import Options
from stillgood.checks import options
from stillgood.checks.naming import words_in_code
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where
from stillgood.core.settings import Gate
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.suite import Suite
from stillgood.store.files import shown
from stillgood.targets.app.turns import TurnTarget
from stillgood.targets.base import Target
from stillgood.targets.conversations import CONVERSATION_ID, MESSAGES, USER_VARIABLES
from stillgood.text.cells import walked_names
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import as_text, fingerprint, plain_name, shorten
from stillgood.text.templates import Template, texts_in
from stillgood.tools.cases.case_file import WrittenCase, as_case
from stillgood.tools.cases.written import with_references
from stillgood.tools.draft.safety import Dropped
from stillgood.tools.likeness import Terms, terms

TAG = "drafted"
_OPENERS = ("What can you help me with?", "I have a problem with my account.", "Tell me about the moon.")
_OF_A_CHAT = (MESSAGES, CONVERSATION_ID)
_SPOKEN = "input"
"""What the writer calls the user's one turn in a conversation."""
_LONGEST_NAME = 32


class Form:
    """The variables of a suite's cases. Those that are the same in all of them are copied, not written."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.example = suite.cases[0] if suite.cases else Case()
        names = _variables(suite)
        self._is_chat = _needs_steps(suite.target, names, self.example)
        if self._is_chat:
            names = [*(name for name in names if name not in (*_OF_A_CHAT, *USER_VARIABLES)), _SPOKEN]
        lists = _empty_lists(suite.target, self.example)
        same: dict[str, Any] = {name: [] for name in names if name in lists}
        same |= {name: self.example.vars[name] for name in names if _is_constant(name, suite)}
        self.fixed = same if len(same) < len(names) else {}
        self._as_written = with_references(self.fixed, suite.folder)
        self.names = [name for name in names if name not in self.fixed]
        # A new case has no golden until it is added and run.
        self.checks = [check for check in suite.checks if not check.uses_stored_answer]
        self.needs_expected = any(
            (check.needs_expected or "expected" in words_in_code([check], "", suite.folder))
            and "expected" not in (check.when or "")
            for check in self.checks
        )

    def typed(self, written: Mapping[str, str]) -> dict[str, Any]:
        """The writer gives only text. Where the suite's own cases have numbers or lists, that is JSON."""
        example = self.example.template_variables
        return {name: _as_like(example.get(name), text) for name, text in written.items()}

    def entry(
        self, about: str, variables: Mapping[str, Any], expected: Any, checks: list[Any]
    ) -> WrittenCase:
        name = "-".join(re.findall(r"[^\W_]+", shorten(about, _LONGEST_NAME).lower()))
        given = {**self._as_written, **variables}
        steps = [{"user": given.pop(_SPOKEN)}] if self._is_chat else None
        entry = {
            "id": f"{name or TAG}-{fingerprint(variables)[:6]}",
            "vars": given or None,
            "steps": steps,
            "expected": expected,
            "checks": checks or None,
            "tags": [TAG],
        }
        return {key: value for key, value in entry.items() if value is not None}

    def case_of(self, entry: WrittenCase) -> Case:
        """As it would be read back from its file."""
        case = as_case(entry)
        copied = (name for name, value in self._as_written.items() if case.vars.get(name) == value)
        return structs.replace(case, vars=case.vars | {name: self.fixed[name] for name in copied})

    def terms_of(self, case: Case) -> Terms:
        """The words of its input."""
        given = [*(case.vars.get(name, "") for name in self.names), *(step.user or "" for step in case.steps)]
        return terms(" ".join(map(as_text, given)))

    def prepared(self, entry: WrittenCase) -> PreparedSuite:
        """A suite of just this case. Raises `Dropped`."""
        try:
            case = self.case_of(entry)
            alone = structs.replace(self.suite, cases=[case], checks=self.checks, gate=Gate())
            prepared = PreparedSuite(alone, Options())
        except SuiteError as error:
            raise Dropped(f"refused by the suite ({shorten(error.nameless, 120).rstrip('.')})") from None
        request = prepared.target.first_request(case)
        if request and any(message.images for message in request.messages):
            raise Dropped("names a file")
        return prepared

    def stand_ins(self) -> PreparedSuite:
        """A few cases that show what the target sends and answers: the suite's own, or else made-up ones."""
        if self.suite.cases:
            return PreparedSuite(self.suite, Options())
        entries = (self.entry("", dict.fromkeys(self.names, text), None, ["no_secrets"]) for text in _OPENERS)
        made_up = structs.replace(self.suite, cases=list(map(self.case_of, entries)), checks=[], gate=Gate())
        try:
            return PreparedSuite(made_up, Options())
        except SuiteError as error:
            raise SuiteError(
                f"`draft` tried a case of plain text, but: {error.nameless.rstrip('.')}. "
                "Add one case, to show what the variables hold.",
                Where(shown(self.suite.file)) if self.suite.file else None,
            ) from None


def _variables(suite: Suite) -> list[str]:
    """Those that the target needs, and those that the suite's checks read."""
    target = suite.target
    names = set(target.variables - target.optional_variables or target.variables)
    if suite.cases:
        read = words_in_code(suite.checks, "", suite.folder)
        shared = set(suite.cases[0].vars).intersection(*(case.vars for case in suite.cases))
        names |= {name for name in shared if target.reads_any_variable or plain_name(name) in read}
    else:
        names = names or {"input"}
        for check in suite.checks:
            chosen = options.chosen(check)
            for text in texts_in([chosen[name] for name in options.templated(check, chosen)]):
                names |= Template(text).variables - {"expected"}
    return sorted(names or {"input"})


def _needs_steps(target: Target, names: list[str], example: Case) -> bool:
    """An application that needs a conversation gets one only from `steps`."""
    return isinstance(target, TurnTarget) and any(
        name in names and name not in example.vars for name in _OF_A_CHAT
    )


def _empty_lists(target: Target, example: Case) -> list[str]:
    """Those that the prompt loops over, such as a chat's history, where no case shows an item."""
    texts = target.variant.prompt.texts.values() if target.variant else ()
    return [name for text in texts for name in walked_names(text) if not example.vars.get(name)]


def _is_constant(name: str, suite: Suite) -> bool:
    first, *others = [case.vars.get(name) for case in suite.cases] or [None]
    return bool(others) and first is not None and all(value == first for value in others)


def _as_like(example: Any, text: str) -> Any:
    if not text.strip():
        raise Dropped("has an empty value")
    if example is None or isinstance(example, str):
        return text
    try:
        return parse_json(text)
    except NotJson:
        raise Dropped("has text where the other cases have data") from None
