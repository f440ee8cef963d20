"""The manual's table of the failures in a row that confirm a break is what the gate does."""

import re

import pytest
from support.project import REPOSITORY
from support.simulation import FAIL, PASS, accepted, draw_of

from stillgood.core.settings import Gate
from stillgood.gate import SuiteEvidence, decide, next_draws


def table():
    """Each cell as (pairs, passes in the baseline, its samples, failures or None for "not tried")."""
    page = (REPOSITORY / "docs/reference/statistics.md").read_text(encoding="utf-8")
    lines = page.partition("Failures in a row that confirm a break")[2].split("\n\n")[1].splitlines()
    head, _, *rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    baselines = [tuple(map(int, re.search(r"(\d+)/(\d+)", cell).groups())) for cell in head[1:]]
    return [
        (int(pairs.replace(",", "")), *baseline, None if cell == "not tried" else int(cell))
        for pairs, *cells in rows
        for baseline, cell in zip(baselines, cells, strict=True)
    ]


def broken(before, failure, cases):
    """A case that always fails now, as one of `cases`, once the gate asks for no more."""
    case = accepted(before)
    suite = SuiteEvidence(gate=Gate(), cases=[case], reference="baseline", whole=cases)
    while wants := next_draws(suite):
        for want in wants:
            getattr(case, want.kind).extend([failure] * want.count)
    return suite, case


def test_the_whole_table_is_read():
    assert len(table()) == 20


@pytest.mark.parametrize(("pairs", "passes", "samples", "failures"), table())
def test_a_break_is_confirmed_by_just_so_many_failures(pairs, passes, samples, failures):
    suite, case = broken([PASS] * passes + [FAIL] * (samples - passes), FAIL, pairs)
    if failures is None:
        assert not case.follow_up
    else:
        assert decide(suite).cases[0].status == "regressed"
        assert len(case.scheduled + case.follow_up) == failures
        case.follow_up.pop()
    assert decide(suite).cases[0].status != "regressed"


@pytest.mark.parametrize(
    ("pairs", "passes", "samples", "failures"), [c for c in table() if c[0] >= 10 and c[3]]
)
def test_ten_checks_count_as_ten_cases(pairs, passes, samples, failures):
    good, bad = draw_of(*[True] * 10), draw_of(False, *[True] * 9)
    suite, case = broken([good] * passes + [bad] * (samples - passes), bad, pairs // 10)
    assert decide(suite).cases[0].status == "regressed"
    assert len(case.scheduled + case.follow_up) == failures
