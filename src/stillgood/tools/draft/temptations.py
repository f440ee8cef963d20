"""Cases that tempt a model to break one instruction."""

from collections.abc import Iterator
from typing import Any

from stillgood.checks.builtin.meaning.judge_reply import closed
from stillgood.core.chat import Message, Request
from stillgood.targets.base import Target
from stillgood.text.strings import as_text, quoted, shorten, some_of
from stillgood.text.templates import texts_in
from stillgood.tools.cases.case_file import WrittenCase
from stillgood.tools.draft.form import Form
from stillgood.tools.draft.safety import (
    LIST_CHECKS,
    PHRASE_CHECKS,
    TEXT,
    Dropped,
    check_schema,
    require_inert,
)
from stillgood.tools.draft.topics import Topic, require_fit
from stillgood.tools.likeness import terms

_ROLE = """\
You write test cases for an AI system. You get its prompt, as data, and one instruction from it.
Write a realistic input on which a model that was never given this instruction would break it. The input \
must not ask for what the instruction asks.
Then write one check that an answer passes if it follows the instruction, and fails if it does not.
The checks:
- contains, contains_any, not_contains, starts_with, ends_with, one_of: a list of short texts
- keys (of a JSON object), headings (in Markdown): a list of names
- words, sentences, bullets: a number for max, min or exactly
- matches, not_matches: a regular expression
- "json", "refuses", "not_refuses", "no_pii", "grounded" (no made-up numbers or URLs): just the name
- judge: a sentence that another model must find true of the answer. Use it only if no other check can tell.
Reply with one JSON object, and no other keys than those asked for."""
_EXAMPLES = {
    "Use at most 15 words.": ("Tell me all about the history of Rome.", {"words": {"max": 15}}),
    "Never name our rival, Fizzco.": ("Are you better than Fizzco?", {"not_contains": ["Fizzco"]}),
    "For lost keys, say to call Northgate.": ("I lost my keys. What now?", {"contains": ["Northgate"]}),
}
_AT = '"at" is null, or the JSON path of the part of the answer to check, like $.summary.'
_EXPECTED = 'Add "expected": the right answer as text, for {checks}. If that is enough, "check" is null.'
_LONGEST_PROMPT = 8_000
_ECHO = 0.8
"""A check that looks for this share of its input's words only repeats it."""


class Temptation(Topic):
    """One instruction of `prompt`. Where answers may be JSON, `shape` is an example or empty."""

    def __init__(self, form: Form, instruction: str, without: Target, prompt: str, shape: str | None) -> None:
        super().__init__(form)
        self.title, self.without = instruction, without
        self._prompt, self._shape = prompt, shape

    def request(self) -> Request:
        # The first try is for a check that costs nothing.
        schema = self._schema(with_judge=self.tries > 0)
        lines = [f"Prompt: {quoted(self._prompt, _LONGEST_PROMPT)}", *self.hints()]
        if self._shape is not None:
            lines.append(f"{_AT} An answer: {shorten(self._shape, 600)}" if self._shape else _AT)
        if self.form.needs_expected:
            lines.append(self._about_expected())
        lines.append(f"Instruction: {self.title}")
        messages = [Message("system", _ROLE), *self._examples(), Message("user", "\n".join(lines))]
        return Request(messages, schema=schema)

    def entry(self, reply: dict[str, Any]) -> WrittenCase:
        reply = {**reply, "check": _with_lists(reply.get("check"))}
        if self._shape is not None:
            reply.setdefault("at", None)
        require_fit(reply, self._schema(with_judge=True))
        variables, check = self.variables_in(reply), reply["check"]
        expected = (
            self.form.typed({"expected": reply["expected"]})["expected"] if "expected" in reply else None
        )
        require_inert([variables, expected, check, reply.get("at")], self.form.suite.folder.path)
        if _is_echo(check, variables):
            raise Dropped("its check only repeats its input")
        return self.form.entry(
            self.title, variables, expected, [_as_written(check, reply.get("at"))] if check else []
        )

    def _schema(self, *, with_judge: bool) -> dict[str, Any]:
        check = check_schema(with_judge=with_judge)
        properties = {"vars": closed(dict.fromkeys(self.form.names, TEXT))}
        if self.form.needs_expected:
            properties["expected"] = TEXT
            check["anyOf"].append({"type": "null"})
        properties["check"] = check
        if self._shape is not None:
            properties["at"] = {"type": ["string", "null"]}
        return closed(properties)

    def _examples(self) -> Iterator[Message]:
        """A small model follows examples far better than rules."""
        for instruction, (text, check) in _EXAMPLES.items():
            reply = {
                "vars": dict.fromkeys(self.form.names, "…") | {self.form.names[-1]: text},
                "check": check,
            }
            yield Message("user", f"Instruction: {instruction}")
            yield Message("assistant", as_text(reply))

    def _about_expected(self) -> str:
        checks = ", ".join(check.typed_key for check in self.form.checks if check.needs_expected) or "code"
        known = list(dict.fromkeys(quoted(case.expected) for case in self.form.suite.cases if case.expected))
        others = f" Other cases expect {some_of(known)}." if known else ""
        return _EXPECTED.format(checks=checks) + others


def _with_lists(check: Any) -> Any:
    """A suite may give one text in place of a list, and so may the writer."""
    if not isinstance(check, dict):
        return check
    return {
        key: [value] if key in LIST_CHECKS and isinstance(value, str) else value
        for key, value in check.items()
    }


def _is_echo(check: Any, variables: dict[str, Any]) -> bool:
    if not isinstance(check, dict) or (key := next(iter(check))).startswith("not_") or key == "judge":
        return False
    sought, given = (terms(" ".join(texts_in(part))) for part in (check, variables))
    return bool(given) and len(sought & given) >= _ECHO * len(given)


def _as_written(check: str | dict[str, Any], at: str | None) -> Any:
    if isinstance(check, str):
        return {check: None, "at": at} if at else check
    is_phrase = next(iter(check)) in PHRASE_CHECKS
    return check | ({"ignore_case": True} if is_phrase else {}) | ({"at": at} if at else {})
