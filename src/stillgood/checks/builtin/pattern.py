"""The regular expression check."""

from collections.abc import Iterator
from typing import Any

from stillgood.checks.answer import Answer
from stillgood.checks.base import Finding, Setup
from stillgood.checks.builtin.text import TextCheck
from stillgood.checks.times import Occurrences, Times
from stillgood.core import limits
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.text.patterns import TooLarge, compiled
from stillgood.text.search import excerpt, fold
from stillgood.text.strings import as_text, shorten

__all__ = ["Matches"]


class Matches(TextCheck):
    r"""A regular expression matches somewhere in the answer.

    `pattern` has Python's syntax, and defaults to the case's `expected`. `^` and `$` anchor it to the whole
    answer, or to any line after `(?m)`. `ignore_case` lets capitals differ, and `whole_words` keeps a match
    from starting or ending inside a word or a number. `times` is how many matches there must be: a count, or
    `{min, max}`. It sees quotes, dashes and escapes as they are. A search of over 2 seconds is an error.

        - matches: 'ORD-\d{6}'
    """

    key = "matches"
    is_decisive = True
    compares = True

    pattern: str | None = None
    whole_words: bool = False
    times: int | Times | None = None

    def prepare(self, setup: Setup) -> None:
        import regex

        self._source = source = fold(as_text(self.pattern))
        if not source:
            raise SuiteError("the pattern is empty, so every answer matches it. Give it some text.")
        if "\b" in source:
            raise SuiteError(r"the pattern holds a backspace, as \b is in double quotes. Use single quotes.")
        if regex.fullmatch(r"/[^/]+/[gims]{1,3}", source):
            raise SuiteError(
                r"write the pattern without slashes and flags, and use `ignore_case`. A slash is \/."
            )
        self._times = None if self.times is None else Occurrences(self.times)
        flags = regex.IGNORECASE if self.ignore_case else 0
        try:
            self._regex = compiled(source, flags)
            if self.whole_words:
                self._regex = compiled(rf"(?<!\w)(?:{source})(?!\w)", self._regex.flags)
        except TooLarge as error:
            raise SuiteError(f"`{shorten(source)}` {error}") from None
        except (regex.error, RecursionError, OverflowError) as error:
            raise SuiteError(f"`{shorten(source)}` is not a regular expression: {error}.") from None

    def test(self, answer: Answer) -> Finding:
        text = fold(answer.text)
        try:
            if self._times:
                return self._count(answer, sum(1 for _ in self._matches(text)), self._times)
            if self.whole_words:
                match = next(self._matches(text), None)
            else:
                match = self._regex.search(text, timeout=limits.REGEX_SECONDS, concurrent=False)
        except TimeoutError:
            raise NoVerdict(
                f"/{shorten(self._source)}/ took over {limits.REGEX_SECONDS:g} seconds. Simplify its repeats."
            ) from None
        if match:
            return self.finding(
                True,
                lambda: f"{answer.subject} matches /{shorten(self._source)}/: {excerpt(text, *match.span())}",
            )
        return self.finding(
            False, lambda: f"{answer.subject} does not match /{shorten(self._source)}/: {answer.shown}"
        )

    def _count(self, answer: Answer, count: int, times: Occurrences) -> Finding:
        return self.finding(
            times.allows(count),
            lambda: f"{answer.subject} matches /{shorten(self._source)}/ {times.against(count)}",
        )

    def _matches(self, text: str) -> Iterator[Any]:
        from stillgood.text.numbers import cuts_a_number

        for match in self._regex.finditer(text, timeout=limits.REGEX_SECONDS, concurrent=False):
            if not (self.whole_words and cuts_a_number(text, *match.span())):
                yield match

    def in_words(self) -> str | None:
        times = f" {self._times}" if self._times else ""
        return (
            self.pattern
            and f"{self.subject} {self.must} match the regular expression /{self.pattern}/{times}."
        )
