"""The check for classifiers."""

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.text import listed, texts
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.text.search import fold, occurrences
from stillgood.text.strings import as_text, quoted, suggest

__all__ = ["Label"]


class Label(Check):
    """The answer names exactly one of these labels, and it is the case's `expected`.

    The run then shows accuracy and a confusion matrix. Where one of the `labels` lies inside another, the
    longer one counts: "not urgent" does not name "urgent". `ignore_case` and `whole_words` are on by default,
    so "Bug." names `bug` and "debug" does not.

        - label: [bug, billing, feature request]
    """

    key = "label"
    kind = "Text"

    labels: list[str] | str
    ignore_case: bool = True
    whole_words: bool = True

    @property
    def needs_expected(self) -> bool:
        return True

    def prepare(self, setup: Setup) -> None:
        labels = list(dict.fromkeys(texts(self.labels)))
        self._labels = {self._fold(label): label for label in labels}
        if len(labels) < 2 or "" in self._labels:
            raise SuiteError("it needs a list of two or more labels, like [bug, billing].")
        if len(self._labels) < len(labels):
            raise SuiteError("two labels differ only in capitals. Drop one, or set `ignore_case: false`.")

    def admit(self, case: Case) -> None:
        if case.expected is None:
            raise SuiteError("the case has no `expected`. Give it its label, or check with `one_of`.")
        if self._fold(expected := as_text(case.expected)) not in self._labels:
            hint = suggest(expected, self._labels.values())
            raise SuiteError(f"the case expects {quoted(expected)}, which is not one of the labels. {hint}")

    def test(self, answer: Answer) -> Finding:
        expected = as_text(answer.case.expected)
        named = self._named(self._fold(answer.text))
        if named == [self._fold(expected)]:
            return Finding(
                True, f"{answer.subject} names {quoted(expected)}" if self.negate else "", label=expected
            )
        labels = [self._labels[label] for label in named]
        if len(labels) == 1:
            return Finding(
                False, f"{answer.subject} names {listed(labels)}, not {quoted(expected)}", label=labels[0]
            )
        found = f"several labels: {listed(labels)}" if labels else f"no label: {answer.shown}"
        return Finding(False, f"{answer.subject} names {found}", label="")

    def _named(self, text: str) -> list[str]:
        if text in self._labels:
            return [text]
        spans = sorted(
            (start, -len(label), label)
            for label in self._labels
            for start in occurrences(label, text, self.whole_words)
        )
        named, reach = {}, 0
        for start, _, label in spans:
            if start + len(label) > reach:
                named[label], reach = True, start + len(label)
        return list(named)

    def _fold(self, text: str) -> str:
        return fold(text.strip(), self.ignore_case)

    def in_words(self) -> str | None:
        labels = listed(texts(self.labels), "or", None)
        return None if self.negate else f"{self.subject} must name exactly one of these labels: {labels}."
