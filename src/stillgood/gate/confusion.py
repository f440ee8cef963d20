"""The confusion matrix of a classifying check, and the scores that follow from it."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from stillgood.core.run import CaseResult, Classifier, LabelScore
from stillgood.text.strings import as_text, percent

NO_LABEL = "(unclear)"


class Confusion(Struct):
    """The confusion matrix of one check."""

    check: str
    counts: Counter[tuple[str, str]]
    """Scheduled samples, by the label expected and the label given."""
    keys: set[str] = set()
    """The check's keys, of which it has several if its options vary by case."""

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

    @property
    def scores(self) -> Classifier:
        """Of each label that was expected or given."""
        expected, given = Counter[str](), Counter[str]()
        for (row, column), count in self.counts.items():
            expected[row] += count
            given[column] += count
        labels = [
            LabelScore(
                label,
                precision=right / given[label] if given[label] else None,
                recall=right / expected[label] if expected[label] else None,
                f1=2 * right / (given[label] + expected[label]),
                samples=expected[label],
            )
            for label in self.columns
            if label != NO_LABEL
            for right in [self.counts[label, label]]
        ]
        return Classifier(self.check, sum(each.f1 for each in labels) / len(labels), labels)


def confusions(cases: Sequence[CaseResult]) -> list[Confusion]:
    verdicts = [
        (case.expected, verdict)
        for case in cases
        if case.expected is not None
        for sample in case.samples
        if not sample.follow_up
        for verdict in sample.checks
        if verdict.label is not None or verdict.outcome == "fail"
    ]
    keys = {verdict.key for _, verdict in verdicts if verdict.label is not None}
    found: dict[str, Confusion] = {}
    spellings: dict[str, str] = {}

    def spelt(label: str) -> str:
        return spellings.setdefault(label.strip().casefold(), label.strip())

    # An answer that lacks the part at `at` has no label, and counts against the one expected.
    for expected, verdict in verdicts:
        if verdict.key in keys:
            confusion = found.setdefault(verdict.name, Confusion(verdict.name, Counter()))
            confusion.counts[spelt(as_text(expected)), spelt(verdict.label or "") or NO_LABEL] += 1
            confusion.keys.add(verdict.key)
    return list(found.values())
