"""Markdown for a pull request: the verdict, what changed, and what that did to the answers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stillgood.core.findings import Blame, Coverage
from stillgood.core.run import CaseResult, Classifier, Reference, Run, RunVerdict, Status, SuiteResult
from stillgood.gate.confusion import confusions
from stillgood.reports import changes, summary
from stillgood.reports.excerpts import evidence, excerpt, labelled, masked_passages, masked_version
from stillgood.reports.headline import as_sentence, headline, subject
from stillgood.reports.markup import code, fenced, folded, prose, table
from stillgood.reports.version_diff import new_changelog, version_diff
from stillgood.text.strings import counted, dollars

COMMENT_BYTES = 60_000
"""A comment on GitHub holds 65,536 characters. The rest is for whoever posts it."""

_ICONS: dict[RunVerdict, str] = {"pass": "✅", "fail": "❌", "undecided": "⚠️"}
_TITLES: dict[Status, str] = {
    "regressed": "Regressed",
    "fail": "Failed",
    "error": "Errors",
    "suspect": "Suspect: looks worse, not confirmed",
    "fixed": "Fixed",
    "flaky": "Flaky",
    "known_failing": "Known failing",
}
_CLOSING_BYTES = 100


class _Detail(NamedTuple):
    """How much is shown of each group of cases, and of each diff."""

    in_full: int
    named: int
    chars: int
    lines: int


_DETAILS = (_Detail(5, 50, 800, 80), _Detail(3, 20, 300, 40), _Detail(1, 5, 100, 10), _Detail(0, 0, 0, 0))


def render(run: Run, most_bytes: int = COMMENT_BYTES) -> str:
    """The report, in as much detail as fits."""
    suites = sorted(run.suites, key=lambda suite: ("fail", "undecided", "pass").index(suite.verdict))
    quiet = set(map(id, summary.quiet_suites(run)))
    suites.sort(key=lambda suite: id(suite) in quiet)
    for detail in _DETAILS:
        sections = ["\n\n".join(_heading(run, detail))]
        room = most_bytes - _CLOSING_BYTES - len(sections[0].encode())
        for suite in suites:
            section = _one_line(suite) if id(suite) in quiet else "\n\n".join(_suite(suite, detail))
            if (room := room - len(section.encode()) - 2) < 0:
                break
            sections.append(section)
        else:
            return "\n\n".join(sections) + "\n"
    rest = counted(len(suites) + 1 - len(sections), "more suite")
    return "\n\n".join([*sections, f"… and {rest}, for which there is no room here.\n"])


def _heading(run: Run, detail: _Detail) -> Iterator[str]:
    verdict = f"{_ICONS[run.verdict]} {summary.HEADLINES[run.verdict]}"
    yield f"## {subject(run) or verdict}"
    if subject(run) or any(suite.blame for suite in run.suites):
        yield f"**{prose(as_sentence(headline(run)), 2_000)}**"
    yield from (f"**{prose(line, 2_000)}**" for line in changes.opening_lines(run)[:10])
    counts = summary.status_counts(case for suite in run.suites for case in suite.cases)
    yield " · ".join([f"**{counts}**", *summary.spending_facts(run.calls, run.judge_calls, run.seconds)])
    yield from (f"> {prose(note)}" for note in summary.run_notes(run)[:5] + summary.replay_notes(run))
    if command := changes.accept_command(run):
        yield f"If this is intended: after the same run on your machine, {code(command)} and commit."
    rows = [
        [
            code(found.prompt),
            code(found.model),
            summary.rate_text(suite.pass_rate),
            summary.comparison_text(found),
            dollars(found.usd),
            "unknown" if found.seconds is None else summary.duration(found.seconds),
        ]
        for suite in run.suites
        if (found := suite.comparison)
    ]
    if rows and detail.lines:
        header = ["Prompt", "Model", "Pass rate", "Finding", "Cost a sample", "Time a sample"]
        yield table([header, *rows[: detail.lines]])
        yield from _more(len(rows) - detail.lines)


def _one_line(suite: SuiteResult) -> str:
    return f"{_ICONS[suite.verdict]} {code(suite.name)} · {summary.status_counts(suite.cases)}"


def _suite(suite: SuiteResult, detail: _Detail) -> Iterator[str]:
    if suite.comparison:
        yield f"### {code(suite.name)}"
    else:
        yield f"### {_ICONS[suite.verdict]} {code(suite.name)}"
        yield from filter(None, [changes.net_result(suite)])
        yield from (f"**{prose(reason)}**" for reason in suite.reasons[:10])
    facts = [code(suite.version.tested)] if suite.version.tested else []
    facts += [summary.status_counts(suite.cases), *summary.rate_facts(suite)]
    yield " · ".join(facts + ([f"against {code(suite.reference.source)}"] if suite.reference else []))
    if not detail.lines:
        return
    if suite.blame:
        yield from _blame(suite.blame, detail)
    if suite.reference:
        yield from _edits(suite, suite.reference, detail)
    if suite.coverage:
        yield from _coverage(suite.coverage, detail)
    for status, title in _TITLES.items():
        if cases := summary.with_status(suite, status):
            heading, blocks = f"{title} ({len(cases):,})", list(_cases(cases, detail))
            decisive = status == "regressed" or (status in ("fail", "error") and suite.verdict != "pass")
            yield from [f"#### {heading}", *blocks] if decisive else [folded(heading, blocks)]
    accuracies = []
    for found in confusions(suite.cases):
        accuracies.append(f"{found.check} accuracy: {' '.join(found.accuracy)}")
        yield _label_scores(suite, found.scores, detail)
    if notes := accuracies + summary.suite_notes(suite):
        yield "\n".join(f"- {prose(note)}" for note in notes[: detail.lines])


def _label_scores(suite: SuiteResult, scores: Classifier, detail: _Detail) -> str:
    rows = [[code(label), *figures] for label, *figures in summary.label_rows(scores)[: detail.lines]]
    blocks = [code(scores.check), table([[*summary.LABEL_COLUMNS], *rows])]
    return folded(f"Labels: {summary.macro_f1(suite, scores)}", blocks)


def _edits(suite: SuiteResult, reference: Reference, detail: _Detail) -> Iterator[str]:
    lines = version_diff(masked_version(reference.version), masked_version(suite.version))
    entries = new_changelog(reference.version, suite.version) if reference.version.prompts else []
    if lines or entries:
        yield "#### What changed"
    elif version_diff(reference.version, suite.version):
        yield "The prompt or model changed only in text that is masked here."
    yield from _bullets([f"Changelog: {prose(entry)}" for entry in entries[: detail.named]], len(entries))
    yield from _diff([f"@@ {text} @@" if mark == "@" else f"{mark} {text}" for mark, text in lines], detail)


def _diff(lines: Sequence[str], detail: _Detail) -> Iterator[str]:
    if lines:
        yield fenced("\n".join(excerpt(line, detail.chars) for line in lines[: detail.lines]), "diff")
        yield from _more(len(lines) - detail.lines, " lines")


def _blame(blame: Blame, detail: _Detail) -> Iterator[str]:
    yield "#### Blame"
    yield prose(blame.summary)
    lines = []
    for edit in blame.guilty:
        lines.append(f"@@ {edit.place} @@")
        for mark, texts in (("-", edit.removed), ("+", edit.added)):
            shown = excerpt("\n".join(texts), detail.chars * detail.lines)
            lines += [f"{mark} {line}" for line in shown.splitlines()]
    yield from _diff(lines, detail)
    if blame.guilty:
        yield prose(summary.blame_evidence(blame))


def _coverage(coverage: Coverage, detail: _Detail) -> Iterator[str]:
    states = summary.instruction_states(coverage)
    bare = [passage for passage in masked_passages(coverage) if passage.state in ("unprotected", "unsure")]
    yield "#### Coverage"
    yield f"Tests protect {states['protected']:,} of {counted(states.total(), 'instruction')}."
    named = [f"{each.state}: {code(each.text, detail.chars)}" for each in bare[: detail.named]]
    yield from _bullets(named, len(bare))


def _cases(cases: Sequence[CaseResult], detail: _Detail) -> Iterator[str]:
    problems = _one_of_each_cause_first([summary.telling_problem(case) for case in cases])
    for problem in problems[: detail.in_full]:
        yield _title(problem.case)
        yield fenced(labelled(evidence(problem, detail.chars)))
    rest = problems[detail.in_full :]
    yield from _bullets([_title(problem.case) + _why(problem) for problem in rest[: detail.named]], len(rest))


def _one_of_each_cause_first(problems: list[summary.Problem]) -> list[summary.Problem]:
    """So that a thousand like failures hide no other."""
    firsts = {problem.verdict.name: problem for problem in reversed(problems)}
    return sorted(problems, key=lambda problem: firsts[problem.verdict.name] is not problem)


def _title(case: CaseResult) -> str:
    facts = [f"**{code(case.id)}**", *map(prose, summary.change_counts(case)[:5])]
    return " · ".join(facts + ["new or edited"] * case.new + ([code(str(case.where))] if case.where else []))


def _why(problem: summary.Problem) -> str:
    verdict = problem.verdict
    return "" if verdict.outcome == "pass" else " · " + code(f"{verdict.name}: {verdict.reason}")


def _bullets(shown: list[str], total: int) -> Iterator[str]:
    if shown:
        yield "\n".join(f"- {item}" for item in shown)
    yield from _more(total - len(shown))


def _more(count: int, what: str = "") -> Iterator[str]:
    if count > 0:
        yield f"… and {count:,} more{what}."
