"""JUnit XML. It agrees with the exit code: what the gate tolerates is shown as skipped, with the reason."""

from collections import Counter
from html import escape
from typing import Literal

from stillgood.core.run import CaseResult, Run, RunVerdict, SuiteResult, worst
from stillgood.reports import summary
from stillgood.reports.excerpts import UniqueNames, evidence, excerpt, labelled, name_of, one_line

Mark = Literal["failure", "error", "skipped"] | None

_GATE_MARKS: dict[RunVerdict, Mark] = {"pass": None, "fail": "failure", "undecided": "error"}
_TEXT_CHARS = 2_000
_DETAIL_BYTES = 15_000_000  # GitLab reads no file of 30 MB.


def render(run: Run) -> str:
    document = _Document()
    for suite in run.suites:
        document.add_suite(suite)
    if run.verdict != worst([suite.verdict for suite in run.suites]) or not run.suites:
        name = document.suite_names.take("stillgood")
        document.add_gate(name, "", run.verdict, summary.run_notes(run))
        document.close_suite(name)
    head = f'<testsuites name="stillgood" {_counts(document.totals)} time="{run.seconds:.3f}">'
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', head, *document.lines, "</testsuites>\n"])


def mark_for(case: CaseResult, verdict: RunVerdict) -> Mark:
    """What a case means for a suite with this verdict."""
    if case.status in ("pass", "fixed"):
        return None
    if case.status == "error" and verdict != "pass":
        return "error"
    return "failure" if case.status in ("fail", "regressed") and verdict == "fail" else "skipped"


def _counts(marks: Counter[Mark]) -> str:
    return (
        f'tests="{marks.total()}" failures="{marks["failure"]}" '
        f'errors="{marks["error"]}" skipped="{marks["skipped"]}"'
    )


def _element(mark: Mark, kind: str, message: str, detail: str) -> str:
    return f'<{mark} type="{kind}" message="{escape(message)}">{escape(detail, quote=False)}</{mark}>'


class _Document:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.totals: Counter[Mark] = Counter()
        self.suite_names = UniqueNames()
        self._tests: list[tuple[Mark, float, str]] = []
        self._test_names = UniqueNames()
        self._room = _DETAIL_BYTES

    def add_suite(self, suite: SuiteResult) -> None:
        name = self.suite_names.take(one_line(suite.name))
        facts = [summary.status_counts(suite.cases), *summary.rate_facts(suite)]
        self.add_gate(name, suite.file, suite.verdict, [*suite.reasons, *facts])
        for case in suite.cases:
            mark = mark_for(case, suite.verdict)
            file, line = (case.where.file, case.where.line) if case.where else (suite.file, None)
            seconds = sum(sample.seconds or 0 for sample in case.samples)
            self._add(name, one_line(case.id), file, line, seconds, mark, self._explain(case, mark))
        self.close_suite(name)

    def add_gate(self, suite: str, file: str, verdict: RunVerdict, reasons: list[str]) -> None:
        mark = _GATE_MARKS[verdict]
        message = one_line(reasons[0] if reasons else summary.HEADLINES[verdict])
        inside = _element(mark, "gate", message, excerpt("\n".join(reasons), _TEXT_CHARS)) if mark else ""
        self._add(suite, "[gate]", file, None, 0, mark, inside)

    def close_suite(self, name: str) -> None:
        marks = Counter(mark for mark, _, _ in self._tests)
        seconds = sum(seconds for _, seconds, _ in self._tests)
        self.lines.append(f'<testsuite name="{escape(name)}" {_counts(marks)} time="{seconds:.3f}">')
        self.lines += [*(text for _, _, text in self._tests), "</testsuite>"]
        self.totals += marks
        self._tests, self._test_names = [], UniqueNames()

    def _add(
        self, suite: str, name: str, file: str, line: int | None, seconds: float, mark: Mark, inside: str
    ) -> None:
        place = (f' file="{escape(name_of(file))}"' if file else "") + (f' line="{line}"' if line else "")
        names = f'classname="{escape(suite)}" name="{escape(self._test_names.take(name))}"'
        self._tests.append(
            (mark, seconds, f'<testcase {names}{place} time="{seconds:.3f}">{inside}</testcase>')
        )

    def _explain(self, case: CaseResult, mark: Mark) -> str:
        if mark is None:
            return ""
        status = case.status.replace("_", " ") + (
            ", which did not fail the gate" if mark == "skipped" else ""
        )
        if self._room <= 0:
            return _element(mark, case.status, status, "Details are left out, to keep this file small.")
        problem = summary.main_problem(case)
        message = f"{status}: {name_of(problem.verdict.name)}: {one_line(problem.verdict.reason)}"
        counts = [("samples", name_of(count)) for count in summary.change_counts(case)]
        element = _element(mark, case.status, message, labelled([*counts, *evidence(problem, _TEXT_CHARS)]))
        self._room -= len(element.encode())
        return element
