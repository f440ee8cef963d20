"""JUnit XML. It agrees with the exit code: what the gate tolerates is shown as skipped, with the reason."""

from collections import Counter
from collections.abc import Iterable, Iterator
from html import escape

from msgspec import Struct

from stillgood.core.errors import Where
from stillgood.core.run import CaseResult, Run, RunVerdict, worst
from stillgood.reports import summary
from stillgood.reports.changes import opening_lines
from stillgood.reports.excerpts import UniqueNames, evidence, excerpt, labelled, name_of, one_line
from stillgood.reports.summary import Severity

_OF_THE_GATE: dict[RunVerdict, Severity] = {"pass": None, "fail": "failure", "undecided": "error"}
_TEXT_CHARS = 2_000
_DETAIL_BYTES = 15_000_000  # GitLab reads no file of 30 MB.


class _TestCase(Struct):
    """One `<testcase>`, with the XML inside it."""

    name: str
    where: Where
    seconds: float
    severity: Severity
    inside: str


def render(run: Run) -> str:
    suites = list(_suites(run))
    if run.verdict != worst([suite.verdict for suite in run.suites]) or not run.suites:
        suites.append(("stillgood", [_gate("", run.verdict, summary.run_notes(run))]))
    names = UniqueNames()
    lines = [line for name, tests in suites for line in _suite_lines(escape(names.take(name)), tests)]
    counts = _counts(test for _, tests in suites for test in tests)
    if opening := opening_lines(run):  # In the first suite, as `testsuites` has no place for text.
        lines.insert(
            lines.index("</testsuite>"),
            f"<system-out>{escape(excerpt(' '.join(opening), _TEXT_CHARS))}</system-out>",
        )
    head = f'<testsuites name="stillgood" {counts} time="{run.seconds:.3f}">'
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', head, *lines, "</testsuites>\n"])


def _suites(run: Run) -> Iterator[tuple[str, list[_TestCase]]]:
    """Each suite's name and tests: its gate, then its cases."""
    room = _DETAIL_BYTES
    for suite in run.suites:
        facts = [summary.status_counts(suite.cases), *summary.rate_facts(suite)]
        tests = [_gate(suite.file, suite.verdict, [*suite.reasons, *facts])]
        for case in suite.cases:
            severity = summary.severity(case, suite.verdict)
            inside = _explanation(case, severity, in_full=room > 0) if severity else ""
            room -= len(inside.encode())
            seconds = sum(sample.seconds or 0 for sample in case.samples)
            tests.append(
                _TestCase(one_line(case.id), case.where or Where(suite.file), seconds, severity, inside)
            )
        yield one_line(suite.name), tests


def _gate(file: str, verdict: RunVerdict, reasons: list[str]) -> _TestCase:
    severity = _OF_THE_GATE[verdict]
    message = one_line(reasons[0] if reasons else summary.HEADLINES[verdict])
    inside = _element(severity, "gate", message, excerpt("\n".join(reasons), _TEXT_CHARS)) if severity else ""
    return _TestCase("[gate]", Where(file), 0, severity, inside)


def _explanation(case: CaseResult, severity: Severity, *, in_full: bool) -> str:
    status = case.status.replace("_", " ") + (
        ", which did not fail the gate" if severity == "skipped" else ""
    )
    if not in_full:
        return _element(severity, case.status, status, "Details are left out, to keep this file small.")
    problem = summary.main_problem(case)
    message = f"{status}: {name_of(problem.verdict.name)}: {one_line(problem.verdict.reason)}"
    counts = [("samples", name_of(count)) for count in summary.change_counts(case)]
    return _element(severity, case.status, message, labelled([*counts, *evidence(problem, _TEXT_CHARS)]))


def _suite_lines(suite: str, tests: list[_TestCase]) -> Iterator[str]:
    yield f'<testsuite name="{suite}" {_counts(tests)} time="{sum(test.seconds for test in tests):.3f}">'
    unique = UniqueNames()
    for test in tests:
        names = f'classname="{suite}" name="{escape(unique.take(test.name))}"'
        file = f' file="{escape(name_of(test.where.file))}"' if test.where.file else ""
        line = f' line="{test.where.line}"' if test.where.line else ""
        yield f'<testcase {names}{file}{line} time="{test.seconds:.3f}">{test.inside}</testcase>'
    yield "</testsuite>"


def _counts(tests: Iterable[_TestCase]) -> str:
    of = Counter(test.severity for test in tests)
    return f'tests="{of.total()}" failures="{of["failure"]}" errors="{of["error"]}" skipped="{of["skipped"]}"'


def _element(tag: Severity, kind: str, message: str, detail: str) -> str:
    return f'<{tag} type="{kind}" message="{escape(message)}">{escape(detail, quote=False)}</{tag}>'
