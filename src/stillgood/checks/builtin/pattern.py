"""The regular expression check."""

from stillgood.checks.answer import Answer
from stillgood.checks.base import Finding, Setup
from stillgood.checks.builtin.text import TextCheck
from stillgood.core import limits
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.text.search import excerpt, fold
from stillgood.text.strings import as_text, shorten

__all__ = ["Matches"]


class Matches(TextCheck):
    r"""A regular expression matches somewhere in the answer.

    `pattern` has Python's syntax, and defaults to the case's `expected`. `^` and `$` anchor it to the whole
    answer, or to any line after `(?m)`. `ignore_case` lets capitals differ, and `whole_words` keeps a match
    from starting or ending inside a word. A search that takes over 2 seconds is an error.

        - matches: 'ORD-\d{6}'
    """

    key = "matches"
    is_decisive = True
    compares = True

    pattern: str | None = None
    whole_words: bool = False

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
        flags = regex.IGNORECASE if self.ignore_case else 0
        try:
            self._regex = regex.compile(source, flags)
            if self.whole_words:
                self._regex = regex.compile(rf"(?<!\w)(?:{source})(?!\w)", self._regex.flags)
        except (regex.error, RecursionError, OverflowError) as error:
            raise SuiteError(f"`{shorten(source)}` is not a regular expression: {error}.") from None

    def test(self, answer: Answer) -> Finding:
        text = fold(answer.text)
        try:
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

    def in_words(self) -> str | None:
        return self.pattern and f"{self.subject} {self.must} match the regular expression /{self.pattern}/."
