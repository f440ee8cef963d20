"""Checks on how much: length, time and money."""

from math import inf, isfinite, nan
from typing import ClassVar, Literal

from stillgood.checks.answer import Answer, Missing
from stillgood.checks.base import Check, Finding, Setup
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.models import prices
from stillgood.text.prose.words import words
from stillgood.text.search import fold
from stillgood.text.strings import counted, dollars

__all__ = ["Bullets", "Chars", "Items", "ReadingGrade", "Seconds", "Sentences", "Tokens", "Usd", "Words"]

Limit = float | str | None
"""Text is a template, like "{{ limit }}"."""


class _Amount(Check):
    kind = "Amounts"
    of_call: ClassVar[bool] = False
    """It measures the call, which has no parts."""

    def _bounds(self) -> tuple[Limit, Limit]:
        raise NotImplementedError

    def _measure(self, answer: Answer) -> float:
        raise NotImplementedError

    def _describe(self, amount: float) -> str:
        """What the answer does, as in "has 95 words"."""
        raise NotImplementedError

    def prepare(self, setup: Setup) -> None:
        least, most = self._bounds()
        if least is None and most is None:
            raise SuiteError(f"it has no bound. Give it one, like `{self.key}: {{max: 10}}`.")
        self._least, self._most = _number(least, -inf), _number(most, inf)
        if self._least > self._most:
            raise SuiteError(f"`min` ({self._least:g}) is above `max` ({self._most:g}). Swap them.")
        if self.of_call and (self.at or self.section):
            raise SuiteError("it measures the whole call. Remove `at` and `section`.")

    @property
    def may_want_nothing(self) -> bool:
        return not self.negate and 0 in (self._least, self._most)

    def test(self, answer: Answer) -> Finding:
        if answer.is_data and answer.json is None:
            raise Missing(f"{answer.subject} is null")
        amount = self._measure(answer)
        return self.finding(
            self._least <= amount <= self._most,
            lambda: f"{answer.subject} {self._describe(amount)}, {self._against_bounds(amount)}",
        )

    def _against_bounds(self, amount: float) -> str:
        if self._least <= amount <= self._most:
            return f"which is {self._range()}"
        if self._least == self._most:
            return f"not {self._range()}"
        if amount > self._most:
            return f"over the limit of {_shown(self._most)}"
        return f"under the minimum of {_shown(self._least)}"

    def _range(self) -> str:
        least, most = self._bounds()
        if least is None or most is None:
            return f"at most {_shown(most)}" if least is None else f"at least {_shown(least)}"
        return f"exactly {_shown(most)}" if least == most else f"between {_shown(least)} and {_shown(most)}"


def _number(bound: Limit, default: float) -> float:
    if bound is None:
        return default
    try:
        number = nan if isinstance(bound, bool) else float(bound)
    except (TypeError, ValueError):
        number = nan
    if not isfinite(number) or number < 0:
        raise SuiteError(f"`{bound}` is no bound. Give a number that is 0 or more.")
    return number


def _shown(bound: Limit) -> str:
    return bound if isinstance(bound, str) else f"{bound:,.9f}".rstrip("0").rstrip(".")


class _Count(_Amount):
    noun: ClassVar[str]

    exactly: Limit = None
    min: Limit = None
    max: Limit = None

    def _bounds(self) -> tuple[Limit, Limit]:
        if self.exactly is None:
            return self.min, self.max
        if self.min is not None or self.max is not None:
            raise SuiteError("it has both an exact count and a range. Keep one.")
        return self.exactly, self.exactly

    def _describe(self, amount: float) -> str:
        return f"has {counted(int(amount), self.noun)}"

    def in_words(self) -> str | None:
        bounds = self._range()
        return f"{self.subject} {self.must} have {bounds} {self.noun}{'' if bounds.endswith(' 1') else 's'}."


class _Ceiling(_Amount):
    max: Limit = None
    min: Limit = None

    def _bounds(self) -> tuple[Limit, Limit]:
        return self.min, self.max


class Words(_Count):
    """The number of words lies between `min` and `max`, or is `exactly` this.

    Spaces and long dashes part words, so "well-known" is one. Bare punctuation, such as a bullet, is none.
    Each Chinese or Japanese character is one. Thai, Lao, Khmer and Burmese are parted by a dictionary,
    which is in the `language` extra.

        - words: {max: 80}
          at: $.summary
    """

    key = "words"
    noun = "word"

    def _measure(self, answer: Answer) -> float:
        return len(words(answer.decoded))


class Sentences(_Count):
    """The number of sentences lies between `min` and `max`, or is `exactly` this.

    Abbreviations such as "e.g." end no sentence. A paragraph or list item is at least one; headings, bold
    titles, tables and code are none.

        - sentences: {max: 2}
          section: Summary
    """

    key = "sentences"
    noun = "sentence"

    def _measure(self, answer: Answer) -> float:
        from stillgood.text.prose.sentences import count_sentences

        return count_sentences(answer.markdown.paragraphs)


class Chars(_Count):
    """The number of characters lies between `min` and `max`, or is `exactly` this.

    It counts Unicode code points, without the whitespace around the answer.

        - chars: {max: 280}
    """

    key = "chars"
    noun = "character"

    def _measure(self, answer: Answer) -> float:
        return len(fold(answer.text.strip()))


class Bullets(_Count):
    """The number of Markdown list items lies between `min` and `max`, or is `exactly` this.

    Nested and numbered items count, and so do lines that begin with "•" or "・". Those in code do not.

        - bullets: {min: 3, max: 6}
    """

    key = "bullets"
    noun = "bullet point"

    def _measure(self, answer: Answer) -> float:
        return answer.markdown.bullets


class Items(_Count):
    """The length of a JSON array lies between `min` and `max`, or is `exactly` this.

    Anything but an array fails.

        - items: {min: 1}
          at: $.tags
    """

    key = "items"
    noun = "item"

    def _measure(self, answer: Answer) -> float:
        if not isinstance(answer.json, list):
            raise Missing(f"{answer.subject} is not a JSON array: {answer.shown}")
        return len(answer.json)


class ReadingGrade(_Ceiling):
    """The Flesch-Kincaid grade of the prose is at most `max` and at least `min`.

    The grade is a US school year, and is meant for English. Text in another script is an error.

        - reading_grade: {max: 8}
    """

    key = "reading_grade"

    def _measure(self, answer: Answer) -> float:
        from stillgood.text.prose.grade import reading_grade

        grade = reading_grade(answer.markdown.paragraphs)
        if grade is None:
            raise NoVerdict(f"{answer.subject} has no English prose to grade: {answer.shown}")
        return round(grade, 1)

    def _describe(self, amount: float) -> str:
        return f"reads at grade {amount:g}"

    def in_words(self) -> str | None:
        return f"{self.subject} {self.must} read at a US school grade of {self._range()}."


class Tokens(_Ceiling):
    """The number of tokens that the service reports is at most `max` and at least `min`.

    `of` is `output` (the default, reasoning included), `input` or `total`. With no count it is an error.

        - tokens: {max: 300}
    """

    key = "tokens"
    of_call = True

    of: Literal["output", "input", "total"] = "output"

    def _measure(self, answer: Answer) -> float:
        if answer.output.usage is None:
            raise NoVerdict("the target reported no token count")
        return int(getattr(answer.output.usage, self.of))

    def _describe(self, amount: float) -> str:
        return f"used {counted(int(amount), f'{self.of} token')}"


class Seconds(_Ceiling):
    """The answer took at most `max` seconds, and at least `min`.

    A cached answer keeps its original time. A recorded one has none, which is an error.

        - seconds: {max: 2.5}
    """

    key = "seconds"
    of_call = True

    def _measure(self, answer: Answer) -> float:
        if answer.output.seconds is None:
            raise NoVerdict("the answer has no measured time")
        return answer.output.seconds

    def _describe(self, amount: float) -> str:
        return f"took {amount:.4g} seconds"


class Usd(_Ceiling):
    """The answer cost at most `max` dollars, and at least `min`.

    A cached answer keeps its original cost. An unknown price is an error, never $0.

        - usd: {max: 0.002}
    """

    key = "usd"
    of_call = True

    def _measure(self, answer: Answer) -> float:
        if answer.output.usd is None:
            remedy = f"Give the model a `price: {{input, output}}`. {prices.advice()}"
            raise NoVerdict(f"the cost is unknown. {remedy}".rstrip())
        return round(answer.output.usd, 12)

    def _describe(self, amount: float) -> str:
        return f"cost {dollars(amount)}"
