"""What a suite's history says of its cases."""

from collections.abc import Iterable

from msgspec import Struct

from stillgood.core.run import Point
from stillgood.store.history import Record, Trouble


class FailingStreak(Struct):
    """A case that has failed every sample of every run since some time."""

    since: Point
    runs: int
    last_good: Point | None


class Trends(Struct):
    """A suite's runs, and the cases that stand out in them."""

    points: list[Point]
    flakiest: list[tuple[str, int, int]]
    """Each case's id, the runs in which it changed its result for no reason, and the runs that judged it."""
    failing: dict[str, FailingStreak]


class _CaseHistory(Struct):
    """What the runs so far say of one case."""

    judged: int = 0
    flaky: int = 0
    streak: FailingStreak | None = None
    last_run: Record | None = None

    def add(self, run: Record, trouble: Trouble | None) -> None:
        if trouble and not trouble.trials:
            return  # An error says nothing of the case.
        fails, last = trouble is not None and not trouble.passes, self.last_run
        flipped = last and fails != bool(self.streak) and last.details.setting == run.details.setting
        mixed = trouble and 0 < trouble.passes < trouble.trials and not trouble.replayed
        self.judged += 1
        self.flaky += bool(flipped or mixed)
        self.last_run = run
        if not fails:
            self.streak = None
        elif self.streak:
            self.streak.runs += 1
        else:
            self.streak = FailingStreak(run.point, 1, last.point if last else None)


def trends(records: Iterable[Record]) -> Trends:
    runs = list(records)
    troubled = {name for run in runs for name in run.details.troubles}
    if last_whole := next((run for run in reversed(runs) if not run.point.partial), None):
        troubled &= last_whole.ids | runs[-1].ids  # The others have been removed.
    cases = {name: _CaseHistory() for name in sorted(troubled)}
    for run in runs:
        for name in troubled & run.ids:
            cases[name].add(run, run.details.troubles.get(name))
    flakiest = [(name, case.flaky, case.judged) for name, case in cases.items() if case.flaky]
    flakiest.sort(key=lambda found: (-found[1], found[2]))
    failing = {name: case.streak for name, case in cases.items() if case.streak}
    return Trends([run.point for run in runs], flakiest, failing)


def story_of(name: str, records: Iterable[Record]) -> list[tuple[Point, Trouble | None]]:
    """The runs that had this case. None stands for a plain pass."""
    return [(run.point, run.details.troubles.get(name)) for run in records if name in run.ids]
