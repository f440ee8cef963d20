"""Checks on the shape of an answer."""

from collections import Counter
from typing import TYPE_CHECKING, Literal

from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.text import listed, texts
from stillgood.text.json_text import NotJson, find_json, parse_json
from stillgood.text.search import fold

if TYPE_CHECKING:
    from stillgood.text.markdown import Heading

__all__ = ["Headings", "Json", "Keys"]


class Json(Check):
    """The answer holds exactly one JSON value.

    The value may be bare, in a code fence or within prose. It is never repaired, and a whole object inside
    cut-off JSON does not count. With `form: bare`, or `json: bare`, nothing but whitespace may surround it.

        - json
        - json: bare
    """

    key = "json"
    kind = "Structure"

    form: Literal["anywhere", "bare"] = "anywhere"

    def test(self, answer: Answer) -> Finding:
        try:
            # A string picked by `at` is already JSON; the question is whether it holds some.
            find_json(answer.text) if answer.is_data else answer.json
        except NotJson as error:
            return Finding(False, f"{answer.subject} {error}")
        except Missing as error:
            return Finding(False, str(error))
        if self.form == "bare":
            try:
                parse_json(answer.text)
            except NotJson:
                return Finding(False, f"{answer.subject} has more than its JSON: {answer.shown}")
        return self.finding(True, lambda: f"{answer.subject} holds JSON: {answer.shown}")

    def in_words(self) -> str | None:
        alone = ", with no code fence or other text around it" if self.form == "bare" else ""
        return f"{self.subject} {self.must} be one valid JSON value{alone}."


class _Names(Check):
    kind = "Structure"

    names: list[str] | str
    exactly: bool = False
    ignore_case: bool = False

    def prepare(self, setup: Setup) -> None:
        self._names = texts(self.names)

    def _compare(
        self, answer: Answer, noun: str, found: list[str], lacking: list[str], fault: str
    ) -> Finding:
        """`fault` says how the names that were found are not exactly the wanted ones."""
        if self.negate and not self.exactly:
            present = [name for name in self._names if name not in lacking]
            return self.finding(bool(present), lambda: f"{answer.subject} has the {noun} {listed(present)}")
        has = f"has {listed(found)}" if found else "has none"
        if lacking:
            return self.finding(
                False, lambda: f"{answer.subject} lacks the {noun} {listed(lacking)}; it {has}"
            )
        if self.exactly and fault:
            return self.finding(False, lambda: f"{answer.subject} {fault}")
        return self.finding(True, lambda: f"{answer.subject} {has}")

    def _wanted(self) -> str:
        return listed(texts(self.names), "or" if self.negate and not self.exactly else "and", None)


class Keys(_Names):
    """The JSON object has these keys.

    With `exactly` it has no others. `not_keys` means none of the `names`. `ignore_case` lets capitals differ.
    For a nested object, add `at`.

        - keys: [summary, priority]
          exactly: true
    """

    key = "keys"

    def test(self, answer: Answer) -> Finding:
        if not isinstance(answer.json, dict):
            raise Missing(f"{answer.subject} is not a JSON object: {answer.shown}")
        found = {fold(key, self.ignore_case): key for key in answer.json}
        wanted = {fold(name, self.ignore_case): name for name in self._names}
        lacking = [name for folded, name in wanted.items() if folded not in found]
        extra = [key for folded, key in found.items() if folded not in wanted] if self.exactly else []
        fault = f"also has the key {listed(extra)}" if extra else ""
        return self._compare(answer, "key", list(answer.json), lacking, fault)

    def in_words(self) -> str | None:
        only = "exactly " if self.exactly else ""
        if self.negate:
            return f"{self.subject} must not have {only}the JSON keys {self._wanted()}."
        return f"{self.subject} must be a JSON object with {only}the keys {self._wanted()}."


class Headings(_Names):
    """The Markdown has these headings.

    One of the `names` like `Summary` may be at any level; `"## Summary"` must be at that one. With `exactly`
    there are no others, and they come in this order. `not_headings` means none of them. `ignore_case` lets
    capitals differ, and `literal` works as for `contains`. A line in a code fence is no heading, and nor is
    bold text.

        - headings: [Summary, Next steps]
    """

    key = "headings"

    literal: bool = False

    def _is_called(self, heading: "Heading", name: str) -> bool:
        return heading.is_called(name, self.ignore_case, self.literal)

    def test(self, answer: Answer) -> Finding:
        found = answer.markdown.headings
        titles = [heading.title for heading in found]
        lacking = [name for name in self._names if not any(self._is_called(one, name) for one in found)]
        fault = ""
        if self.exactly and not lacking:
            in_order = all(self._is_called(one, name) for one, name in zip(found, self._names, strict=False))
            if extra := [
                one.title for one in found if not any(self._is_called(one, name) for name in self._names)
            ]:
                fault = f"also has the heading {listed(extra)}"
            elif len(found) > len(self._names):
                fault = f"repeats the heading {listed([Counter(titles).most_common(1)[0][0]])}"
            elif len(found) < len(self._names) or not in_order:
                fault = f"has its headings in the order {listed(titles)}"
        return self._compare(answer, "heading", titles, lacking, fault)

    def in_words(self) -> str | None:
        only = ", in this order and with no others" if self.exactly else ""
        return f"{self.subject} {self.must} have the Markdown headings {self._wanted()}{only}."
