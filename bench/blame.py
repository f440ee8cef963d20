"""Measure `blame` by simulation: `python bench/blame.py DATA [--trials N]`.

DATA holds `repeats-llm-stability` and `repeats-cruxeval`. It makes suites of 100 cases with fitted pass
rates, breaks them, and runs the gate. Where that confirms a regression, blame's own search takes over.
"""

import argparse
import asyncio
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import fmean

from gate import SETS, fit, fitted, header, row
from support.simulation import run

from stillgood.core.verdict import Tally
from stillgood.gate.stats import fisher
from stillgood.tools.blame.bisection import Bisection, NotTheEdits, allowance

BREAKS = {
    "1 of 8, to 0%": (8, 1, 0.0),
    "1 of 8, to 20%": (8, 1, 0.2),
    "1 of 8, to 50%": (8, 1, 0.5),
    "2 of 8 only together, to 0%": (8, 2, 0.0),
    "1 of 64, to 0%": (64, 1, 0.0),
    "0 of 8: the service changed": (8, 0, 0.0),
}
"""The edits, how many of them it takes, and the share of its passes that a broken case keeps."""
SUITES = {0.0: 250, 0.2: 250, 0.5: 10}
"""The regressions that the trials share. The gate seldom confirms a case that passes half the time."""


def regression(make, keep, rng):
    """The clearest case that the gate confirms: its true rates, and its counts, before and now."""
    while True:
        before = make(rng)
        now = list(before)
        for case in [case for case, rate in enumerate(before) if rate > 0.5][: rng.choice([1, 1, 2, 3])]:
            now[case] *= keep
        suite, decision = run(before, now, rng)
        found = []
        for place, (case, decided) in enumerate(zip(suite.cases, decision.cases, strict=True)):
            if decided.status == "regressed":
                draws = case.scheduled + case.follow_up
                tally = Tally(sum(not draw.failed for draw in draws), len(draws))
                found.append((before[place], now[place], case.baseline["0"], tally))
        if found:
            return min(found, key=lambda each: fisher(*each[2:]))


async def trial(symptom, edits, needed, rng):
    """Whether it named exactly the guilty edits, whether it named an innocent one, and its calls."""
    good, bad, before, now = symptom
    guilty = set(rng.sample(range(edits), needed))

    async def ask(made, count):
        rate = bad if guilty <= made else good
        return Tally(sum(rng.random() < rate for _ in range(count)), count)

    search = Bisection(ask, before, now, allowance(edits))
    try:
        cause = await search.cause(range(edits))
        named = cause.edits if cause else None
    except NotTheEdits:
        named = set()
    return named == guilty, bool(named and named - guilty), allowance(edits) - search.left


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=1000)
    args = parser.parse_args()
    header("Flakiness", "Guilty edits", "Right", "Names an innocent", "Mean calls", "Most calls")
    for name, (file, variant) in SETS.items():
        make, rng = fitted(fit(args.data / file, variant)), Random(name)
        symptoms = {keep: [regression(make, keep, rng) for _ in range(SUITES[keep])] for keep in SUITES}
        for title, (edits, needed, keep) in BREAKS.items():
            trials = [
                await trial(symptom, edits, needed, rng)
                for symptom in islice(cycle(symptoms[keep]), args.trials)
            ]
            right, innocent, calls = zip(*trials, strict=True)
            row(
                name,
                title,
                f"{fmean(right):.1%}",
                f"{fmean(innocent):.1%}",
                f"{fmean(calls):.0f}",
                str(max(calls)),
            )


if __name__ == "__main__":
    asyncio.run(main())
