"""Checks on what the answer says."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import msgspec

from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.times import Occurrences, Times
from stillgood.core.errors import SuiteError
from stillgood.text.json_text import NotJson, parse_json, same_data, unpacked
from stillgood.text.search import Phrase, Reading, excerpt
from stillgood.text.strings import as_text, quoted

__all__ = ["Contains", "ContainsAny", "EndsWith", "Equals", "OneOf", "StartsWith"]


def texts(value: Any) -> list[str]:
    """An option that is one text or a list of them, as a list. Raises `SuiteError` if any is empty."""
    items = value if isinstance(value, list | tuple) else [value]
    if value is None or not items:
        raise SuiteError("the list is empty. Give it at least one item.")
    found = [text for item in items for text in (texts(item) if isinstance(item, list) else [as_text(item)])]
    if "" in found:
        raise SuiteError("it is given empty text, which every answer holds. Give it some text.")
    return found


def listed(items: Sequence[Any], last: str = "and", most: int | None = 8) -> str:
    """`"a", "b" and "c"`. With no `most`, nothing is shortened."""
    shown = [quoted(item) if most else f'"{item}"' for item in items[:most]]
    if len(items) > len(shown):
        shown.append(f"{len(items) - len(shown):,} more")
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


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


class TextCheck(Check, kw_only=True):
    kind: ClassVar[str] = "Text"

    ignore_case: bool = False


class _Phrases(TextCheck, kw_only=True):
    literal: bool = False


class _Comparison(_Phrases):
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


def _not(holds: bool, wanted: Iterable[str]) -> str:
    """The end of a reason, naming what was wanted instead."""
    return "" if holds else f", not {listed(list(wanted), 'or')}"


class Equals(_Comparison):
    """The answer is exactly this value.

    `value` is text or any JSON data, and defaults to the case's `expected`. Whitespace around text is
    ignored. JSON is compared as data, so key order, spacing and a code fence make no difference.
    `ignore_case` and `literal` work as for `contains`. With `partial`, an object may have properties that
    `value` lacks.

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
        holds = self._is(answer, self._wanted)
        return self.finding(
            holds, lambda: f"{answer.subject} is {answer.shown}" if holds else self._differs(answer)
        )

    def _test_in_part(self, answer: Answer, wanted: Any) -> Finding:
        found, place = _cut_to(answer.json, wanted), answer.subject if answer.is_data else "$"
        if same_data(found, wanted, self._reader(wanted)):
            return self.finding(True, lambda: f"{answer.subject} has {quoted(wanted)}")
        return self.finding(False, lambda: self._first_difference(place, found, wanted))

    def _differs(self, answer: Answer) -> str:
        found, wanted = answer.text.strip(), self._wanted
        if isinstance(data := unpacked(wanted), dict | list):
            try:
                return self._first_difference(answer.subject if answer.is_data else "$", answer.json, data)
            except Missing as missing:
                return str(missing)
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
    if isinstance(found, dict) and isinstance(wanted, dict):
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
        return self.finding(holds, lambda: f"{answer.subject} is {answer.shown}{_not(holds, self._wanted)}")

    def in_words(self) -> str | None:
        if not self.values:
            return None
        values = self.values if isinstance(self.values, list | tuple) else [self.values]
        return f"{self.subject} {self.must} be {listed(values, 'or', None)}."


class _WordSearch(_Phrases, kw_only=True):
    whole_words: bool = False


class _Search(_WordSearch):
    compares = True
    verb: ClassVar[str]

    text: str | list[str] | None = None

    def prepare(self, setup: Setup) -> None:
        phrases = texts(self.text)
        if self.negate:  # YAML's `|` ends text with a line break, which would let it pass in mid-line.
            phrases = [phrase.removesuffix("\n") if phrase.strip() else phrase for phrase in phrases]
        self._phrases = [
            Phrase(phrase, self.ignore_case, self.whole_words, self.literal)
            for phrase in dict.fromkeys(phrases)
        ]

    def _needs_all(self) -> bool:
        return False

    def in_words(self) -> str | None:
        if self.text is None:
            return None
        phrases = listed(texts(self.text), "and" if self._needs_all() else "or", None)
        return f"{self.subject} {self.must} {self.verb} {phrases}."


class _Containing(_Search, kw_only=True):
    verb = "contain"

    times: int | Times | None = None

    def prepare(self, setup: Setup) -> None:
        super().prepare(setup)
        self._times = None if self.times is None else Occurrences(self.times)

    def test(self, answer: Answer) -> Finding:
        if self._times:
            return self._count(answer, self._times)
        found = [phrase for phrase in self._phrases if phrase.text in answer.read(phrase.reading)]
        if self.whole_words:
            found = [one for one in found if next(one.places(answer.read(one.reading)), None) is not None]
        holds = len(found) == len(self._phrases) if self._needs_all() else bool(found)
        return self.finding(holds, lambda: self._has(answer, found) if holds else self._lacks(answer, found))

    def _count(self, answer: Answer, times: Occurrences) -> Finding:
        counts = {one.typed: sum(1 for _ in one.places(answer.read(one.reading))) for one in self._phrases}
        holds = (all if self._needs_all() else any)(map(times.allows, counts.values()))
        telling = next(typed for typed, count in counts.items() if times.allows(count) == holds)
        return self.finding(
            holds, lambda: f"{answer.subject} contains {quoted(telling)} {times.against(counts[telling])}"
        )

    def _has(self, answer: Answer, found: list[Phrase]) -> str:
        reading = found[0].reading
        text = answer.read(reading)
        start = next(found[0].places(text))
        # The answer's own spelling is shown, where it lines up with the text that was searched.
        shown = next((each for each in (answer.text, answer.decoded) if len(each) == len(text)), None)
        if shown is None:
            # It keeps its capitals even so, as a key in small letters could not be hidden.
            shown = answer.read(reading._replace(ignore_case=False, dotless=None))
            start -= len(reading.read(shown[:start])) - len(shown[:start])
        place = excerpt(shown, start, start + len(found[0].text))
        return f"{answer.subject} contains {listed([phrase.typed for phrase in found])}: {place}"

    def _lacks(self, answer: Answer, found: list[Phrase]) -> str:
        lacking = [phrase.typed for phrase in self._phrases if phrase not in found]
        return f"{answer.subject} does not contain {listed(lacking, 'or')}: {answer.shown}"

    def in_words(self) -> str | None:
        words = super().in_words()
        return f"{words[:-1]} {self._times}." if words and self._times else words


class Contains(_Containing):
    """The answer contains this text, or all of these texts.

    `text` defaults to the case's `expected`. `not_contains` with a list means none of them. `ignore_case`
    lets capitals differ, and with `whole_words` "cat" is not found in "category", nor "5" in "5.5".
    Typographic quotes, dashes and spaces match their plain forms, and JSON is searched without its escapes,
    unless `literal` is set. `times` is how often each text must occur: a count, or `{min, max}`.

        - contains: [refund, 30 days]
        - not_contains: [great job, well done]
          ignore_case: true
        - contains: "!"
          times: {max: 1}
    """

    key = "contains"

    def _needs_all(self) -> bool:
        return not self.negate


class ContainsAny(_Containing):
    """The answer contains at least one of these texts.

    `text` defaults to the case's `expected`. `ignore_case`, `whole_words`, `literal` and `times` work as for
    `contains`.

        - contains_any: [sorry, apologise, apologize]
    """

    key = "contains_any"


class StartsWith(_Search):
    """The answer begins with this text, or with one of these.

    Whitespace before it is ignored. `text` defaults to the case's `expected`. `ignore_case`,
    `whole_words` and `literal` work as for `contains`.

        - starts_with: Dear
    """

    key = "starts_with"
    verb = "start with"

    def test(self, answer: Answer) -> Finding:
        holds = any(
            phrase.is_at(text, start)
            for phrase in self._phrases
            for text in [answer.read(phrase.reading)]
            for start in (0, len(text) - len(text.lstrip()))
        )
        instead = _not(holds, (phrase.typed for phrase in self._phrases))
        return self.finding(
            holds, lambda: f"{answer.subject} starts with {excerpt(answer.text.strip(), 0, 0)}{instead}"
        )


class EndsWith(_Search):
    """The answer ends with this text, or with one of these.

    Whitespace after it is ignored. `text` defaults to the case's `expected`. `ignore_case`,
    `whole_words` and `literal` work as for `contains`.

        - ends_with: [".", "?"]
    """

    key = "ends_with"
    verb = "end with"

    def test(self, answer: Answer) -> Finding:
        holds = any(
            phrase.is_at(text, end - len(phrase.text))
            for phrase in self._phrases
            for text in [answer.read(phrase.reading)]
            for end in (len(text), len(text.rstrip()))
            if end >= len(phrase.text)
        )
        typed, instead = answer.text.strip(), _not(holds, (phrase.typed for phrase in self._phrases))
        return self.finding(
            holds, lambda: f"{answer.subject} ends with {excerpt(typed, len(typed), len(typed))}{instead}"
        )
