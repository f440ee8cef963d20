"""The sentences and groupings that every report shares."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from stillgood.core.chat import ToolCall
from stillgood.core.findings import Blame, Coverage, VariantResult
from stillgood.core.run import (
    CaseResult,
    Classifier,
    Point,
    Reference,
    Run,
    RunVerdict,
    Sample,
    Spending,
    Status,
    SuiteResult,
)
from stillgood.core.verdict import Verdict
from stillgood.reports.changes import change_text
from stillgood.reports.version_diff import version_diff
from stillgood.text.strings import as_text, counted, dollars, percent

HEADLINES: dict[RunVerdict, str] = {"pass": "Still good", "fail": "Failed", "undecided": "Undecided"}
_STATUS_WORDS: dict[Status, tuple[str, str]] = {
    "pass": ("passed", "passed"),
    "fail": ("failed", "failed"),
    "regressed": ("regressed", "regressed"),
    "suspect": ("suspect", "suspects"),
    "fixed": ("fixed", "fixed"),
    "flaky": ("flaky", "flaky"),
    "known_failing": ("known failing", "known failing"),
    "error": ("error", "errors"),
}
_NOT_RUN = Verdict("no answer", "error", "the run ended before this case")

_TELLING_SECONDS = 0.5

Severity = Literal["failure", "error", "skipped"] | None
"""What a case means for its suite's verdict, in JUnit's words. The gate tolerates a `skipped` one."""


class Problem(Struct):
    """A case, with the sample and verdict that show what went wrong."""

    case: CaseResult
    sample: Sample | None
    verdict: Verdict

    @property
    def verdicts(self) -> list[Verdict]:
        """All that the checks held against the sample, the main thing first."""
        found = self.sample.problems if self.sample else [self.verdict]
        others = [verdict for verdict in found if verdict != self.verdict]
        return others if self.verdict.outcome == "pass" else [self.verdict, *others]


def severity(case: CaseResult, verdict: RunVerdict) -> Severity:
    if case.status in ("pass", "fixed"):
        return None
    if case.status == "error" and verdict != "pass":
        return "error"
    return "failure" if case.status in ("fail", "regressed") and verdict == "fail" else "skipped"


def with_status(suite: SuiteResult, *statuses: Status) -> list[CaseResult]:
    return [case for case in suite.cases if case.status in statuses]


def first_names(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


def status_counts(cases: Iterable[CaseResult]) -> str:
    """`1 passed, 3 errors of 4`."""
    counts = Counter(case.status for case in cases)
    parts = [
        counted(counts[status], *words)
        for status, words in _STATUS_WORDS.items()
        if counts[status] or status == "pass"
    ]
    return f"{', '.join(parts)} of {counts.total():,}"


def spending_facts(calls: Spending, judge: Spending, seconds: float) -> list[str]:
    facts = [f"{counted(calls.made, 'call')} made, {calls.cached:,} cached"]
    if tokens := calls.input_tokens + calls.output_tokens:
        facts.append(counted(tokens, "token"))
    if calls.made or calls.cached:
        facts.append("cost unknown" if calls.usd is None else dollars(calls.usd))
    if judge.made or judge.cached:
        cost = "" if judge.usd is None else f", {dollars(judge.usd)}"
        facts.append(f"of which the judge: {judge.made:,} made, {judge.cached:,} cached{cost}")
    return [*facts, duration(seconds)]


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds // 60:.0f} min {seconds % 60:.0f} s"


def rate_text(rate: float | None) -> str:
    return "none judged" if rate is None else percent(rate)


def point_rate_text(point: Point) -> str:
    """A range, where some of the run's cases were not judged."""
    if point.rates:
        return " to ".join(dict.fromkeys(map(percent, point.rates)))
    return rate_text(point.pass_rate) + " of those judged" * (point.pass_rate is not None)


def unjudged_text(unjudged: int, cases: int) -> str:
    return f"{unjudged:,} of {counted(cases, 'case')} not judged in full" if unjudged else ""


def commit_text(commit: str, is_edited: bool) -> str:
    return commit[:7] + "+edits" * is_edited


LABEL_COLUMNS = ("label", "precision", "recall", "F1", "samples")


def label_rows(scores: Classifier) -> list[list[str]]:
    """A row of `LABEL_COLUMNS` for each label, the weakest first."""
    return [
        [
            each.label,
            *("-" if rate is None else percent(rate) for rate in (each.precision, each.recall, each.f1)),
            f"{each.samples:,}",
        ]
        for each in sorted(scores.labels, key=lambda each: each.f1)
    ]


def macro_f1(suite: SuiteResult, scores: Classifier) -> str:
    bar = "" if suite.gate.macro_f1 is None else f" (bar {percent(suite.gate.macro_f1)})"
    return f"macro F1 {percent(scores.macro_f1)}{bar}"


def rate_facts(suite: SuiteResult) -> list[str]:
    if suite.pass_rate is None:
        return []
    rate = f"pass rate {percent(suite.pass_rate)}"
    if suite.interval:
        rate += f" (95% interval {percent(suite.interval[0])} to {percent(suite.interval[1])})"
    facts = [rate]
    if suite.gate.pass_rate is not None:
        facts.append(f"bar {percent(suite.gate.pass_rate)}")
    if (k := max(suite.pass_k, default=1)) > 1:
        facts.append(f"pass^{k} {percent(suite.pass_k[k])}")
    for name, found in suite.retrieval.items():
        lead = f"{name}: " if len(suite.retrieval) > 1 else ""
        recall = f"recall@{found.k}" if found.k else "recall"
        facts.append(
            f"{lead}{recall} {percent(found.recall)}, mean reciprocal rank {found.reciprocal_rank:.2f}"
        )
    return facts


def growth_facts(reference: Reference) -> list[str]:
    """Tokens, cost and time a sample, against the reference."""
    facts = []
    shapes = (("tokens", "tokens", "{:,.0f}".format), ("usd", "cost", dollars), ("seconds", "time", duration))
    for measure, name, show in shapes:
        before, now = getattr(reference.before, measure), getattr(reference.now, measure)
        # Between two machines, or a cold and a warm one, times differ by many times and mean nothing.
        if before and now is not None and (measure != "seconds" or abs(now - before) >= _TELLING_SECONDS):
            facts.append(f"{name} {show(before)} → {show(now)} ({round(100 * (now / before - 1)):+,}%)")
    return facts


def served_change(suite: SuiteResult) -> str | None:
    before = suite.reference.served if suite.reference else []
    if not (before and suite.served) or set(suite.served) <= set(before):
        return None
    return f"The service ran {', '.join(suite.served)}; the reference had {', '.join(before)}."


def replay_notes(run: Run) -> list[str]:
    replayed = sum(case.replayed for suite in run.suites for case in suite.cases)
    of_tests = not all(suite.file for suite in run.suites)
    flag = "--stillgood-fresh, or for recordings --stillgood-calls=record," if of_tests else "--fresh"
    note = f"{counted(replayed, 'case')} replayed from the cache, not retested; {flag} retests."
    return [note] if replayed else []


def input_parts(case: CaseResult, sample: Sample | None = None) -> dict[str, str]:
    """A case's variables, less any that is only the recorded answer again."""
    texts = {name: as_text(value) for name, value in case.vars.items()}
    for name in case.answer_variables:
        if sample and texts.get(name) == sample.output:
            del texts[name]
    # A case from a file has its whole text, and perhaps the same again key by key.
    whole = texts.get("input")
    if whole is not None and all(f'"{name}"' in whole or text == whole for name, text in texts.items()):
        return {"input": whole}
    return texts


def named_lines(parts: dict[str, str]) -> str:
    """`name: text` for each part. A part that is alone needs no name."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    return "\n".join(f"{name}: {text}" for name, text in parts.items())


def input_text(case: CaseResult, sample: Sample | None = None) -> str:
    return named_lines(input_parts(case, sample))


def call_text(call: ToolCall) -> str:
    return f"{call.name}({as_text(call.args)})"


def answer_text(sample: Sample) -> str:
    """The answer, then its tool calls."""
    return "\n".join(filter(None, [sample.output, *(f"→ {call_text(call)}" for call in sample.calls)]))


def change_counts(case: CaseResult) -> list[str]:
    """`label 10/10 → 0/5` for each check that changed; else how many of several samples passed."""
    counts = list(map(change_text, case.changes))
    return counts or ([f"{case.tally} passed"] if len(case.samples) > 1 else [])


def telling_problem(case: CaseResult) -> Problem:
    """`main_problem`, but with a good sample where the case passes."""
    if case.status in ("pass", "fixed"):
        return Problem(case, case.telling_sample, Verdict("", "pass"))
    return main_problem(case)


def case_list_changes(suite: SuiteResult, reference: Reference) -> list[str]:
    """The cases that are new or edited since the reference, and those that are gone."""
    told = reference.ref or reference.has_baseline  # Then `opening_lines` or a reason names what is gone.
    ids = {
        "new or edited": [case.id for case in suite.cases if case.new],
        "removed": [] if told else reference.removed,
    }
    return [f"{len(names):,} {kind}: {first_names(names, 10)}" for kind, names in ids.items() if names]


def suite_notes(suite: SuiteResult) -> list[str]:
    """What a report file says of a suite besides its verdict, its prompt and its cases."""
    notes: list[str | None] = []
    if suite.comparison:
        notes.append(suite.comparison.note)
    elif suite.verdict == "pass" and (tolerated := with_status(suite, "fail", "regressed", "error")):
        notes.append(f"The gate allows for the {counted(len(tolerated), 'case')} that did not pass.")
    if reference := suite.reference:
        if growth := growth_facts(reference):
            notes.append(f"Per sample: {', '.join(growth)}.")
        notes += [*case_list_changes(suite, reference), served_change(suite), reference.reach]
    return [*filter(None, notes), *suite.notes]


def is_comparison(run: Run) -> bool:
    """Whether `compare` made the run. It ranks its suites, and a verdict on all of them would mislead."""
    return any(suite.comparison for suite in run.suites)


def instruction_states(coverage: Coverage) -> Counter[str]:
    """How many instructions are in each state. The passages of one instruction count once."""
    tested = (passage for passage in coverage.passages if passage.state != "not_tested")
    states = {id(each) if each.instruction is None else each.instruction: each.state for each in tested}
    return Counter(states.values())


def run_notes(run: Run) -> list[str]:
    stopped = [f"Stopped early: {run.stopped}"] if run.stopped else []
    partial = ["Partial run: only some of the cases were selected."] if run.partial else []
    shard = run.shard
    part = [f"Shard {shard.number} of {shard.of}: `merge` gives the verdict of the whole."] if shard else []
    return [*stopped, *partial, *part, *run.notes]


def blame_evidence(blame: Blame) -> str:
    return f"with: {blame.with_them}, without: {blame.without_them} passed on {first_names(blame.cases, 5)}"


def comparison_text(comparison: VariantResult) -> str:
    """`worse: -20 points (95% interval -35 to -5)`."""
    return ": ".join(filter(None, [comparison.finding or "reference", difference_text(comparison)]))


def difference_text(comparison: VariantResult) -> str:
    if comparison.difference is None:
        return ""
    text = f"{round(100 * comparison.difference):+} points"
    if comparison.interval:
        # An end that only just clears zero must not be rounded to it.
        low, high = (f"{100 * end:+.{'1g' if 0 < abs(end) < 0.005 else '0f'}}" for end in comparison.interval)
        text += f" (95% interval {low} to {high})"
    return text


def main_problem(case: CaseResult) -> Problem:
    """What most explains a case that did not pass. A cut-off answer explains whatever else it fails."""
    changed = {change.check for change in case.changes}
    found = [Problem(case, sample, verdict) for sample in case.samples for verdict in sample.problems]
    stopped = {change.check for change in case.changes if change.stopped}
    for sample in case.samples if stopped else ():
        for each in (each for each in sample.checks if each.idle and each.name in stopped):
            why = f"it no longer applies: {each.reason or 'its `at` matches nothing'}"
            found.append(Problem(case, sample, Verdict(each.name, "fail", why)))
    return min(
        found,
        key=lambda problem: (
            problem.verdict.outcome != ("error" if case.status == "error" else "fail"),
            not problem.verdict.critical,
            problem.verdict.name not in changed,
            problem.verdict.key != "finished",
        ),
        default=Problem(case, None, _NOT_RUN),
    )


def quiet_suites(run: Run) -> list[SuiteResult]:
    """Those of several suites that get one line each."""
    return list(filter(_is_quiet, run.suites)) if len(run.suites) > 1 else []


def _is_quiet(suite: SuiteResult) -> bool:
    """Whether the suite was compared, and there is nothing to say of it but its counts."""
    if not (reference := suite.reference) or suite.verdict != "pass" or served_change(suite):
        return False
    as_before = all(
        case.status in ("pass", "flaky", "known_failing") and not case.new for case in suite.cases
    )
    return as_before and not (
        reference.reach or suite.notes or version_diff(reference.version, suite.version)
    )
