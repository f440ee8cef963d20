"""Checks that compare the whole answer with a value."""

from collections.abc import Callable
from typing import Any

import msgspec

from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Finding, Setup
from stillgood.checks.builtin.text import PhraseCheck, instead_of, listed, texts
from stillgood.core.errors import SuiteError
from stillgood.core.verdict import Expected
from stillgood.text.json_text import NotJson, parse_json, same_data, unpacked
from stillgood.text.search import Reading, excerpt
from stillgood.text.strings import as_text, quoted

__all__ = ["Equals", "OneOf"]


def innermost_difference(
    place: str, found: Any, wanted: Any, fold: Callable[[str], str] = str
) -> tuple[str, Any, Any]:
    """The path to the first part in which two JSON values differ, and that part of each."""
    parts = []
    if isinstance(found, dict) and isinstance(wanted, dict) and found.keys() == wanted.keys():
        parts = [(f"{place}.{key}", found[key], item) for key, item in wanted.items()]
    elif isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        parts = [(f"{place}[{index}]", found[index], item) for index, item in enumerate(wanted)]
    for inner, one, other in parts:
        if not same_data(one, other, fold):
            return innermost_difference(inner, one, other, fold)
    return place, found, wanted


class _Comparison(PhraseCheck):
    is_decisive = True
    compares = True

    def _reader(self, wanted: Any) -> Callable[[str], str]:
        return Reading.for_wanted(as_text(wanted), self.ignore_case, self.literal).read

    def _is(self, answer: Answer, wanted: Any) -> bool:
        """Whether the answer is `wanted`. Text that spells JSON stands for that data, as a CSV cell must."""
        if not (answer.is_data or isinstance(wanted, dict | list)):
            # Plain text has no types, and as a version `1.10` is not `1.1`.
            wanted = as_text(wanted)
        read = self._reader(wanted)
        if isinstance(wanted, str):
            if read(answer.text).strip() == read(wanted).strip():
                return True
            is_typed = answer.is_data and not isinstance(answer.json, str)
            if not (is_typed or wanted.lstrip().startswith(("{", "["))):
                return False
        try:
            return same_data(answer.json, _spelt(wanted) if isinstance(wanted, str) else wanted, read)
        except (NotJson, Missing):
            return False


def _spelt(text: str) -> Any:
    """The data that `text` spells. Spreadsheets write `TRUE`."""
    return parse_json(text.lower() if text.strip().lower() in ("true", "false") else text)


class Equals(_Comparison):
    """The answer is exactly this value.

    `value` is text or any JSON data, and defaults to the case's `expected`. Whitespace around text is
    ignored. JSON is compared as data, so key order, spacing and a code fence make no difference.
    `ignore_case` and `literal` work as for `contains`. With `partial`, an object may have properties that
    `value` lacks, except that `{}` still means an empty one.

        - equals: Paris
        - equals: high
          at: $.priority
    """

    key = "equals"

    value: Any = None
    partial: bool = False

    def prepare(self, setup: Setup) -> None:
        plain = isinstance(self.value, str)
        self._wanted = self.value if plain else msgspec.json.decode(as_text(self.value))

    def test(self, answer: Answer) -> Finding:
        if self.partial and isinstance(wanted := unpacked(self._wanted), dict | list):
            return self._test_in_part(answer, wanted)
        if self._is(answer, self._wanted):
            return self.finding(True, lambda: f"{answer.subject} is {answer.shown}")
        return self._unequal(answer, lambda: self._differs(answer))

    def _test_in_part(self, answer: Answer, wanted: Any) -> Finding:
        found, place = _cut_to(answer.json, wanted), answer.subject if answer.is_data else "$"
        if same_data(found, wanted, self._reader(wanted)):
            return self.finding(True, lambda: f"{answer.subject} has {quoted(wanted)}")
        return self._unequal(answer, lambda: self._first_difference(place, found, wanted), as_text(found))

    def _unequal(self, answer: Answer, reason: Callable[[], str], compared: str | None = None) -> Finding:
        finding = self.finding(False, reason)
        if not self.negate:
            part = answer.subject if self.at or self.section else ""
            finding.expected = Expected(
                as_text(self._wanted), part, compared or (answer.text if part else None)
            )
        return finding

    def _differs(self, answer: Answer) -> str:
        found, wanted = answer.text.strip(), self._wanted
        if isinstance(data := unpacked(wanted), dict | list):
            try:
                return self._first_difference(answer.subject if answer.is_data else "$", answer.json, data)
            except Missing as missing:
                return str(missing)
        if isinstance(wanted, str) and found != wanted.strip() and found.split() == wanted.split():
            return f"{answer.subject} differs from {quoted(wanted)} only in its spaces or line breaks"
        if isinstance(wanted, str) and min(len(found), len(wanted)) > 60:
            pairs = enumerate(zip(found, wanted := wanted.strip(), strict=False))
            read = self._reader(wanted)
            place = next((i for i, (a, b) in pairs if read(a) != read(b)), min(len(found), len(wanted)))
            return f"{answer.subject} has {excerpt(found, place, place)}, not {excerpt(wanted, place, place)}"
        return f"{answer.subject} is {answer.shown}, not {quoted(wanted)}"

    def _first_difference(self, place: str, found: Any, wanted: Any) -> str:
        place, found, wanted = innermost_difference(place, found, wanted, self._reader(wanted))
        if isinstance(found, dict) and isinstance(wanted, dict):
            if lacking := [key for key in wanted if key not in found]:
                return f"{place} lacks {listed(lacking)}"
            if extra := [key for key in found if key not in wanted]:
                return f"{place} also has {listed(extra)}"
        return f"{place} is {quoted(found)}, not {quoted(wanted)}"

    def in_words(self) -> str | None:
        verb = "have at least" if self.partial else "be exactly"
        return None if self.value is None else f"{self.subject} {self.must} {verb}: {as_text(self.value)}"


def _cut_to(found: Any, wanted: Any) -> Any:
    """`found` without the properties, at any depth, that `wanted` does not have."""
    if isinstance(found, dict) and isinstance(wanted, dict) and wanted:
        return {key: _cut_to(found[key], item) for key, item in wanted.items() if key in found}
    if isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        return list(map(_cut_to, found, wanted))
    return found


class OneOf(_Comparison):
    """The answer is exactly one of these values.

    Each of `values` is compared as `equals` would. With none given, the case's `expected` is the list.

        - one_of: [low, medium, high]
          at: $.priority
    """

    key = "one_of"

    values: list[str] | str | None = None

    def prepare(self, setup: Setup) -> None:
        values = self.values if isinstance(self.values, list | tuple) else texts(self.values)
        if not values:
            raise SuiteError("the list is empty. Give it at least one item.")
        self._wanted = [as_text(value) for value in values]

    def test(self, answer: Answer) -> Finding:
        holds = any(self._is(answer, value) for value in self._wanted)
        return self.finding(
            holds, lambda: f"{answer.subject} is {answer.shown}{instead_of(holds, self._wanted)}"
        )

    def in_words(self) -> str | None:
        if not self.values:
            return None
        values = self.values if isinstance(self.values, list | tuple) else [self.values]
        return f"{self.subject} {self.must} be {listed(values, 'or', None)}."
