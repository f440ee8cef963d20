"""The check on an answer's language."""

import re
from functools import cache
from typing import Any

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.text import listed, texts
from stillgood.core.errors import NoVerdict, SuiteError, the_extra
from stillgood.text.json_text import strings_in, unpacked

__all__ = ["Language"]

_NOT_PROSE = r"(?s)```(?!json).*?```|`[^`\n]++`|https?://\S++|(?<!\S)[^\s@]++@\S++"
_MOST_READ = 20_000
_LEAST_CHANCE = 0.2
_CLOSE = 0.5
"""A language that has this share of the likeliest one's chance may well be the right one."""


class Language(Check):
    """The answer is written in this language, or in one of these.

    Each of `codes` is an ISO 639-1 code, and the default is the case's `expected`. Code, addresses and JSON
    keys are not read. Text that is too short to tell is an error. It needs the `language` extra.

        - language: de
    """

    key = "language"
    kind = "Text"
    compares = True

    codes: list[str] | str | None = None

    def prepare(self, setup: Setup) -> None:
        self._codes = [code.strip().lower() for code in texts(self.codes)]
        known = sorted(set(_detector().labels))
        if unknown := [code for code in self._codes if code not in known]:
            raise SuiteError(f"`{unknown[0]}` is no language that it knows. Choose from: {', '.join(known)}.")

    def test(self, answer: Answer) -> Finding:
        prose = re.sub(_NOT_PROSE, " ", "\n".join(strings_in(unpacked(answer.text)))[:_MOST_READ])
        ranked: list[tuple[str, float]] = _detector().rank(prose)
        likeliest, chance = ranked[0]
        if chance < _LEAST_CHANCE or not any(map(str.isalpha, prose)):
            raise NoVerdict(f"{answer.subject} has too little prose to tell its language: {answer.shown}")
        close = [code for code, each in ranked if code in self._codes and each >= _CLOSE * chance]
        found = listed(close[:1]) or f'"{likeliest}", not {listed(self._codes, "or")}'
        return self.finding(bool(close), lambda: f"{answer.subject} reads as {found}: {answer.shown}")

    def in_words(self) -> str | None:
        if self.codes is None:
            return None
        codes = listed(self._codes, "or", None)
        return f"{self.subject} {self.must} be written in the language whose ISO 639-1 code is {codes}."


@cache
def _detector() -> Any:
    try:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier
    except ImportError:
        raise SuiteError(f"it needs {the_extra('language')}") from None
    detector = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # The longer codes are mostly dialects, which would take short texts from their standard language.
    detector.set_languages([code for code in detector.labels if len(code) == 2])
    return detector
