"""Validates a suite in full, before any call, and selects its cases."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct, structs

from stillgood.calls.options import Options
from stillgood.checks.base import Setup
from stillgood.checks.plan import CaseChecks, CheckPlan
from stillgood.core.case import Case
from stillgood.core.chat import Usage
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.engine.identity import (
    MatchedBaseline,
    case_fingerprint,
    variables_read,
    with_ids,
)
from stillgood.engine.suite import Suite
from stillgood.models.base import Model, Provider
from stillgood.store.baseline import FORMAT, Baseline, read_baseline
from stillgood.store.environment import learn_environment
from stillgood.store.files import refuse_inputs, shown
from stillgood.store.goldens import Goldens
from stillgood.targets.base import Outline
from stillgood.targets.unsent import refuse_unsent
from stillgood.text.privacy import private_values
from stillgood.text.strings import fingerprint, suggest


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
        if self.target.redrawable and not self.target.reads_any_variable:
            self.setup.inputs = self.target.variables
        if not suite.cases:
            raise SuiteError(
                "the suite has no cases, so nothing would be tested. Add one, or try `stillgood draft`.",
                self.where,
            )
        learn_environment([suite.folder.path])
        private_values.add_columns([case.vars for case in suite.cases])
        self.plan = CheckPlan(suite.checks, self.setup, from_model=self.target.from_model)
        self._written = with_ids(suite.cases, self.target)
        self.all_cases = [self._admit(case) for case in self._written]
        if self.target.has_prompt and not self.target.reads_any_variable:
            with errors_at(self.where):
                refuse_unsent(self._written, self.target, suite.checks, suite.folder)
        self.selected = [each for each in self.all_cases if _is_selected(each.case, options)]
        self.cases = [each for each in self.selected if _is_in_shard(each.case, options.shard)]
        if self.gate.macro_f1 is not None:
            self._require_labels()
        if suite.budget.usd is not None:
            self._require_prices()
        for path in options.outputs:
            self._refuse_as_output(path)

    @property
    def partial(self) -> bool:
        return len(self.selected) < len(self.all_cases)

    @property
    def goldens(self) -> list[Goldens]:
        return [each for each in self.setup.opened.values() if isinstance(each, Goldens)]

    @cached_property
    def keys(self) -> frozenset[str]:
        """Those of the checks of any case."""
        return frozenset[str]().union(*{each.keys for each in self.all_cases})

    @cached_property
    def critical(self) -> frozenset[str]:
        return frozenset[str]().union(*{each.critical for each in self.all_cases})

    @cached_property
    def variables_read(self) -> list[str] | None:
        return variables_read(self._written, self.suite.checks, self.target, self.setup)

    @cached_property
    def on_disk(self) -> MatchedBaseline | None:
        """The suite's baseline, if it has one."""
        return self._upgraded(self._as_read) if self._as_read else None

    def matched(self, baseline: Baseline) -> MatchedBaseline:
        return self._upgraded(self._matched_as_read(baseline))

    def keys_of(self, case: Case) -> frozenset[str]:
        """Even before it is prepared."""
        return self.plan.keys_for(case) | self.target.check_keys(case, self.setup)

    def fingerprint(self, case: Case) -> str:
        return case_fingerprint(case, self.target, self.variables_read)

    def selected_names(self, names: list[str]) -> list[str]:
        """Those of the cases that are gone which the filter would have selected. Their tags are unknown."""
        if self.options.ids is not None and not self.partial:
            return names
        return [name for name in names if _is_selected(Case(id=name), self.options)]

    @cached_property
    def _as_read(self) -> MatchedBaseline | None:
        path = self.suite.baseline
        baseline = read_baseline(path, mend=self.options.accepting) if path else None
        return self._matched_as_read(baseline) if baseline else None

    def _matched_as_read(self, baseline: Baseline) -> MatchedBaseline:
        return MatchedBaseline(baseline, self._written, self.target, self.variables_read, self.keys_of)

    def _upgraded(self, matched: MatchedBaseline) -> MatchedBaseline:
        if matched.baseline.format < FORMAT:
            from stillgood.engine.migration import upgrade

            entries = [(each.checks.bound, matched.entry(each.case)) for each in self.all_cases]
            upgrade(matched.baseline, self.setup.former_keys, entries)
        return matched

    def _accepted_answer(self, case: Case) -> str | None:
        entry = self._as_read.entry(case) if self._as_read else None
        return entry.answer if entry else None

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

    def _refuse_as_output(self, path: Path) -> None:
        """Only now are the files known that checks and cases name."""
        if any(goldens.would_take(path) for goldens in self.goldens):
            raise SuiteError(
                f"{shown(path)} is a case's golden, which the report would replace. Name another."
            )
        refuse_inputs([path], self.suite.inputs)

    def _require_labels(self) -> None:
        if not any(step.check.classifies for each in self.all_cases for step in each.checks.bound):
            raise SuiteError(
                "the gate has `macro_f1`, but no check gives a label. Add one, like `label: [bug, billing]`.",
                self.where,
            )

    def _require_prices(self) -> None:
        judged = any(each.checks.judge_calls or each.outline.judge_calls for each in self.all_cases)
        if not (judged or self.target.models or self.target.tapping) and self.target.redrawable:
            raise SuiteError(
                "this target's cost is unknown, so no dollar budget can hold. Limit `calls` or `seconds`.",
                self.where,
            )
        require_prices(self.setup, self.target.models, judged=judged, where=self.where)


def require_prices(setup: Setup, models: Sequence[Model], *, judged: bool, where: Where | None) -> None:
    """Of `models`, of those that the prepared checks use, and of the judge if anything is `judged`."""
    from stillgood.models.encoders import Encoder
    from stillgood.models.prices import advice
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
            f"Give the model `price: {{input, output}}`, in dollars per million tokens. {advice()}".rstrip(),
            where,
        )


def prepare(suites: Sequence[Suite], options: Options) -> list[PreparedSuite]:
    """Every suite, validated. Some case is selected, and each keyword and tag matches one."""
    prepared = []
    for suite in suites:
        with suite.folder.environment:
            prepared.append(PreparedSuite(suite, options))
    if not any(suite.selected for suite in prepared):
        total = sum(len(suite.all_cases) for suite in prepared)
        raise SuiteError(
            f"no cases ran: the filter matches none of {total:,}. -k looks in ids, --tag in tags."
        )
    cases = [each.case for suite in prepared for each in suite.all_cases]
    for word in options.keywords:
        if not any(word.lower() in case.id.lower() for case in cases):
            raise SuiteError(f"-k {word} matches no case's id. Mend it, or leave it out.")
    for tag in options.tags:
        if tag.lower() not in (tags := {each.lower() for case in cases for each in case.tags}):
            raise SuiteError(f"no case has the tag `{tag}`. {suggest(tag, tags)}")
    return prepared


def _is_selected(case: Case, options: Options) -> bool:
    return (
        (options.ids is None or case.id in options.ids)
        and (not options.keywords or any(word.lower() in case.id.lower() for word in options.keywords))
        and (not options.tags or not {t.lower() for t in options.tags}.isdisjoint(map(str.lower, case.tags)))
    )


def _is_in_shard(case: Case, shard: tuple[int, int] | None) -> bool:
    """By its id alone, so that adding a case moves no other."""
    return shard is None or int(fingerprint(case.id), 16) % shard[1] == shard[0] - 1
