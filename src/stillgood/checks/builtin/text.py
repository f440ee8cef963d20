"""Checks that look for a phrase in the answer, and what all text checks share."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.times import Occurrences, Times
from stillgood.core.errors import SuiteError
from stillgood.text.search import Phrase, excerpt
from stillgood.text.strings import as_text, quoted

__all__ = ["Contains", "ContainsAny", "EndsWith", "StartsWith"]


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


class TextCheck(Check, kw_only=True):
    kind: ClassVar[str] = "Text"

    ignore_case: bool = False


class PhraseCheck(TextCheck, kw_only=True):
    literal: bool = False


def instead_of(holds: bool, wanted: Iterable[str]) -> str:
    """The end of a reason, naming what was wanted instead."""
    return "" if holds else f", not {listed(list(wanted), 'or')}"


class _WordSearch(PhraseCheck, kw_only=True):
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
        instead = instead_of(holds, (phrase.typed for phrase in self._phrases))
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
        typed, instead = answer.text.strip(), instead_of(holds, (phrase.typed for phrase in self._phrases))
        return self.finding(
            holds, lambda: f"{answer.subject} ends with {excerpt(typed, len(typed), len(typed))}{instead}"
        )
