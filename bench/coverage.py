"""Measure `coverage` by simulation: `python bench/coverage.py DATA [--trials N]`.

DATA holds `repeats-llm-stability` and `repeats-cruxeval`. Each trial makes 50 cases with fitted pass rates
and 20 instructions, half of which matter, and runs coverage's own search with the cases in no helpful order.
"""

import argparse
import asyncio
from pathlib import Path
from random import Random
from statistics import fmean

from gate import SETS, SOLID, fit, fitted, header, row

from stillgood.core.run import Sample
from stillgood.core.settings import Gate
from stillgood.core.verdict import Verdict
from stillgood.tools.coverage.removal import notices

CASES, INSTRUCTIONS = 50, 20
EFFECTS = {
    "1 solid case fails": ((1,), 0.0),
    "1 to 10 solid cases fall to 10%": ((1, 2, 3, 5, 10), 0.1),
}
"""Without an instruction that matters: how many cases may break, and their rate then."""


async def trial(rates, sizes, broken_rate, rng):
    """For each instruction: whether it matters, whether it was marked rightly, and its calls a case."""
    whole, results = {}, []
    solid = [case for case, rate in enumerate(rates) if rate >= SOLID]
    for number in range(INSTRUCTIONS):
        broken = rng.sample(solid, min(len(solid), rng.choice(sizes))) if number % 2 else []
        without = {}

        async def ask(jobs, broken=broken, without=without):
            draws = []
            for case, kind, index in jobs:
                intact = kind == "reference"
                drawn = whole if intact else without
                if (case, index) not in drawn:
                    rate = broken_rate if case in broken and not intact else rates[case]
                    outcome = "pass" if rng.random() < rate else "fail"
                    drawn[case, index] = Sample("", [Verdict("check", outcome, key="check")], index)
                draws.append(drawn[case, index])
            return draws

        found = await notices(ask, [frozenset({"check"})] * CASES, range(CASES), Gate())
        results.append(
            (bool(broken), found.state == ("protected" if broken else "unprotected"), len(without))
        )
    # The samples of the whole prompt serve every instruction.
    return [
        (matters, right, (calls + len(whole) / INSTRUCTIONS) / CASES) for matters, right, calls in results
    ]


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=50)
    args = parser.parse_args()
    header(
        "Flakiness",
        "Without one that matters",
        "Right",
        "Protected: right",
        "calls",
        "Unprotected: right",
        "calls",
    )
    for name, (file, variant) in SETS.items():
        make, rng = fitted(fit(args.data / file, variant), CASES), Random(name)
        for title, effect in EFFECTS.items():
            results = [each for _ in range(args.trials) for each in await trial(make(rng), *effect, rng)]
            cells = [f"{fmean(right for _, right, _ in results):.1%}"]
            for kind in (True, False):
                right, calls = zip(*[rest for matters, *rest in results if matters == kind], strict=True)
                cells += [f"{fmean(right):.1%}", f"{fmean(calls):.2f}"]
            row(name, title, *cells)


if __name__ == "__main__":
    asyncio.run(main())
