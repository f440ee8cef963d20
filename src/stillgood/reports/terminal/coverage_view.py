"""What `coverage` will cost, and the prompt with each instruction marked."""

from collections import Counter
from itertools import groupby

from stillgood.core.findings import Passage
from stillgood.core.plans import CoveragePlan
from stillgood.core.run import SuiteResult
from stillgood.reports.terminal.preview_view import estimate_text
from stillgood.reports.terminal.screen import Screen, Style
from stillgood.text.strings import counted, some_of

_MARKS: dict[str, tuple[str, Style]] = {
    "protected": ("✓", "good"),
    "unprotected": ("✗", "warn"),
    "unsure": ("?", "note"),
    "not_tested": (" ", "dim"),
}
_MOST_NAMED = 3


def show_plan(plan: CoveragePlan, screen: Screen) -> None:
    if plan.instructions is None:
        screen.line((plan.name, "bold"), f"  {counted(plan.cases, 'case')}")
        a_round = f"A round of the cases is {estimate_text(plan.estimate)}."
        screen.paragraph(f"A run shows its instructions, and each then takes two rounds. {a_round}", "dim")
        return
    size = f"{counted(plan.instructions, 'instruction')}, {counted(plan.cases, 'case')}"
    screen.line((plan.name, "bold"), f"  {size}")
    caveat = "Fewer where a test notices early, more where a result is in doubt."
    screen.paragraph(f"Planned: {estimate_text(plan.estimate)}. {caveat}", "dim")


def show_coverage(suite: SuiteResult, screen: Screen) -> None:
    assert suite.coverage
    passages = suite.coverage.passages
    tokens: Counter[int | None] = Counter()
    for passage in passages:
        tokens[passage.instruction] += passage.tokens
    last = {passage.instruction: passage for passage in passages if passage.instruction is not None}
    previous = None
    for part, its_passages in groupby(passages, lambda passage: passage.part):
        stretch = [passage for passage in its_passages if passage.text.strip()]
        # The answer in an example follows its question.
        if not (stretch and previous is not None and stretch[0].instruction == previous):
            screen.line()
        previous = stretch[-1].instruction if stretch else None
        screen.line("  ", (part, "dim"))
        for passage in stretch:
            mark, style = _MARKS[passage.state]
            for number, line in enumerate(screen.masked(passage.text).strip("\n").split("\n")):
                screen.line(
                    "  ", (" " if number else mark, style), " ", (line, "dim" if style == "dim" else "")
                )
            if passage.instruction is not None and passage is last[passage.instruction]:
                screen.paragraph(_verdict(passage, tokens[passage.instruction]), style, indent=6)

    states = Counter(passage.state for passage in last.values())
    if not last:
        screen.section((suite.name, "bold"), "  The prompt has no instruction apart from its placeholders.")
        return
    facts = [f"{states['protected']:,} of {counted(len(last), 'instruction')} protected"]
    if states["unprotected"]:
        unguarded = sum(passage.tokens for passage in passages if passage.state == "unprotected")
        facts.append(f"{states['unprotected']:,} unprotected, {counted(unguarded, 'token')} a call")
    if states["unsure"]:
        facts.append(f"{states['unsure']:,} unsure")
    screen.section((suite.name, "bold"), "  ", " · ".join(facts))
    if states["unprotected"]:
        screen.paragraph('Unprotected means "no test noticed", not "useless". Add a case that needs it.')
    if failing := sum(case.status in ("fail", "regressed", "known_failing") for case in suite.cases):
        screen.paragraph(
            f"The whole prompt fails {counted(failing, 'case')}. A check that fails anyway protects nothing.",
            "warn",
        )
    for note in suite.notes:
        screen.paragraph(note, "warn")


def _verdict(passage: Passage, tokens: int) -> str:
    checks: dict[str, list[str]] = {}
    for case, check in passage.by:
        checks.setdefault(case, []).append(check)
    by = some_of([f"{case} ({', '.join(names)})" for case, names in checks.items()], _MOST_NAMED)
    if passage.state == "protected":
        return f"protected by {by}"
    if passage.state == "unsure":
        return f"unsure: {by} looked worse, unconfirmed" if by else "unsure: not tested in full"
    return f"unprotected · {counted(tokens, 'token')} a call"
