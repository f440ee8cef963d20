"""Validates a suite in full, before any call, and selects its cases."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct, structs

from stillgood.calls.options import Options
from stillgood.checks.base import Setup
from stillgood.checks.plan import CaseChecks, CheckPlan
from stillgood.core.case import Case
from stillgood.core.chat import Usage
from stillgood.core.errors import SuiteError, Where
from stillgood.engine.suite import Suite
from stillgood.models.base import Model, Provider
from stillgood.store.baseline import Baseline, entry_name, read_baseline
from stillgood.store.files import shown
from stillgood.store.goldens import Goldens
from stillgood.targets.base import Outline, Target
from stillgood.text.strings import fingerprint


class PreparedCase(Struct, gc=False):
    """A case with its checks, and what the target adds to them."""

    case: Case
    checks: CaseChecks
    outline: Outline

    @property
    def keys(self) -> frozenset[str]:
        return self.checks.keys | self.outline.keys if self.outline.keys else self.checks.keys

    @property
    def critical(self) -> frozenset[str]:
        return self.checks.critical | self.outline.critical if self.outline.critical else self.checks.critical


class PreparedSuite:
    """A validated suite. `cases` are the selected ones in this shard, though a filter hides no mistake."""

    def __init__(self, suite: Suite, options: Options) -> None:
        self.suite = suite
        self.where = Where(shown(suite.file)) if suite.file else None
        self.options = options
        self.target = suite.target
        self.gate = structs.replace(suite.gate, samples=options.samples) if options.samples else suite.gate
        self.setup = Setup(
            suite.folder, suite.judge_model, self.target.answer_variables, self._accepted_answer
        )
        if not suite.cases:
            raise SuiteError("the suite has no cases, so nothing would be tested. Add one.", self.where)
        self.plan = CheckPlan(suite.checks, self.setup, from_model=self.target.from_model)
        self.all_cases = [self._admit(case) for case in with_ids(suite.cases, self.target)]
        self.selected = [each for each in self.all_cases if _is_selected(each.case, options)]
        self.cases = [each for each in self.selected if _is_in_shard(each.case, options.shard)]
        if suite.budget.usd is not None:
            self._require_prices()

    @property
    def partial(self) -> bool:
        return len(self.selected) < len(self.all_cases)

    @property
    def goldens(self) -> list[Goldens]:
        return [each for each in self.setup.opened.values() if isinstance(each, Goldens)]

    @cached_property
    def baseline(self) -> Baseline | None:
        return read_baseline(self.suite.baseline) if self.suite.baseline else None

    def _accepted_answer(self, case: Case) -> str | None:
        entry = self.baseline.cases.get(entry_name(case.id)) if self.baseline else None
        return entry.answer if entry and entry.case == case_fingerprint(case, self.target) else None

    def _admit(self, case: Case) -> PreparedCase:
        try:
            outline = self.target.admit(case, self.setup)
        except SuiteError as error:
            origin = f" ({case.where})" if error.where and case.where else ""
            message = f"case `{case.id}`{origin}: {error.message}"
            raise SuiteError(message, error.where or case.where or self.where, error.nameless) from error
        if outline.keys and any("golden:" in key for key in outline.keys):
            message = (
                "a golden holds a case's last answer, not a step's. Move `golden` to the suite's `checks`."
            )
            raise SuiteError(message, case.where or self.where)
        checks = self.plan.for_case(case)
        if checks.is_empty and not outline.judges:
            message = "no check applies to {}, so it could never fail. Add one under `checks`."
            raise SuiteError(
                message.format(f"case `{case.id}`"), case.where or self.where, message.format("it")
            )
        return PreparedCase(case, checks, outline)

    def _require_prices(self) -> None:
        judged = any(each.checks.judge_calls or each.outline.judge_calls for each in self.all_cases)
        if not judged and not self.target.models and self.target.redrawable:
            raise SuiteError(
                "this target's cost is unknown, so no dollar budget can hold. Limit `calls` or `seconds`.",
                self.where,
            )
        require_prices(self.setup, self.target.models, judged=judged, where=self.where)


def require_prices(setup: Setup, models: Sequence[Model], *, judged: bool, where: Where | None) -> None:
    """Of `models`, of those that the prepared checks use, and of the judge if anything is `judged`."""
    from stillgood.models.encoders import Encoder
    from stillgood.models.registry import open_model

    paid: list[Provider] = [
        *models,
        *(each for each in setup.opened.values() if isinstance(each, Encoder)),
    ]
    if judged and setup.judge_model:
        paid.append(open_model(setup.judge_model, setup.folder.path))
    if unpriced := [model.spec.id for model in paid if model.cost(Usage(1, 1)) is None]:
        raise SuiteError(
            f"a dollar budget cannot be kept, as the price of {unpriced[0]} is unknown. "
            "Give the model `price: {input, output}`, in dollars per million tokens.",
            where,
        )


def prepare(suites: Sequence[Suite], options: Options) -> list[PreparedSuite]:
    """Every suite, validated. At least one of them has a selected case."""
    prepared = [PreparedSuite(suite, options) for suite in suites]
    if not any(suite.selected for suite in prepared):
        total = sum(len(suite.all_cases) for suite in prepared)
        raise SuiteError(
            f"no cases ran: the filter matches none of {total:,}. -k looks in ids, --tag in tags."
        )
    return prepared


def case_fingerprint(case: Case, target: Target) -> str:
    """What a case asks and expects. A recorded answer is no part of it."""
    asked = {name.lower(): value for name, value in case.vars.items() if name not in target.answer_variables}
    if not (case.steps or case.mocks):
        return fingerprint(asked, case.expected, case.images)
    from stillgood.targets.agent.steps import script_digest

    return fingerprint(asked, case.expected, case.images, script_digest(case))


def with_ids(cases: Sequence[Case], target: Target) -> list[Case]:
    """The cases, each with an id of its own. One that is made up depends on no other case."""
    named: dict[str, Case] = {}
    for case in cases:
        if case.id and (first := named.setdefault(case.id, case)) is not case:
            origin = f" at {first.where}" if first.where else ""
            raise SuiteError(
                f"the id `{case.id}` is already used{origin}. Give each case its own.", case.where
            )
    uses = dict.fromkeys(named, 0)
    result = []
    for case in cases:
        only_answer = not case.id and target.answer_variables and case.vars.keys() <= target.answer_variables
        name = case.id or (
            fingerprint(case.vars, case.expected) if only_answer else case_fingerprint(case, target)
        )
        uses[name] = uses.get(name, 0) + 1
        unique = name if uses[name] == 1 else f"{name}-{uses[name]}"
        result.append(case if unique == case.id else structs.replace(case, id=unique))
    return result


def _is_selected(case: Case, options: Options) -> bool:
    return (
        (options.ids is None or case.id in options.ids)
        and (not options.keywords or any(word.lower() in case.id.lower() for word in options.keywords))
        and (not options.tags or not {t.lower() for t in options.tags}.isdisjoint(map(str.lower, case.tags)))
    )


def _is_in_shard(case: Case, shard: tuple[int, int] | None) -> bool:
    """By its id alone, so that adding a case moves no other."""
    return shard is None or int(fingerprint(case.id), 16) % shard[1] == shard[0] - 1
