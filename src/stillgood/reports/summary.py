"""The sentences and groupings that every report shares."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from stillgood.core.findings import Blame, Coverage, VariantResult
from stillgood.core.run import CaseResult, Reference, Run, RunVerdict, Sample, Spending, Status, SuiteResult
from stillgood.core.verdict import Verdict
from stillgood.text.strings import as_text, counted, dollars, percent

HEADLINES: dict[RunVerdict, str] = {"pass": "Still good", "fail": "Failed", "undecided": "Undecided"}
COMPARED: tuple[Status, ...] = ("regressed", "suspect", "fixed", "flaky", "known_failing")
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
NOT_RUN = Verdict("no answer", "error", "the run ended before this case")
NO_PROBLEM = Verdict("", "pass")


class Problem(Struct):
    """A case, with the sample and verdict that show what went wrong."""

    case: CaseResult
    sample: Sample | None
    verdict: Verdict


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
    return facts


def growth_facts(reference: Reference) -> list[str]:
    """Tokens, cost and time a sample, against the reference."""
    facts = []
    shapes = (("tokens", "tokens", "{:,.0f}".format), ("usd", "cost", dollars), ("seconds", "time", duration))
    for measure, name, show in shapes:
        before, now = getattr(reference.before, measure), getattr(reference.now, measure)
        if before and now is not None:
            facts.append(f"{name} {show(before)} → {show(now)} ({round(100 * (now / before - 1)):+,}%)")
    return facts


def served_change(suite: SuiteResult) -> str | None:
    before = suite.reference.served if suite.reference else []
    if not (before and suite.served) or set(suite.served) <= set(before):
        return None
    return f"The service ran {', '.join(suite.served)}; the reference had {', '.join(before)}."


def replay_note(suite: SuiteResult) -> str | None:
    replayed = sum(case.replayed for case in suite.cases)
    return (
        f"{counted(replayed, 'case')} replayed from the cache, not retested; --fresh retests."
        if replayed
        else None
    )


def input_parts(case: CaseResult, sample: Sample | None = None) -> dict[str, str]:
    """A case's variables, less any that is only the recorded answer again."""
    answer = sample.output if sample else None
    texts = {name: text for name, value in case.vars.items() if (text := as_text(value)) != answer}
    # A case from a file has its whole text, and perhaps the same again key by key.
    if "input" in texts and all(
        f'"{name}"' in texts["input"] or text == texts["input"] for name, text in texts.items()
    ):
        return {"input": texts["input"]}
    return texts


def joined(parts: dict[str, str]) -> str:
    if len(parts) == 1:
        return next(iter(parts.values()))
    return "\n".join(f"{name}: {text}" for name, text in parts.items())


def input_text(case: CaseResult, sample: Sample | None = None) -> str:
    return joined(input_parts(case, sample))


def answer_text(sample: Sample) -> str:
    """The answer, then its tool calls."""
    calls = [f"→ {call.name}({as_text(call.args)})" for call in sample.calls]
    return "\n".join(filter(None, [sample.output, *calls]))


def change_counts(case: CaseResult) -> list[str]:
    """`label 10/10 → 0/5` for each check that changed; else how many of several samples passed."""
    counts = [f"{change.check} {change.before} → {change.now}" for change in case.changes]
    return counts or ([f"{case.tally} passed"] if len(case.samples) > 1 else [])


def telling_problem(case: CaseResult) -> Problem:
    """`main_problem`, but with a good sample where the case passes."""
    if case.status in ("pass", "fixed"):
        return Problem(case, case.telling_sample, NO_PROBLEM)
    return main_problem(case)


def reference_facts(suite: SuiteResult) -> list[str]:
    """What differs from the reference, besides the prompt and the verdicts."""
    if not (reference := suite.reference):
        return []
    facts = [f"Per sample: {', '.join(growth)}."] if (growth := growth_facts(reference)) else []
    new = [case.id for case in suite.cases if case.new]
    for kind, names in (("new or edited", new), ("removed", reference.removed)):
        if names:
            facts.append(f"{len(names):,} {kind}: {', '.join(names[:10])}{', …' * (len(names) > 10)}")
    return [*facts, *filter(None, [served_change(suite), reference.reach])]


def suite_notes(suite: SuiteResult) -> list[str]:
    tolerated = sum(case.status in ("fail", "regressed", "error") for case in suite.cases)
    notes = []
    if tolerated and suite.verdict == "pass" and not suite.comparison:
        notes.append(f"The gate allows for the {counted(tolerated, 'case')} that did not pass.")
    if suite.comparison and suite.comparison.note:
        notes.append(suite.comparison.note)
    return [*notes, *reference_facts(suite), *filter(None, [replay_note(suite)]), *suite.notes]


def is_comparison(run: Run) -> bool:
    """Such a run ranks its suites, and a verdict on all of them would mislead."""
    return any(suite.comparison for suite in run.suites)


def instruction_states(coverage: Coverage) -> Counter[str]:
    """The passages of one instruction count once."""
    tested = (passage for passage in coverage.passages if passage.state != "not_tested")
    return Counter(
        {id(each) if each.instruction is None else each.instruction: each.state for each in tested}.values()
    )


def run_notes(run: Run) -> list[str]:
    stopped = [f"Stopped early: {run.stopped}"] if run.stopped else []
    partial = ["Partial run: only some of the cases were selected."] if run.partial else []
    shard = run.shard
    part = [f"Shard {shard.number} of {shard.of}: `merge` gives the verdict of the whole."] if shard else []
    return [*stopped, *partial, *part, *run.notes]


def blame_evidence(blame: Blame) -> str:
    cases = ", ".join(blame.cases[:5]) + ", …" * (len(blame.cases) > 5)
    return f"with: {blame.with_them}, without: {blame.without_them} passed on {cases}"


def comparison_text(comparison: VariantResult) -> str:
    """`worse: -20 points (95% interval -35 to -5)`."""
    if comparison.finding is None:
        return "reference"
    text: str = comparison.finding
    if comparison.difference is not None:
        text += f": {round(100 * comparison.difference):+} points"
    if comparison.interval:
        low, high = (round(100 * end) for end in comparison.interval)
        text += f" (95% interval {low:+} to {high:+})"
    return text


def main_problem(case: CaseResult) -> Problem:
    """What most explains a case that did not pass. A cut-off answer explains whatever else it fails."""
    changed = {change.check for change in case.changes}
    found = (Problem(case, sample, verdict) for sample in case.samples for verdict in sample.problems)
    return min(
        found,
        key=lambda problem: (
            problem.verdict.outcome != ("error" if case.status == "error" else "fail"),
            not problem.verdict.critical,
            problem.verdict.name not in changed,
            problem.verdict.key != "finished",
        ),
        default=Problem(case, None, NOT_RUN),
    )


def by_cause(cases: Iterable[CaseResult]) -> list[list[Problem]]:
    """Failures by their check and errors by their message, the largest group first."""
    groups: dict[tuple[str, str, str], list[Problem]] = {}
    for problem in map(main_problem, cases):
        verdict = problem.verdict
        cause = verdict.name, verdict.outcome, verdict.reason if verdict.outcome == "error" else ""
        groups.setdefault(cause, []).append(problem)
    return sorted(groups.values(), key=len, reverse=True)
