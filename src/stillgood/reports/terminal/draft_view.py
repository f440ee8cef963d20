"""What `draft` will cost, what became of each proposal, and the coverage before and after."""

from collections import Counter

from stillgood.core.plans import DraftPlan
from stillgood.reports.terminal.preview_view import estimate_text
from stillgood.reports.terminal.screen import Screen
from stillgood.text.strings import as_text, counted, shorten, some_of
from stillgood.tools.draft.documents import Documents
from stillgood.tools.draft.drafting import Drafted
from stillgood.tools.draft.proposals import Proposals, Tried
from stillgood.tools.draft.saving import Saved

_FATES = {
    "fails_today": "failing today",
    "passes_without": "passing without the instruction",
    "unsteady": "unsteady",
    "unjudged": "not judged",
}
_MOST_LISTED = 20


def show_plan(plan: DraftPlan, documents: Documents | None, screen: Screen) -> None:
    size = [counted(plan.cases, "case")]
    if plan.instructions is not None:
        size.insert(0, counted(plan.instructions, "instruction"))
    if documents:
        size.append(counted(len(documents.files), "document"))
    screen.line((plan.name, "bold"), f"  {', '.join(size)}")
    for why, names in documents.skipped.items() if documents else ():
        screen.paragraph(f"Not read: {some_of(names, 3)} ({why}).", "warn")
    each = " for each instruction that a run shows" if plan.instructions is None else ""
    for line in (
        f"{counted(plan.wanted, 'new case')}, if all proposals are good: {estimate_text(plan.least)}.",
        f"At most: {estimate_text(plan.most)}. A proposed judge check adds a judge call to each sample.",
        f"Coverage, before and after{each}: {estimate_text(plan.coverage)}; more where in doubt.",
    ):
        screen.paragraph(line, "dim")


def show_proposals(proposals: Proposals, saved: Saved, screen: Screen) -> None:
    if proposals.kept:
        screen.section(("Kept", "bold"))
    for each in proposals.kept:
        without = f", and {each.without_it} without it" if each.without_it.trials else ""
        screen.line("  ", ("✓ ", "good"), shorten(each.title), (f"  passed {each.with_it}{without}", "dim"))
        _show_case(each, screen)
    if failing := proposals.failing:
        screen.section(
            ("Failing today, and not added.", "bold"), " The prompt may have a bug, or else the check."
        )
    for each in failing[:_MOST_LISTED]:
        screen.line("  ", ("✗ ", "warn"), shorten(each.title), (f"  passed {each.with_it}", "dim"))
        _show_case(each, screen)
        if each.telling:
            screen.field("answer", each.telling.output, most_lines=3)
            screen.field("failed", each.telling.problems[0].reason, "warn", most_lines=2)
    screen.more(len(failing) - _MOST_LISTED)
    _show_counts(proposals, screen)
    _show_saved(len(proposals.kept), saved, screen)
    if flaky := sum(each.with_it.failures > 0 for each in proposals.kept):
        screen.line(f"{flaky:,} failed at times. After `stillgood accept`, only a real drop fails a run.")


def show_coverage(drafted: Drafted, screen: Screen) -> None:
    if drafted.instructions:
        before, after = ("unknown" if count is None else count for count in (drafted.before, drafted.after))
        total = counted(drafted.instructions, "instruction")
        screen.section(("Coverage", "bold"), f"  {before} → {after} of {total} protected")
        for text in drafted.unprotected[:_MOST_LISTED]:
            screen.line("  ", ("✗ ", "warn"), shorten(text, 100))
        screen.more(len(drafted.unprotected) - _MOST_LISTED)
    else:
        screen.section(("Coverage", "bold"), "  no instruction was seen")
    if drafted.failing:
        screen.paragraph(
            f"The next run will see {some_of(drafted.failing, 3)} fail, though proven. "
            "Remove what is flaky, or record its rate with `stillgood accept`.",
            "warn",
            indent=0,
        )
    if drafted.stopped:
        screen.paragraph(
            f"Incomplete: {drafted.stopped.rstrip('.')}. Run it again to go on.", "warn", indent=0
        )


def _show_case(tried: Tried, screen: Screen) -> None:
    for given in filter(None, [tried.entry.get("vars"), *tried.entry.get("steps", ())]):
        screen.field("input", as_text(given if len(given) > 1 else next(iter(given.values()))), most_lines=3)
    if "expected" in tried.entry:
        screen.field("expect", as_text(tried.entry["expected"]), most_lines=2)
    for check in tried.entry.get("checks", ()):
        screen.field("check", as_text(check), most_lines=2)


def _show_counts(proposals: Proposals, screen: Screen) -> None:
    fates = Counter[str](each.proof for each in proposals.tried)
    facts = [f"{fates['proven']:,} kept"]
    facts += [f"{fates[fate]:,} {words}" for fate, words in _FATES.items() if fates[fate]]
    if proposals.duplicates:
        facts.append(counted(proposals.duplicates, "near-duplicate"))
    if unusable := proposals.unusable.total():
        facts.append(f"{unusable:,} unusable")
    screen.section(f"{counted(proposals.total, 'proposal')}: ", " · ".join(facts))
    for why, count in proposals.unusable.most_common(_MOST_LISTED):
        screen.paragraph(f"{count:,} unusable: {why}", "dim")
    if error := next((each.telling for each in proposals.tried if each.proof == "unjudged"), None):
        screen.paragraph(f"Not judged: {error.problems[0].reason}", "dim")


def _show_saved(count: int, saved: Saved, screen: Screen) -> None:
    if count:
        added = f"Added {counted(count, 'model-written case')} to {saved.file}."
        screen.line((added, "good"), " Read them before you commit them.")
    else:
        screen.line("Nothing was added.")
    if saved.unlisted:
        screen.line(f"To run the drafts, list the file in {saved.suite_file}: cases: [..., {saved.name}]")
    if saved.now_listed:
        screen.line(f"{saved.suite_file} had no cases, and now lists {saved.name}.")
    if saved.need_goldens:
        screen.line("They have no goldens yet. `stillgood run --update` writes them.")
