"""Measure the gate by simulation: `python bench/gate.py DATA [TABLE...]`.

DATA holds `repeats-llm-stability` and `repeats-cruxeval`. Every trial makes a new suite and a new baseline,
and runs the gate's own `next_draws` and `decide` with default settings.
"""

import argparse
import csv
import sys
import time
from collections import defaultdict
from functools import cache
from math import comb, exp, log
from pathlib import Path
from random import Random
from statistics import fmean

from msgspec.structs import replace
from scipy import optimize, stats

from stillgood.core.settings import Gate
from stillgood.core.verdict import Tally
from stillgood.gate import Want, decide, history_draws, next_draws
from stillgood.gate.stats import fisher

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.simulation import FAIL, IDLE, PASS, calls, drive, drive_alone, model, sample, suite_for, tallies

SETS = {
    "Stability": ("repeats-llm-stability/counts.csv", "gpt-4o_temp0_json-schema"),
    "CRUX output": ("repeats-cruxeval/output_prediction.csv", "gpt-4-0613_temp0.2"),
    "CRUX input": ("repeats-cruxeval/input_prediction.csv", "gpt-4-0613+cot_temp0.8"),
}
SOLID = 0.95
NIGHTS = 30
TABLES = (
    "small",
    "history",
    "against",
    "baseline",
    "repeats",
    "unlucky",
    "drift",
    "harmless",
    "flakiest",
    "steady",
    "sizes",
    "speed",
)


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


def ninety_percent_case(before):
    before[0] = 0.9
    return [0.0, *before[1:]], [0]


def most_break(before):
    return [0.0 if index % 4 else rate for index, rate in enumerate(before)], []


def gain_with_breaks(before):
    """Three solid cases break, and two in three of the weak ones are fixed."""
    if changed := change(broken=3)(before):
        now, hit = changed
        return [1.0 if rate < 0.7 and index % 3 else now[index] for index, rate in enumerate(before)], hit
    return None


NONE, ONE_BROKEN = change(), change(broken=1)
CHANGES = {
    "None": NONE,
    "One solid case always fails (caught and named)": ONE_BROKEN,
    "A 90% case always fails (caught and named)": ninety_percent_case,
    "Three solid cases fall to 10%, the three worst are fixed": change(broken=3, to=0.1, fixed=3),
    "Every case loses 15%": change(keep=0.85),
    "Every case loses 10%": change(keep=0.9),
    "Every case loses 5%": change(keep=0.95),
    "Five solid cases fall to 50%": change(broken=5, to=0.5),
}
TWO_HALVED, ALL_LOSE_20 = change(broken=2, to=0.5), change(keep=0.8)


def trial(make, apply, rng, driver=drive, labels=False, **options):
    """Whether the run failed, and its calls."""
    while not (changed := apply(before := make(rng))):
        pass
    now, hit = changed
    suite = suite_for(before, rng, labels=labels, **options)
    driver(suite, model(before, now, rng), labels)
    decision = decide(suite)
    failed = raised_alarm(decision)
    if apply in (ONE_BROKEN, ninety_percent_case):
        failed &= decision.cases[hit[0]].status == "regressed"
    if apply is gain_with_breaks:
        named = [index for index, case in enumerate(decision.cases) if case.status == "regressed"]
        failed = named == hit and len(decision.reasons) == 1
    return failed, calls(suite)


def drive_fixed(suite, source, _):
    """The same number of samples for every case, and no follow-ups."""
    for index, case in enumerate(suite.cases):
        case.scheduled = source(Want(index, "scheduled", suite.gate.samples))


def raised_alarm(decision):
    """That no case passed is a rule of its own, outside of the budget."""
    return decision.verdict == "fail" and decision.reasons != ["No case passed."]


def shared_trial(make, _, rng):
    """No change, and each five cases send one request."""
    rates = make(rng)[::5]
    suite = suite_for(rates, rng)
    suite.cases = [
        replace(case, group=str(number), scheduled=[], follow_up=[])
        for number, case in enumerate(suite.cases)
        for _ in range(5)
    ]
    answers = Answers(rates, rng)
    drive(suite, lambda want: answers.next(suite, want, request=want.case // 5))
    return raised_alarm(decide(suite)), calls(suite) / 5


def idle_trial(make, _, rng):
    """No change, and the fitted rate is how often a check applies."""
    rates = make(rng)
    suite = suite_for(rates, rng)
    for case in suite.cases:
        overall = case.baseline_overall
        case.baseline_idle = {"0": overall.failures}
        case.baseline, case.baseline_overall = tallies([PASS] * overall.trials)
    source = model(rates, rates, rng)
    drive(suite, lambda want: [IDLE if draw is FAIL else draw for draw in source(want)])
    return raised_alarm(decide(suite)), calls(suite)


class Answers:
    """A model whose nth answer to a request is the same whoever asks."""

    def __init__(self, rates, rng):
        self.rates, self.rng, self.given = rates, rng, defaultdict(list)

    def next(self, suite, want, request):
        start = len(getattr(suite.cases[want.case], want.kind))
        given = self.given[request, want.kind]
        given += sample(self.rates[request], self.rng, start + want.count - len(given))
        return given[start : start + want.count]


def drift_trial(make, rng):
    """The night on which a gate with history, and one without, first catches a loss that grows to 5%."""
    rates = make(rng)
    accepted, history, caught = suite_for(rates, rng), [[] for _ in rates], {}
    for night in range(1, NIGHTS + 1):
        answers = Answers([rate * (1 - 0.05 * night / NIGHTS) for rate in rates], rng)
        for way in sorted({"pooled", "alone"} - caught.keys()):
            suite = afresh(accepted)
            if way == "pooled" and night > 1:
                for case, draws in zip(suite.cases, history, strict=True):
                    case.history, case.history_overall = tallies(draws)
            drive(suite, lambda want, suite=suite, answers=answers: answers.next(suite, want, want.case))
            if raised_alarm(decide(suite)):
                caught[way] = night
            elif way == "pooled":
                for case, draws in zip(suite.cases, history, strict=True):
                    draws += history_draws(suite, case)
    return caught


def afresh(suite):
    return replace(suite, cases=[replace(case, scheduled=[], follow_up=[]) for case in suite.cases])


class Bench:
    def __init__(self, data, trials, seed):
        self.shapes = {name: fit(data / file, variant) for name, (file, variant) in SETS.items()}
        self.trials, self.seed = trials, seed

    def cell(self, label, make, apply, run=trial, trials=None, **options):
        rng = Random(f"{self.seed} {label}")
        trials = trials or self.trials * (2 if apply is NONE else 1)
        failed, cost = map(
            fmean, zip(*[run(make, apply, rng, **options) for _ in range(trials)], strict=True)
        )
        return f"{failed:.1%} ({cost:,.0f})"

    def across(self, label, apply, size=100, checks=1, **options):
        seed = f"{label} {options.get('reference')} {options.get('history')}"
        row(
            label,
            *[
                self.cell(f"{seed} {name}", fitted(shape, size, checks), apply, **options)
                for name, shape in self.shapes.items()
            ],
        )

    def changes(self, **options):
        header("Change", *SETS)
        for label, apply in CHANGES.items():
            self.across(label, apply, **options)

    def baseline(self):
        """100 cases against a baseline: runs that fail (calls)"""
        self.changes()
        self.across("A gain, but three solid cases break (only they are named)", gain_with_breaks)
        row("Fitted rates", *[f"Beta({a:.3f}, {b:.3f})" for a, b in self.shapes.values()])

    def history(self):
        """100 cases against a baseline and 20 earlier runs: runs that fail (calls)"""
        self.changes(history=20)

    def against(self):
        """100 cases against a git ref with no baseline: runs that fail (calls, the reference's included)"""
        self.changes(reference="drawn")

    def repeats(self):
        """Fixed repeats of 100 cases against a baseline: runs that name one broken case (calls)"""
        header("Samples a case", *SETS)
        for count in (3, 5, 7, 8):
            self.across(str(count), ONE_BROKEN, driver=drive_fixed, gate=Gate(samples=count))

    def small(self):
        """Small suites: runs that fail (calls)"""
        header("Suite and change", *SETS)
        self.across("10 cases: one breaks", ONE_BROKEN, 10)
        ways = {"": {}, ", one-word answers": {"labels": True}, ", pytest": {"driver": drive_alone}}
        for way, options in ways.items():
            self.across(f"10 cases{way}: none", NONE, 10, **options)
            self.across(f"10 cases{way}: two solid ones fall to 50%", TWO_HALVED, 10, **options)
            self.across(f"10 cases{way}: all lose 20%", ALL_LOSE_20, 10, **options)
        self.across("26 cases: none", NONE, 26)
        self.across("26 cases: all lose 10%", CHANGES["Every case loses 10%"], 26)
        self.across("26 cases: three in four break", most_break, 26)
        self.across("26 cases, git ref: three in four break", most_break, 26, reference="drawn")

    def sizes(self):
        """Other suites: runs that fail (calls)"""
        header("Suite and change", *SETS)
        for size, checks in ((30, 1), (1000, 1), (100, 10)):
            suite = f"{size:,} cases" + (f", {checks} checks each" if checks > 1 else "")
            trials = self.trials // 2 if size * checks > 100 else None
            self.across(f"{suite}: none", NONE, size, checks, trials=trials)
            self.across(f"{suite}: one breaks", ONE_BROKEN, size, checks, trials=trials)

    def harmless(self):
        """No change, with other kinds of evidence: runs that fail (calls)"""
        header("Suite", *SETS)
        self.across("100 cases that share 20 requests", NONE, run=shared_trial)
        self.across("100 cases whose check applies only at times", NONE, run=idle_trial)
        self.across("100 cases, half with a baseline and half drawn", NONE, reference="mixed")
        self.across("100 cases, `samples: 5`, 20 earlier runs", NONE, gate=Gate(samples=5), history=20)
        self.across("10 cases, 20 earlier runs", NONE, 10, history=20)
        self.across("10 cases, git ref", NONE, 10, reference="drawn")

    def flakiest(self):
        """No change, with every case as flaky as this: runs that fail (calls)"""
        suites = {
            "1 case": (1, {}),
            "10 cases": (10, {}),
            "100 cases": (100, {}),
            "100, with history": (100, {"history": 20}),
            "100, git ref": (100, {"reference": "drawn"}),
        }
        header("Pass rate", *suites)
        for rate in (0.3, 0.5, 0.7, 0.9):
            cells = [
                self.cell(f"{rate} {name}", lambda _, rates=[rate] * size: rates, NONE, **options)
                for name, (size, options) in suites.items()
            ]
            row(f"{rate:.0%}", *cells)

    def steady(self):
        """One-word answers, whose baseline may stop early: runs that fail (calls)"""
        sizes = (7, 10, 20)
        header("Pass rate and change", *[f"{size} cases" for size in sizes])
        changes = [(rate, "none", NONE) for rate in (0.8, 0.9, 0.95, 0.98)]
        changes += [(1.0, "two fall to 50%", TWO_HALVED), (1.0, "all lose 20%", ALL_LOSE_20)]
        for rate, name, apply in changes:
            cells = [
                self.cell(f"{rate} {name} {size}", lambda _, rates=[rate] * size: rates, apply, labels=True)
                for size in sizes
            ]
            row(f"{rate:.0%}: {name}", *cells)

    def drift(self):
        """Every case slowly loses 5% over 30 nights: projects that catch it (mean night)"""
        header("Gate", *SETS)
        sets = []
        for name, shape in self.shapes.items():
            rng = Random(f"{self.seed} drift {name}")
            sets.append([drift_trial(fitted(shape), rng) for _ in range(self.trials // 5)])
        for label, way in (("With history", "pooled"), ("With the baseline alone", "alone")):
            nights = [[caught[way] for caught in projects if way in caught] for projects in sets]
            row(label, *[f"{len(each) / len(sets[0]):.0%} ({fmean(each or [0]):.0f})" for each in nights])

    def unlucky(self):
        """No change, with the 5% of baselines that most flatter their suite: runs that fail (calls)"""
        header("Suite", *SETS)
        for label, size, history in (
            ("100 cases", 100, 0),
            ("100 cases, 20 earlier runs", 100, 20),
            ("10 cases", 10, 0),
        ):
            row(label, *[self._unlucky(name, shape, size, history) for name, shape in self.shapes.items()])

    def _unlucky(self, name, shape, size, history):
        rng = Random(f"{self.seed} unlucky {name} {size}")
        made = (fitted(shape, size)(rng) for _ in range(4 * self.trials))
        suites = sorted(((rates, suite_for(rates, rng)) for rates in made), key=lambda each: -flattery(*each))
        failed, cost = [], []
        for rates, accepted in suites[: len(suites) // 20]:
            for _ in range(20):
                suite = afresh(accepted)
                for case, rate in zip(suite.cases, rates, strict=True) if history else ():
                    case.history, case.history_overall = tallies(sample(rate, rng, history))
                drive(suite, model(rates, rates, rng))
                failed.append(raised_alarm(decide(suite)))
                cost.append(calls(suite))
        return f"{fmean(failed):.1%} ({fmean(cost):.0f})"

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
        total += excess_surprises(round(rate, 3), case.baseline_overall.trials)[case.baseline_overall.passes]
    return total


@cache
def binomial(samples, rate):
    return [(k, comb(samples, k) * rate**k * (1 - rate) ** (samples - k)) for k in range(samples + 1)]


@cache
def excess_surprises(rate, samples):
    """For each count of passes in the baseline, the mean of -log p in a long run, less its usual value."""
    rounds = samples * 3 // 5
    surprises = [
        sum(
            -chance * log(fisher(Tally(before, samples), Tally(now, rounds)))
            for now, chance in binomial(rounds, rate)
        )
        for before in range(samples + 1)
    ]
    usual = sum(chance * surprises[passes] for passes, chance in binomial(samples, rate))
    return [each - usual for each in surprises]


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    row(*cells)
    print("|" + "---|" * len(cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=TABLES, help=f"any of {', '.join(TABLES)}")
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", default="reported")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    bench = Bench(options.data, options.trials, options.seed)
    for name in options.tables:
        table = getattr(bench, name)
        print(f"\n{table.__doc__}\n")
        table()


if __name__ == "__main__":
    main()
