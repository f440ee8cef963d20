"""What a suite's history says of its cases."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from stillgood.core.run import Point
from stillgood.store.history import Record, Trouble


class Streak(Struct):
    """A case that has failed every sample of every run since some time."""

    since: Point
    runs: int
    last_good: Point | None


class Trends(Struct):
    points: list[Point]
    flakiest: list[tuple[str, int, int]]
    """Each case's id, the runs in which it changed its result for no reason, and the runs that judged it."""
    failing: dict[str, Streak]


def trends(records: Iterable[Record]) -> Trends:
    runs = list(records)
    troubled = {name for run in runs for name in run.details.troubles}
    wavered: Counter[str] = Counter()
    judged: Counter[str] = Counter()
    failing: dict[str, Streak] = {}
    before: dict[str, tuple[Record, bool]] = {}
    for run in runs:
        for name in troubled & run.ids:
            trouble = run.details.troubles.get(name)
            if trouble and not trouble.trials:
                continue  # An error says nothing of the case.
            fails = trouble is not None and not trouble.passes
            last_run, failed = before.get(name, (None, False))
            flipped = last_run and fails != failed and last_run.details.setting == run.details.setting
            judged[name] += 1
            if flipped or (trouble and 0 < trouble.passes < trouble.trials and not trouble.replayed):
                wavered[name] += 1
            if not fails:
                failing.pop(name, None)
            elif name in failing:
                failing[name].runs += 1
            else:
                failing[name] = Streak(run.point, 1, last_run.point if last_run else None)
            before[name] = run, fails
    current = next((run.ids for run in reversed(runs) if not run.point.partial), None)
    if current is not None:
        current |= runs[-1].ids
    flakiest = [
        (name, times, judged[name]) for name, times in wavered.items() if current is None or name in current
    ]
    return Trends(
        [run.point for run in runs],
        sorted(flakiest, key=lambda found: (-found[1], found[2], found[0])),
        {name: streak for name, streak in sorted(failing.items()) if current is None or name in current},
    )


def story_of(name: str, records: Iterable[Record]) -> list[tuple[Point, Trouble | None]]:
    """The runs that had this case. None stands for a plain pass."""
    return [(run.point, run.details.troubles.get(name)) for run in records if name in run.ids]
