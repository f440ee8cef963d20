"""One suite file."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from stillgood.checks.base import Setup
from stillgood.core.case import Case, variable_names
from stillgood.core.errors import Where, errors_at
from stillgood.engine.suite import Suite
from stillgood.loading.cases.sources import read_cases
from stillgood.loading.cases.uses import Uses
from stillgood.loading.conversion import build
from stillgood.loading.suite_keys import SuiteKeys, as_list
from stillgood.loading.suites.discovery import baseline_of, suite_stem
from stillgood.loading.suites.extends import Lineage
from stillgood.loading.targets import APPLICATION_KINDS, Context, as_spec, read_target, tests_any
from stillgood.models.registry import open_model
from stillgood.store.files import Folder, shown
from stillgood.store.yaml_tree import place
from stillgood.targets.base import Target
from stillgood.text.strings import valid
from stillgood.text.templates import render_all

if TYPE_CHECKING:
    from stillgood.targets.app.earlier.export import Export


class SuiteReader:
    """A suite file whose keys are valid, and from which the suite can be built."""

    part = ""
    traits = ()

    def __init__(self, folder: Folder, name: str) -> None:
        self._folder = folder
        self.path = folder.path / name
        self.baseline = baseline_of(self.path)
        self._where = Where(shown(self.path))
        lineage = Lineage(folder, name)
        self._text = "\n".join(lineage.texts.values())
        self._written: Any = lineage.merged()
        self._keys = build(SuiteKeys, self._written, self._where, "the suite")
        self.is_deployed = tests_any(self._keys, "http")
        self.runs_code = tests_any(self._keys, *APPLICATION_KINDS)

    def suite(
        self, model: str | None = None, export: "Export | None" = None, variables: Iterable[str] = ()
    ) -> Suite:
        """`export` and `variables` are as in `Context`."""
        keys, folder, stem = self._keys, self._folder, suite_stem(self.path)
        judge = as_spec(keys.judge_model)
        if judge:
            with errors_at(self._at("judge_model")):
                open_model(judge, folder.path)
        context = Context(
            setup=Setup(folder, judge),
            checks=keys.checks,
            budget=keys.budget,
            model_id=model,
            export=export,
            variables=frozenset(variables),
        )
        target = self._target(context)
        named = {*target.possible_variables, *self._variables_named()}
        checks = [*keys.checks, *(check for link in keys.chain or () for check in link.checks)]
        uses = Uses(folder, named, checks, self._text, target.reads_any_variable)
        cases = read_cases(keys.cases, uses, self._at("cases"))
        for key, paths in (("images", keys.images), ("files", keys.files)):
            if paths:
                self._attach(key, as_list(paths), cases)
        return Suite(
            target=target.fitted(variable_names(cases)),
            cases=cases,
            checks=keys.checks,
            name=keys.name or valid(self.path.resolve().parent.name if stem == "stillgood" else stem),
            gate=keys.gate,
            budget=keys.budget,
            judge_model=judge,
            rejects=keys.rejects,
            baseline=self.baseline,
            folder=folder,
            file=self.path,
        )

    def _target(self, context: Context) -> Target:
        if self._keys.chain is None:
            return read_target(self._keys, self._written, self._where, context)
        from stillgood.loading.chains import read_chain

        return read_chain(self._keys, self._written, self._where, context)

    def _at(self, key: str) -> Where:
        return place(self._written, key, self._where) if key in self._written else self._where

    def _variables_named(self) -> set[str]:
        """Roughly, the variables in checks. They only guide how columns are matched."""
        found = re.findall(r"\bvars\.(\w+)|\{\{-?\s*(\w+)", self._text)
        return {in_expression or in_template for in_expression, in_template in found} - {"expected"}

    def _attach(self, key: str, written: list[str], cases: list[Case]) -> None:
        for case in cases:
            with errors_at(self._at(key)):
                paths = render_all(written, case.vars)
            case.images = [*case.images, *filter(str.strip, paths)]
