"""The answer to what a command was asked: which variant wins, which edit is to blame, what is unprotected."""

import re
from collections import Counter
from typing import Literal

from msgspec import Struct

from stillgood.core.findings import Blame, Coverage, Draft
from stillgood.core.run import Run, RunVerdict, SuiteResult, unjudged_cases
from stillgood.reports import summary
from stillgood.text.strings import counted, some_of

_LONG_NAME = 40


class Headline(Struct):
    title: str
    outcome: RunVerdict | Literal["compared"]
    lines: list[str] = []
    """Sentences that bear it out."""


class Variant(Struct):
    """One of the variants that `compare` ran on a suite."""

    letter: str
    label: str
    """As much of its name as tells it from the others."""
    short: str
    """A long `label` without the start that all the others have too."""
    result: SuiteResult

    def __str__(self) -> str:
        return f"{self.letter} ({self.short})"

    @property
    def finding(self) -> str | None:
        return self.result.comparison.finding if self.result.comparison else None


def headline(run: Run) -> Headline:
    if fields := variants_by_suite(run):
        found = list(map(winner, fields))
        if len(found) == 1:
            return found[0]
        return Headline(f"Compared on {len(found)} suites", "compared", list(map(as_sentence, found)))
    coverages = [suite.coverage for suite in run.suites if suite.coverage]
    if run.draft:
        return _of_draft(run.draft, coverages)
    if coverages:
        return _of_coverage(coverages)
    if blames := [suite.blame for suite in run.suites if suite.blame]:
        return _of_blame(blames, run.verdict)
    title = summary.HEADLINES[run.verdict]
    losses = sum(len(suite.reference.accepted) for suite in run.suites if suite.reference)
    if losses and run.verdict == "pass":
        title += f", with {counted(losses, 'accepted loss', 'accepted losses')}"
    return Headline(title, run.verdict)


def subject(run: Run) -> str:
    """What the run is, where a verdict on its cases is not what was asked for."""
    if summary.is_comparison(run):
        return "Comparison"
    return "Draft" if run.draft else "Coverage" if any(suite.coverage for suite in run.suites) else ""


def as_sentence(found: Headline) -> str:
    return " ".join([f"{found.title}.", *found.lines])


def variants_by_suite(run: Run) -> list[list[Variant]]:
    """Each list begins with the variant that the others are compared with."""
    fields: list[list[SuiteResult]] = []
    for suite in run.suites:
        if suite.comparison and suite.comparison.against and fields:
            fields[-1].append(suite)
        elif suite.comparison:
            fields.append([suite])
    return [_named(field, alone=len(fields) == 1) for field in fields]


def _named(suites: list[SuiteResult], *, alone: bool) -> list[Variant]:
    found = [suite.comparison for suite in suites if suite.comparison]
    prompts, models = [each.prompt for each in found], [each.model for each in found]
    if alone and len(set(models)) == 1:
        labels = prompts
    elif alone and len(set(prompts)) == 1:
        labels = models
    else:
        labels = [suite.name for suite in suites]
    letters = [chr(ord("A") + place) if len(found) <= 26 else str(place + 1) for place in range(len(found))]
    return list(map(Variant, letters, labels, _shortened(labels), suites))


def _shortened(labels: list[str]) -> list[str]:
    if max(map(len, labels)) <= _LONG_NAME:
        return labels
    starts = (labels[0][: mark.end()] for mark in re.finditer("[/: ]", labels[0]))
    shared = max((start for start in starts if all(each.startswith(start) for each in labels)), default="")
    return [f"…{label.removeprefix(shared)}" for label in labels] if shared else labels


def ranked(variants: list[Variant]) -> list[Variant]:
    """The best first."""

    def merit(variant: Variant) -> tuple[int, float]:
        return (variant.finding == "better") - (variant.finding == "worse"), variant.result.pass_rate or 0

    return sorted(variants, key=merit, reverse=True)


def winner(variants: list[Variant]) -> Headline:
    """Each variant was tested against the first alone, so no more is claimed than that."""
    first, (best, *rest) = variants[0], ranked(variants)
    passes = f"{best.letter} passes {summary.rate_text(best.result.pass_rate)}"
    # One that was already shown to be worse cannot catch up.
    in_doubt = [each.letter for each in variants if unjudged_cases(each.result) and each.finding != "worse"]
    unjudged = [f"Not every case was judged for {some_of(in_doubt)}."] if in_doubt else []
    if best.finding == "better":
        lines = [f"{passes}, and is better than {first}."]
        if rivals := [each.letter for each in rest if each.finding == "better"]:
            lines.append(f"It was not tested against {some_of(rivals)}, which did better too.")
        return Headline(f"{best} {'leads' if rivals or in_doubt else 'wins'}", "compared", lines + unjudged)
    if all(each.finding == "worse" for each in variants[1:]):
        return Headline(f"{first} wins", "compared", [f"{passes}, and every other variant is worse."])
    close = some_of([each.letter for each in variants[1:] if each.finding != "worse"])
    lines = [f"These cases cannot tell {close} from {first}."]
    if worse := [each.letter for each in variants if each.finding == "worse"]:
        lines.append(f"{some_of(worse)} did worse.")
    return Headline("No clear winner", "undecided", lines + unjudged)


def _of_coverage(coverages: list[Coverage]) -> Headline:
    states = sum(map(summary.instruction_states, coverages), Counter[str]())
    of_all = f"of {counted(states.total(), 'instruction')}"
    lines = [f"Tests protect {states['protected']:,} {of_all}."]
    if states["unsure"]:
        lines.append(f"They may or may not protect {states['unsure']:,}.")
    if any(coverage.cut_short for coverage in coverages):
        return Headline("Coverage was cut short", "undecided", [*lines, "Errors or the budget ended it."])
    if states["unprotected"]:
        return Headline(f"{states['unprotected']:,} {of_all} unprotected", "fail", lines)
    if states["unsure"]:
        return Headline(f"{states['unsure']:,} {of_all} unsure", "undecided", lines)
    if not states:
        return Headline("No instruction to protect", "undecided", lines)
    return Headline("Every instruction is protected", "pass", lines)


def _of_draft(draft: Draft, coverages: list[Coverage]) -> Headline:
    lines = [f"Of {counted(draft.proposals, 'proposal')}, it kept {len(draft.kept):,}."]
    if draft.kept:
        lines[0] += f" A model wrote what is now in {draft.file}: read it before you commit it."
    if draft.stopped:
        lines.append(f"Incomplete: {draft.stopped.rstrip('.')}. Run it again to go on.")
    elif coverages and draft.protected_before is not None:
        lines.append(f"{_of_coverage(coverages).lines[0]} Before, they protected {draft.protected_before:,}.")
    title = f"{counted(len(draft.kept), 'case')} drafted" if draft.kept else "No case was drafted"
    return Headline(title, "pass" if draft.kept and not draft.stopped else "undecided", lines)


def _of_blame(blames: list[Blame], verdict: RunVerdict) -> Headline:
    guilty, edits = sum(len(blame.guilty) for blame in blames), sum(blame.edits for blame in blames)
    if not guilty:
        return Headline(f"{summary.HEADLINES[verdict]}: cannot tell which edit is to blame", verdict)
    which = f"{guilty:,} of {edits:,} edits" if edits > guilty else counted(guilty, "edit")
    return Headline(
        f"{summary.HEADLINES[verdict]}: {which} {'is' if guilty == 1 else 'are'} to blame", verdict
    )
