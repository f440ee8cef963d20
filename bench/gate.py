"""Measure the gate by simulation: `python bench/gate.py DATA [TABLE...]`.

DATA holds `repeats-llm-stability` and `repeats-cruxeval`. Every trial makes a new suite and a new baseline,
and runs the gate's own `next_draws` and `decide` with default settings.
"""

import argparse
import csv
import sys
import time
from functools import cache
from math import comb, exp, log
from pathlib import Path
from random import Random
from statistics import fmean

from msgspec.structs import replace
from scipy import optimize, stats

from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally
from stillgood.gate import BASELINE_SAMPLES, decide, next_draws
from stillgood.gate.decline import LOOKS
from stillgood.gate.stats import fisher

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.simulation import calls, drive, model, sample, suite_for

SETS = {
    "Stability": ("repeats-llm-stability/counts.csv", "gpt-4o_temp0_json-schema"),
    "CRUX output": ("repeats-cruxeval/output_prediction.csv", "gpt-4-0613_temp0.2"),
    "CRUX input": ("repeats-cruxeval/input_prediction.csv", "gpt-4-0613+cot_temp0.8"),
}
SOLID = 0.95


def fit(path, variant):
    """The beta distribution of pass rates under which the recorded counts are likeliest."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["variant"] == variant]
    passes, samples = ([int(row[column]) for row in rows] for column in ("n_pass", "n_samples"))

    def misfit(logs):
        return -stats.betabinom.logpmf(passes, samples, *map(exp, logs)).sum()

    return tuple(map(exp, optimize.minimize(misfit, [0, 0], method="Nelder-Mead").x))


def fitted(shape, size=100, checks=1):
    """Makes suites' pass rates. Of several checks, one has the fitted rate and the rest seldom fail."""

    def make(rng):
        rates = [rng.betavariate(*shape) for _ in range(size)]
        if checks == 1:
            return rates
        return [(rate, *[rng.betavariate(5, 0.05) for _ in range(checks - 1)]) for rate in rates]

    return make


def first(rate):
    return rate[0] if isinstance(rate, tuple) else rate


def with_first(rate, new):
    return (new, *rate[1:]) if isinstance(rate, tuple) else new


def change(broken=0, to=0.0, fixed=0, keep=1.0):
    """Makes the rates after a change, and lists the solid cases that it broke. They are in random order."""

    def apply(before):
        now = [with_first(rate, first(rate) * keep) for rate in before]
        hit = [index for index, rate in enumerate(before) if first(rate) >= SOLID][:broken]
        for index in sorted(range(len(before)), key=lambda index: first(before[index]))[:fixed]:
            now[index] = with_first(now[index], 1.0)
        for index in hit:
            now[index] = with_first(now[index], to)
        return (now, hit) if len(hit) == broken else None

    return apply


NONE, ONE_BROKEN = change(), change(broken=1)
CHANGES = {
    "None": NONE,
    "One solid case always fails (caught and named)": ONE_BROKEN,
    "Three solid cases fall to 10%, the three worst are fixed": change(broken=3, to=0.1, fixed=3),
    "Every case loses 15%": change(keep=0.85),
    "Every case loses 10%": change(keep=0.9),
    "Five solid cases fall to 50%": change(broken=5, to=0.5),
}


def trial(make, apply, rng, reference="baseline", repeats=None):
    """Whether the run failed, its calls a case, and its round trips."""
    while not (changed := apply(before := make(rng))):
        pass
    now, hit = changed
    suite, trips = suite_for(before, rng, reference, Gate(samples=repeats)), 1
    if repeats:
        for case, rate in zip(suite.cases, now, strict=True):
            case.scheduled = sample(rate, rng, repeats)
    else:
        trips = drive(suite, model(before, now, rng))
    decision = decide(suite)
    # That no case passed is a rule of its own, outside of the budget.
    failed = decision.verdict == "fail" and decision.reasons != ["No case passed."]
    if apply is ONE_BROKEN:
        failed &= decision.cases[hit[0]].status == "regressed"
    return failed, calls(suite) / len(before), trips


class Bench:
    def __init__(self, data, trials, seed):
        self.shapes = {name: fit(data / file, variant) for name, (file, variant) in SETS.items()}
        self.trials, self.seed = trials, seed

    def measure(self, label, make, apply, **options):
        rng = Random(f"{self.seed} {label} {options}")
        results = [trial(make, apply, rng, **options) for _ in range(self.trials)]
        return [fmean(column) for column in zip(*results, strict=True)]

    def cell(self, label, make, apply, **options):
        failed, cost, _ = self.measure(label, make, apply, **options)
        return f"{failed:.{2 if apply is NONE else 1}%} ({cost:.2f})"

    def across(self, label, apply, size=100, checks=1, **options):
        row(
            label,
            *[
                self.cell(f"{label} {name}", fitted(shape, size, checks), apply, **options)
                for name, shape in self.shapes.items()
            ],
        )

    def baseline(self):
        """Against a baseline: runs that fail (calls a case)"""
        header("Change", *SETS)
        for label, apply in CHANGES.items():
            self.across(label, apply)
        trips = [self.measure(name, fitted(shape), NONE)[2] for name, shape in self.shapes.items()]
        row("Round trips, with no change", *[f"{each:.1f}" for each in trips])
        row("Fitted rates", *[f"Beta({a:.3f}, {b:.3f})" for a, b in self.shapes.values()])
        print(f"\nThe baseline costs {BASELINE_SAMPLES} calls a case, once.")

    def against(self):
        """Against a git ref from a cold cache: runs that fail (calls a case, the reference's included)"""
        header("Change", *SETS)
        for label, apply in CHANGES.items():
            self.across(label, apply, reference="drawn")

    def sizes(self):
        """Other suites: runs that fail (calls a case)"""
        header("Suite and change", *SETS)
        for size, checks in ((10, 1), (30, 1), (1000, 1), (100, 10)):
            suite = f"{size:,} cases" + (f", {checks} checks each" if checks > 1 else "")
            self.across(f"{suite}: none", NONE, size, checks)
            self.across(f"{suite}: one breaks", ONE_BROKEN, size, checks)

    def flakiest(self):
        """No change, with every case as flaky as this: runs that fail (calls a case)"""
        sizes = (1, 10, 100)
        header("Pass rate of each case", *[f"{size} in the suite" for size in sizes], "100, against a ref")
        for rate in (0.3, 0.5, 0.7, 0.9):
            suites = [(size, "baseline") for size in sizes] + [(100, "drawn")]
            cells = [
                self.cell(f"{rate} {size}", lambda _, rates=[rate] * size: rates, NONE, reference=reference)
                for size, reference in suites
            ]
            row(f"{rate:.0%}", *cells)

    def unlucky(self):
        """No change, with the 5% of baselines that most flatter their suite: runs that fail (calls a case)"""
        header("Baselines", *SETS)
        row("Unluckiest 5%", *[self._unlucky(name, shape) for name, shape in self.shapes.items()])

    def _unlucky(self, name, shape):
        rng = Random(f"{self.seed} unlucky {name}")
        suites = [
            (rates, suite_for(rates, rng)) for rates in (fitted(shape)(rng) for _ in range(self.trials))
        ]
        suites.sort(key=lambda entry: -flattery(*entry))
        failed, cost = [], []
        for rates, accepted in suites[: self.trials // 20]:
            for _ in range(60):
                cases = [replace(case, scheduled=[], follow_up=[]) for case in accepted.cases]
                suite = replace(accepted, cases=cases)
                drive(suite, model(rates, rates, rng))
                failed.append(decide(suite).verdict == "fail")
                cost.append(calls(suite) / len(cases))
        return f"{fmean(failed):.2%} ({fmean(cost):.2f})"

    def repeats(self):
        """The same two tests on fixed repeats, with no follow-ups: runs that fail, in each of the sets"""
        counts = (1, 3, 5, 8)
        header("Change", *[f"{count} a case" for count in counts])
        for label, apply in CHANGES.items():
            cells = []
            for count in counts:
                rates = [
                    self.measure(f"{label} {name}", fitted(shape), apply, repeats=count)[0]
                    for name, shape in self.shapes.items()
                ]
                cells.append(
                    " / ".join(f"{rate * 100:.{1 if apply is NONE else 0}f}" for rate in rates) + "%"
                )
            row(label, *cells)

    def speed(self):
        """CPU seconds for `next_draws` and `decide` on a finished run"""
        sizes = (10_000, 100_000)
        header("Reference and change", *[f"{size:,} cases" for size in sizes])
        for label, reference, checks, keep in (
            ("None", "none", 1, 1),
            ("Baseline", "baseline", 1, 1),
            ("Baseline, 10 checks a case", "baseline", 10, 1),
            ("Baseline, every case loses 1%", "baseline", 1, 0.99),
            ("Git ref", "drawn", 1, 1),
        ):
            row(label, *[f"{self._seconds(size, reference, checks, keep):.2f}" for size in sizes])

    def _seconds(self, size, reference, checks, keep):
        rng = Random(f"{self.seed} speed")
        before = fitted(self.shapes["CRUX input"], size, checks)(rng)
        suite = suite_for(before, rng, reference)
        drive(suite, model(before, change(keep=keep)(before)[0], rng))
        forget_results()
        start = time.process_time()
        next_draws(suite)
        decide(suite)
        return time.process_time() - start


def forget_results():
    for name, module in list(sys.modules.items()):
        if name.startswith("stillgood.gate."):
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()


def flattery(rates, suite):
    """How much worse than its baseline an unchanged suite is expected to look, beyond what is usual."""
    total = 0.0
    for rate, case in zip(rates, suite.cases, strict=True):
        surprises = expected_surprises(round(rate, 3))
        usual = sum(
            chance * surprises[passes] for passes, chance in binomial(BASELINE_SAMPLES, round(rate, 3))
        )
        total += surprises[case.baseline_overall.passes] - usual
    return total


@cache
def binomial(samples, rate):
    return [(k, comb(samples, k) * rate**k * (1 - rate) ** (samples - k)) for k in range(samples + 1)]


@cache
def expected_surprises(rate):
    """For each count of passes in the baseline, the mean of -log p in the longest run."""
    rounds = LOOKS["baseline"][-1].rounds
    return [
        sum(
            -chance * log(fisher(Tally(before, BASELINE_SAMPLES), Tally(now, rounds)))
            for now, chance in binomial(rounds, rate)
        )
        for before in range(BASELINE_SAMPLES + 1)
    ]


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    row(*cells)
    print("|" + "---|" * len(cells))


def main():
    tables = ["baseline", "against", "sizes", "flakiest", "unlucky", "repeats", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=tables, help=f"any of {', '.join(tables)}")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", default="reported")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(tables):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    bench = Bench(options.data, options.trials, options.seed)
    for name in options.tables:
        table = getattr(bench, name)
        print(f"\n{table.__doc__}\n")
        table()


if __name__ == "__main__":
    main()
