"""CSV for spreadsheets: one case a row, with the sample that best explains its status."""

import codecs
import csv
import io
import re
from collections.abc import Iterator

from stillgood.core.run import CaseResult, Run
from stillgood.reports.excerpts import excerpt, name_of, one_line, shown_input, shown_reasons
from stillgood.reports.summary import answer_text, telling_problem
from stillgood.text.strings import FORMULA, as_text

_HEADER = (
    b"suite,id,status,passes,judged,input,expected,answer_before,answer,why,tags,tokens,usd,seconds,file,line"
)
_TEXT_CHARS = 10_000
_CELL_CHARS = 32_000  # Excel spills a longer cell over the rows below.
_FORMULA = re.compile(FORMULA)


def render(run: Run) -> Iterator[bytes]:
    # Without the mark, Excel takes the file for the system's code page.
    yield codecs.BOM_UTF8 + _HEADER + b"\r\n"
    for suite in run.suites:
        for case in suite.cases:
            line = io.StringIO()
            csv.writer(line).writerow(map(_cell, [name_of(suite.name), *_row(case)]))
            yield line.getvalue().encode()


def _row(case: CaseResult) -> list[object]:
    problem, tally = telling_problem(case), case.tally
    sample = problem.sample
    return [
        one_line(case.id),
        case.status,
        tally.passes,
        tally.trials,
        shown_input(case, sample, _TEXT_CHARS),
        None if case.expected is None else excerpt(as_text(case.expected), _TEXT_CHARS),
        case.answer_before and excerpt(case.answer_before, _TEXT_CHARS),
        sample and excerpt(answer_text(sample), _TEXT_CHARS),
        shown_reasons(problem, _TEXT_CHARS),
        ", ".join(map(name_of, case.tags)),
        sample and sample.usage and sample.usage.total,
        sample and sample.usd,
        sample and sample.seconds,
        case.where and name_of(case.where.file),
        case.where and case.where.line,
    ]


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    if ";" in value or not value[:1].isalnum():
        value = _FORMULA.sub("'", value)
    return value if len(value) <= _CELL_CHARS else value[:_CELL_CHARS] + "…"
