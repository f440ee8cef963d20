"""One step of a chain, with its checks."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs

from stillgood.calls.caller import Caller
from stillgood.checks import options
from stillgood.checks.base import Check, Setup
from stillgood.checks.plan import FINISHED, CheckPlan
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError, Where
from stillgood.core.verdict import Outcome, Verdict
from stillgood.targets.base import Attempt, Outline, Target
from stillgood.text.strings import as_text, suggest
from stillgood.text.templates import Template

_USABLE = "usable"
_PARTS = ("output", "json")
_TAG = re.compile(r"\{[{%][^{}]*+")
_OPTIONAL = re.compile(r"\bdefined\b|\|\s*default\b")
UNKNOWN_YET = {"output": "text", "json": {}}


class Link(Struct):
    """One step of a chain."""

    name: str
    target: Target
    checks: Sequence[Check] = ()


class ReadyLink:
    """A step's checks. One that names an earlier step can be prepared only once that step has answered."""

    def __init__(self, link: Link, earlier: Sequence[str], setup: Setup, is_last: bool) -> None:
        self.name, self.target = link.name, link.target
        self.earlier = earlier
        self.needs = [name for name in earlier if name in link.target.variables]
        self.setup = structs.replace(setup, answer_variables=link.target.answer_variables)
        self.late: dict[str, Check] = {}
        self.late_variables: set[str] = set()
        early = []
        for check in link.checks:
            chosen = options.chosen(check)
            written = as_text(chosen)
            refuse_unknown_parts(written, earlier, check.where)
            named = _variables_in([chosen[name] for name in options.templated(check, chosen)], check.where)
            if not {*named, *re.findall(r"\bvars\W{1,2}(\w+)", check.when or "")}.isdisjoint(earlier):
                self.late_variables |= set() if check.when or _OPTIONAL.search(written) else named
                self.late[f"{check.typed_key}:{options.digest(chosen)}"] = check
            else:
                early.append(check)
        # The last step's answer is the chain's, and `finished` is asked of that anyway.
        self.plan = CheckPlan(early, self.setup, from_model=link.target.from_model and not is_last)
        self._own = [*self.late, *([] if is_last else [_USABLE])]

    def keyed(self, keys: Iterable[str]) -> set[str]:
        return {f"{self.name}.{key}" for key in keys}

    def keys(self, of_target: Iterable[str], of_checks: Iterable[str]) -> set[str]:
        return self.keyed([*of_target, *of_checks, *self._own])

    def renamed(self, verdict: Verdict) -> Verdict:
        return structs.replace(verdict, name=f"{self.name}.{verdict.name}", key=f"{self.name}.{verdict.key}")

    def usable(self, outcome: Outcome, reason: str = "") -> Verdict:
        return self.renamed(Verdict(_USABLE, outcome, reason, key=_USABLE))

    async def judge(self, attempt: Attempt, case: Case, caller: Caller) -> list[Verdict]:
        """Raises `SuiteError` where a check needs what an earlier step did not give."""
        verdicts = list(attempt.verdicts)
        if attempt.answered:
            verdicts += await self.plan.for_case(case).apply(
                attempt.output, attempt.sent, caller, alone=False
            )
            for key, check in self.late.items():
                ready = CheckPlan([check], self.setup, from_model=False).for_case(case)
                verdict, *_ = await ready.apply(attempt.output, attempt.sent, caller)
                verdicts.append(structs.replace(verdict, key=key))
        return [self.renamed(one) for one in verdicts if one.key != FINISHED or _USABLE in self._own]


def case_for(link: ReadyLink, case: Case, answers: dict[str, Any]) -> Case:
    """Images go to the first step alone."""
    images = () if link.earlier else case.images
    return structs.replace(case, vars=case.vars | answers, checks=(), images=images)


def admit_link(link: ReadyLink, case: Case) -> Outline:
    """A template that reads an earlier step may not render until that step has answered."""
    _require(link.late_variables, case.template_variables, None)
    try:
        return link.target.admit(case, link.setup)
    except SuiteError as error:
        if not link.needs:
            raise
        if not _OPTIONAL.search(" ".join(link.target.version().prompts.values())):
            _require(link.target.variables, case.vars, error.where)
        return Outline(link.target.check_keys(case, link.setup))


def _require(names: Iterable[str], variables: dict[str, Any], where: Where | None) -> None:
    if missing := sorted(set(names) - variables.keys()):
        raise SuiteError(f"no variable `{missing[0]}`. {suggest(missing[0], variables)}", where) from None


def _variables_in(value: Any, where: Where | None) -> set[str]:
    if isinstance(value, str):
        return set(Template(value, where).variables)
    plain = msgspec.to_builtins(value, enc_hook=str)
    items = plain.values() if isinstance(plain, dict) else plain if isinstance(plain, list | tuple) else ()
    return {name for item in items for name in _variables_in(item, where)}


def refuse_unknown_parts(text: str, steps: Sequence[str], where: Where | None) -> None:
    for step, part in re.findall(r"(?<![\w.])(\w++)\.(\w++)", " ".join(_TAG.findall(text))):
        if step in steps and part not in _PARTS:
            raise SuiteError(
                f"a step has no `{part}`. Write `{step}.output`, or `{step}.json.{part}`.", where
            )
