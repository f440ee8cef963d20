"""Accuracy and the confusion matrix of a classifying check."""

from collections import Counter

from msgspec import Struct

from stillgood.core.run import SuiteResult
from stillgood.text.strings import as_text, percent

NO_LABEL = "(unclear)"


class Confusion(Struct):
    """The confusion matrix of one check."""

    check: str
    counts: Counter[tuple[str, str]]
    """Scheduled samples, by the label expected and the label given."""

    @property
    def accuracy(self) -> tuple[str, str]:
        """As a percentage and as a count: `90%` and `(9/10)`."""
        right = sum(count for (expected, given), count in self.counts.items() if expected == given)
        return percent(right / self.counts.total()), f"({right}/{self.counts.total()})"

    @property
    def rows(self) -> list[str]:
        return sorted({expected for expected, _ in self.counts})

    @property
    def columns(self) -> list[str]:
        never_expected = {given for _, given in self.counts} - set(self.rows)
        return self.rows + sorted(never_expected, key=lambda name: (name == NO_LABEL, name))


def confusions(suite: SuiteResult) -> list[Confusion]:
    found: dict[str, Counter[tuple[str, str]]] = {}
    spellings: dict[str, str] = {}

    def spelt(label: str) -> str:
        return spellings.setdefault(label.strip().casefold(), label.strip())

    for case in suite.cases:
        scheduled = (sample for sample in case.samples if not sample.follow_up)
        for verdict in (verdict for sample in scheduled for verdict in sample.checks):
            if verdict.label is not None and case.expected is not None:
                pair = spelt(as_text(case.expected)), spelt(verdict.label) or NO_LABEL
                found.setdefault(verdict.name, Counter())[pair] += 1
    return [Confusion(check, counts) for check, counts in found.items()]
