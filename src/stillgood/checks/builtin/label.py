"""The check for classifiers."""

from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Finding, Setup
from stillgood.checks.builtin.text import listed, texts
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.text.strings import as_text, quoted, suggest

__all__ = ["Label"]


class Label(Check):
    """The answer names exactly one of these labels, and it is the case's `expected`.

    A label that is set apart, as after "Answer:" or in bold, outranks a stray word, and one that is denied
    does not count. Where one of the `labels` lies inside another, the longer one counts: "Not-urgent" names
    `not_urgent`. `ignore_case` and `whole_words` are on by default, so "Bug." names `bug` and "debug" does
    not; `literal` works as for `contains`. The run shows a confusion matrix, and each label's F1.

        - label: [bug, billing, feature request]
    """

    key = "label"
    kind = "Text"

    labels: list[str] | str
    ignore_case: bool = True
    whole_words: bool = True
    literal: bool = False

    @property
    def classifies(self) -> bool:
        return not self.negate

    @property
    def needs_expected(self) -> bool:
        return True

    def prepare(self, setup: Setup) -> None:
        from stillgood.text.labels import Labels

        labels = list(dict.fromkeys(texts(self.labels)))
        self._labels = Labels(labels, self.ignore_case, self.whole_words, self.literal)
        if len(labels) < 2 or "" in self._labels.spelt:
            raise SuiteError("it needs a list of two or more labels, like [bug, billing].")
        if len(self._labels.spelt) < len(labels):
            raise SuiteError(
                "two labels differ only in capitals or typography. "
                "Drop one, or set `ignore_case: false` or `literal: true`."
            )

    def admit(self, case: Case) -> None:
        if case.expected is None:
            raise SuiteError("the case has no `expected`. Give it its label, or check with `one_of`.")
        if not self._labels.exactly(expected := as_text(case.expected)):
            hint = suggest(expected, self._labels.spelt.values())
            raise SuiteError(f"the case expects {quoted(expected)}, which is not one of the labels. {hint}")

    def test(self, answer: Answer) -> Finding:
        expected = as_text(answer.case.expected)
        named = self._labels.named(answer.text if self.literal else answer.decoded)
        holds = named == [self._labels.exactly(expected)]
        if holds:
            label, found = expected, quoted(expected)
        elif len(named) == 1:
            label, found = named[0], f"{listed(named)}, not {quoted(expected)}"
        else:
            label, found = "", f"several labels: {listed(named)}" if named else f"no label: {answer.shown}"
        finding = self.finding(holds, lambda: f"{answer.subject} names {found}")
        finding.label = label if self.classifies else None
        return finding

    def in_words(self) -> str | None:
        labels = listed(texts(self.labels), "or", None)
        return None if self.negate else f"{self.subject} must name exactly one of these labels: {labels}."
