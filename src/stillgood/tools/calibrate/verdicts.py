"""Gets a verdict for each labelled answer: from the file, or from one of the suite's checks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeGuard

from msgspec import structs

from stillgood.calls.caller import Caller
from stillgood.calls.session import Session
from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Setup
from stillgood.checks.bound import BoundCheck
from stillgood.checks.builtin.meaning.judge import Judge
from stillgood.checks.builtin.meaning.means import Means
from stillgood.checks.builtin.meaning.similar import Similar
from stillgood.checks.plan import CheckPlan
from stillgood.checks.promptfoo.base import AssertSet
from stillgood.checks.promptfoo.graded import Judged, SelectBest, Similarity
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.verdict import Verdict
from stillgood.engine.identity import with_ids
from stillgood.engine.prepare import require_prices
from stillgood.engine.suite import Suite
from stillgood.targets.chain.target import ChainTarget
from stillgood.text.privacy import private_values
from stillgood.text.strings import plain_name, suggest
from stillgood.tools.calibrate.agreement import (
    Calibration,
    Graded,
    Ranked,
    best_bar,
    of_graded,
    of_ranked,
    passes,
)
from stillgood.tools.calibrate.rows import TIE, LabelledRow

Measurable = Judge | Similar | Means

_REMARKS = (
    r"(?:\w+_)?(?:notes?|comments?|remarks?|reason|rationale|critique|why)|reviewer|annotator|labell?er"
)


def has_verdicts(rows: Sequence[LabelledRow]) -> bool:
    return any(_has(rows, part) for part in ("verdict", "score", "winner", "score_1"))


def from_records(name: str, rows: Sequence[LabelledRow], bar: float | None) -> Calibration:
    if _has(rows, "winner"):
        return of_ranked(name, _recorded_pairs(rows), has_orders=True)
    if _has(rows, "score_1"):
        pairs = [_by_scores(row, row.score("score_1"), row.score("score_2")) for row in rows]
        return of_ranked(name, pairs, has_orders=False)
    items = [
        Graded(row.id, bool(row.truth("label")), row.truth("verdict"), row.score("score"), "", _output(row))
        for row in rows
    ]
    if bar is not None and not _has(rows, "score"):
        raise SuiteError("--min is a bar for scores, and there is no column `score`.")
    if bar is not None or not _has(rows, "verdict"):
        if (bar := best_bar(items) if bar is None else bar) is None:
            raise SuiteError("no bar can be chosen, as the labels or the scores are all alike. Give --min.")
        for item in items:
            item.passed = passes(item.score, bar)
    return of_graded(name, items, bar)


def choose_check(suites: Sequence[Suite], wanted: str | None) -> tuple[Suite, Measurable, str]:
    """The check, and the name that it goes by. Checks of one name are numbered from 1."""
    found = [
        (suite, check, step + (check.name or check.typed_key))
        for suite in suites
        for step, check in _checks_of(suite)
        if isinstance(check, Measurable)
    ]
    if not found:
        raise SuiteError("the suite's `checks` have no `judge`, `similar` or `means` to measure. Add one.")
    names = [name for _, _, name in found]
    named = dict(zip(_numbered(names), ((suite, check) for suite, check, _ in found), strict=True))
    if wanted is None and len(named) > 1:
        choices = ", ".join(f"{name} ({check.where})" for name, (_, check) in named.items())
        raise SuiteError(f"choose a check with --check: {choices}.")
    if (wanted := wanted or names[0]) not in named:
        raise SuiteError(f"--check: there is no `{wanted}` to measure. {suggest(wanted, named)}")
    return *named[wanted], wanted


def judges_of(suite: Suite) -> dict[str, Measurable]:
    """By name, those of the suite's own checks that are judges of one answer."""
    found = [check for check in suite.checks if isinstance(check, Measurable)]
    named = zip(_numbered([check.name or check.typed_key for check in found]), found, strict=True)
    return {name: check for name, check in named if judges_alone(check)}


def judges_alone(check: Check) -> TypeGuard[Measurable]:
    """Whether it is a judge of one answer, and not of which of two is better."""
    return isinstance(check, Measurable) and not (isinstance(check, Judge) and check.against)


def is_graded(check: Check) -> bool:
    """Whether a model's opinion of one answer decides it, as a judge's or in a promptfoo assertion."""
    if isinstance(check, AssertSet):
        return bool(check.weight) and any(map(is_graded, check.members))
    if isinstance(check, Judged | Similarity):
        return bool(check.weight) and not isinstance(check, SelectBest)
    return judges_alone(check)


def step_judges(suite: Suite, case: Case) -> dict[str, str]:
    """The names of the judges on a chain's or a conversation's steps, by their keys up to the colon."""
    found = [(lead, lead, check) for lead, check in _checks_of(suite) if lead]
    for number, step in enumerate(case.steps, 1):
        found += [(f"step {number} ", "steps.", check) for check in step.checks]
        found += [(f"step {number} thought ", "thoughts.", check) for check in step.thought]
    alike: defaultdict[str, list[tuple[str, Check]]] = defaultdict(list)
    for lead, prefix, check in found:
        alike[lead + check.typed_key].append((prefix, check))
    return {
        head: prefix + (check.typed_key if others else check.name or check.typed_key)
        for head, ((prefix, check), *others) in alike.items()
        if judges_alone(check) and all(judges_alone(other) for _, other in others)
    }


def _numbered(names: list[str]) -> list[str]:
    return [
        name if names.count(name) == 1 else f"{name}-{names[: place + 1].count(name)}"
        for place, name in enumerate(names)
    ]


def _checks_of(suite: Suite) -> list[tuple[str, Check]]:
    """The suite's own and those of its chain's steps, each with what goes before its name."""
    links = suite.target.links if isinstance(suite.target, ChainTarget) else ()
    of_steps = [(f"{link.name}.", check) for link in links for check in link.checks]
    return [*(("", check) for check in suite.checks), *of_steps]


class Asking:
    """Making one validates every row, and sends nothing."""

    def __init__(
        self, suite: Suite, check: Measurable, rows: Sequence[LabelledRow], bar: float | None
    ) -> None:
        self._suite = suite
        self._paired = _has(rows, "output_1")
        self._in_orders = isinstance(check, Judge) and bool(check.against)
        if self._in_orders and not self._paired:
            raise SuiteError("this judge compares two answers. Give the file `output_1` and `output_2`.")
        # A table's rows were chosen for this check, whereas `review` brings up any of the suite's answers.
        when = check.when if rows[0].reviewed else None
        check = structs.replace(check, when=when, min=check.min if bar is None else bar)
        if self._in_orders:
            check = structs.replace(check, against="baseline")
        is_scored = not (check.negate or (isinstance(check, Judge) and not check.scale))
        self._bar = (
            check.min if is_scored and not (isinstance(check, Means) and check.by == "judge") else None
        )
        setup = Setup(suite.folder, suite.judge_model, suite.target.answer_variables)
        self._cases = {case.id: case for case in with_ids(suite.cases, suite.target)}
        self._names = {plain_name(name) for case in suite.cases for name in case.vars}
        plan = CheckPlan([check], setup, from_model=False)
        self._rows = [row for row in rows if not (row.reviewed and plan.for_case(row.reviewed.case).is_empty)]
        self._ready = [self._prepare(plan, row) for row in self._rows]
        if suite.budget.usd is not None:
            require_prices(setup, [], judged=bool(check.judge_calls), where=check.where)
        self._graded: dict[int, Graded] = {}
        self._ranked: dict[int, Ranked] = {}

    def _prepare(self, plan: CheckPlan, row: LabelledRow) -> tuple[Case, BoundCheck, list[Output]]:
        if row.reviewed:
            return row.reviewed.case, plan.for_case(row.reviewed.case).bound[0], [row.reviewed.output]
        (row.side if self._paired else row.truth)("label")
        outputs = [row.text(part) for part in (("output_1", "output_2") if self._paired else ("output",))]
        expected = row.parts.get("expected")
        expected = None if expected == "" else expected
        case = Case(id=row.id, vars=self._variables(row), expected=expected, where=row.where)
        private_values.add_columns(case.vars)
        return case, plan.for_case(case).bound[0], list(map(Output, outputs))

    def _variables(self, row: LabelledRow) -> dict[str, Any]:
        """What was asked, and nothing that tells the judge what others made of the answer."""
        if row.is_of_a_report:
            # A report has the variables as one text, masked and cut.
            known = self._cases.get(row.id) if row.vars["suite"] == self._suite.name else None
            return known.vars if known else {"input": row.vars["input"]}
        return {
            name: value
            for name, value in row.vars.items()
            if plain_name(name) in self._names or not re.fullmatch(_REMARKS, plain_name(name))
        }

    async def ask(self, session: Session) -> None:
        wallet = session.wallet(self._suite.name, self._suite.budget)

        async def ask_one(place: int) -> None:
            row, (case, bound, outputs) = self._rows[place], self._ready[place]
            caller = Caller(session, wallet, 0)
            sent = row.reviewed.sent if row.reviewed else ()
            standing = row.reviewed.standing.get(bound.key) if row.reviewed else None
            answers = [Answer(output, sent, case, caller) for output in outputs]
            if self._in_orders:
                self._ranked[place] = await _in_both_orders(row, bound.check, answers)
            elif self._paired:
                verdicts = [await bound.judge(answer) for answer in answers]
                self._ranked[place] = _by_scores(row, *map(self._points, verdicts))
                self._ranked[place].reason = " | ".join(filter(None, (each.reason for each in verdicts)))
            elif (verdict := standing or await bound.judge(answers[0])).outcome != "skipped":
                passed = None if verdict.outcome == "error" else verdict.outcome == "pass"
                score = None if self._bar is None else verdict.score
                self._graded[place] = Graded(
                    row.id, bool(row.truth("label")), passed, score, verdict.reason, outputs[0].text
                )
            session.progress.drawn += 1

        session.progress.planned += len(self._rows)
        await session.each(range(len(self._rows)), ask_one)
        # Verdicts that were never asked for say nothing of the judge.
        if why := session.dispatcher.stopped or wallet.ran_out:
            raise NoVerdict(f"stopped: {why}. The verdicts so far are cached.")
        silent = [i.reason for i in (self._ranked or self._graded).values() if i.is_silent]
        if silent and len(silent) == len(self._ranked or self._graded):
            raise NoVerdict(f"the check gave no verdict at all: {silent[0]}")

    def result(self, name: str, group: str) -> Calibration:
        places = [place for place, row in enumerate(self._rows) if row.group == group]
        if self._paired:
            return of_ranked(name, [self._ranked[place] for place in places], has_orders=self._in_orders)
        return of_graded(name, [self._graded[place] for place in places if place in self._graded], self._bar)

    @property
    def has_result(self) -> bool:
        """False where the check's `when` held for no answer."""
        return bool(self._graded or self._ranked)

    def _points(self, verdict: Verdict) -> float | None:
        if verdict.outcome == "error":
            return None
        return (
            float(verdict.outcome == "pass") if self._bar is None or verdict.score is None else verdict.score
        )


async def _in_both_orders(row: LabelledRow, check: Check, answers: list[Answer]) -> Ranked:
    assert isinstance(check, Judge)
    label = row.side("label") or TIE
    try:
        results = await check.in_both_orders(answers[0], answers[0].text, answers[1].text)
    except NoVerdict as error:
        return Ranked(row.id, label, {False: None, True: None}, str(error))
    winners: list[int | None] = [{1.0: 1, 0.0: 2}.get(points, TIE) for points, _ in results]
    reason = next((why for winner, (_, why) in zip(winners, results, strict=True) if winner != label), "")
    return Ranked(row.id, label, {False: winners[0], True: winners[1]}, reason)


def _has(rows: Sequence[LabelledRow], part: str) -> bool:
    return any(row.word(part) for row in rows)


def _output(row: LabelledRow) -> str:
    return row.text("output") if row.word("output") else ""


def _by_scores(row: LabelledRow, first: float | None, second: float | None) -> Ranked:
    winner = None if first is None or second is None else TIE if first == second else 1 + (second > first)
    return Ranked(row.id, row.side("label") or TIE, {False: winner})


def _recorded_pairs(rows: Sequence[LabelledRow]) -> list[Ranked]:
    pairs: dict[str, Ranked] = {}
    for row in rows:
        label, swapped = row.side("label") or TIE, bool(row.truth("swapped"))
        pair = pairs.setdefault(row.id, Ranked(row.id, label, {}))
        if swapped in pair.winners:
            raise SuiteError(
                f"`{row.id}` already has a verdict in this order. If the file holds several judges, "
                "name the columns that tell them apart, like `--by judge`.",
                row.where,
            )
        if pair.label != label:
            raise SuiteError(f"`{row.id}` has two labels. A swap must not change the label.", row.where)
        pair.winners[swapped] = row.side("winner")
    return list(pairs.values())
