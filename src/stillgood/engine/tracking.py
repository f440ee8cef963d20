"""One case's way through a run."""

from collections.abc import Iterable

from msgspec import Struct

from stillgood.core.run import Averages, Reference, Sample, averages_of, mean
from stillgood.core.verdict import Tally
from stillgood.engine.prepare import PreparedCase
from stillgood.engine.sampling import as_draw
from stillgood.gate.evidence import CaseEvidence, Draw, DrawKind
from stillgood.gate.tallies import tally
from stillgood.store.baseline import Entry


class Tracked(Struct, gc=False):
    prepared: PreparedCase
    evidence: CaseEvidence
    samples: list[Sample] = []
    next_index: int = 0
    known: bool = False
    """The reference has this very case."""
    entry: Entry | None = None
    """What the baseline has of it."""
    earlier: PreparedCase | None = None
    """How to ask a git ref's target about it."""
    reference_samples: tuple[Sample, ...] = ()

    def take_indices(self, kind: DrawKind, count: int) -> list[int]:
        """Indices for more draws. Only a replay uses the baseline's."""
        if kind == "reference":
            return list(range(len(self.reference_samples), len(self.reference_samples) + count))
        taken: list[int] = []
        if kind == "scheduled" and self.evidence.replayed and self.entry:
            taken += self.entry.indices[len(self.evidence.scheduled) :][:count]
        start, self.next_index = self.next_index, self.next_index + count - len(taken)
        return [*taken, *range(start, self.next_index)]

    def add(self, kind: DrawKind, sample: Sample) -> None:
        getattr(self.evidence, kind).append(as_draw(sample))
        if kind == "reference":
            self.reference_samples += (sample,)
        else:
            sample.follow_up = kind == "follow_up"
            self.samples.append(sample)

    @property
    def means_before(self) -> Averages:
        if self.entry:
            return Averages(self.entry.tokens, self.entry.usd, self.entry.seconds)
        return averages_of(self.samples if self.evidence.replayed else self.reference_samples)


def tally_of(key: str, draws: list[Draw]) -> Tally:
    """As the gate counts it; but a check that never applied has no trials, and so no standing."""
    return tally(draws, key) if any(key in draw.passed or key in draw.failed for draw in draws) else Tally()


def growth(cases: Iterable[tuple[Averages, list[Sample]]]) -> tuple[Averages, Averages]:
    """Before and now, each measure over the cases that have it on both sides."""
    pairs = [(before, averages_of(samples)) for before, samples in cases]
    before, now = Averages(), Averages()
    for measure in Averages.__struct_fields__:
        both = [(getattr(old, measure), getattr(new, measure)) for old, new in pairs]
        both = [pair for pair in both if None not in pair]
        # A cold start or one stalled call says nothing of the prompt.
        average = _median if measure == "seconds" else mean
        setattr(before, measure, average([old for old, _ in both]))
        setattr(now, measure, average([new for _, new in both]))
    return before, now


def _median(values: list[float]) -> float | None:
    return sorted(values)[(len(values) - 1) // 2] if values else None


def token_growth(reference: Reference) -> float | None:
    before, now = reference.before.tokens, reference.now.tokens
    return now / before - 1 if before and now is not None else None
