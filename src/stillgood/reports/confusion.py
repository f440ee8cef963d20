"""Accuracy and the confusion matrix of a classifying check."""

from collections import Counter

from msgspec import Struct

from stillgood.core.run import SuiteResult
from stillgood.core.verdict import Tally
from stillgood.text.strings import as_text

NO_LABEL = "(unclear)"


class Confusion(Struct):
    check: str
    counts: Counter[tuple[str, str]]
    """Scheduled samples, by the label expected and the label given."""

    @property
    def accuracy(self) -> Tally:
        return Tally(
            sum(n for (expected, given), n in self.counts.items() if expected == given), self.counts.total()
        )

    @property
    def rows(self) -> list[str]:
        return sorted({expected for expected, _ in self.counts})

    @property
    def columns(self) -> list[str]:
        rows = self.rows
        return rows + sorted(
            {given for _, given in self.counts} - set(rows), key=lambda name: (name == NO_LABEL, name)
        )


def confusions(suite: SuiteResult) -> list[Confusion]:
    found: dict[str, Counter[tuple[str, str]]] = {}
    spellings: dict[str, str] = {}

    def spelt(label: str) -> str:
        return spellings.setdefault(label.strip().casefold(), label.strip())

    for case in suite.cases:
        for verdict in (
            verdict for sample in case.samples if not sample.follow_up for verdict in sample.checks
        ):
            if verdict.label is not None and case.expected is not None:
                pair = spelt(as_text(case.expected)), spelt(verdict.label) or NO_LABEL
                found.setdefault(verdict.name, Counter())[pair] += 1
    return [Confusion(check, counts) for check, counts in found.items()]
