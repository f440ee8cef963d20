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
from stillgood.text.templates import Template, texts_in

_USABLE = "usable"
_PARTS = ("output", "json")
_TAG = re.compile(r"\{[{%][^{}]*+")
_OPTIONAL = re.compile(r"\bdefined\b|\|\s*default\b")
_UNKNOWN_YET = {"output": "text", "json": {}}


class Link(Struct):
    """One step of a chain."""

    name: str
    target: Target
    checks: Sequence[Check] = ()


class ReadyLink:
    """A step with its checks prepared. A late check names an earlier step, so it waits for that answer."""

    def __init__(self, link: Link, earlier: Sequence[str], setup: Setup, is_last: bool) -> None:
        self.name, self.target = link.name, link.target
        self.earlier = earlier
        self.needs = [name for name in earlier if name in link.target.variables]
        self._setup = structs.replace(setup, answer_variables=link.target.answer_variables, inputs=None)
        self._is_last = is_last
        self._late: dict[str, Check] = {}
        self._late_variables: set[str] = set()
        early = [check for check in link.checks if not self._put_off(check)]
        # The last step's answer is the chain's, and `finished` is asked of that anyway.
        self._plan = CheckPlan(early, self._setup, from_model=link.target.from_model and not is_last)

    def _put_off(self, check: Check) -> bool:
        """Keeps `check` for later if it is a late one, and returns whether it is."""
        chosen = options.chosen(check)
        written = as_text(chosen)
        refuse_unknown_parts(written, self.earlier, check.where)
        named = _variables_in([chosen[name] for name in options.templated(check, chosen)], check.where)
        if {*named, *re.findall(r"\bvars\W{1,2}(\w+)", check.when or "")}.isdisjoint(self.earlier):
            return False
        if not (check.when or _OPTIONAL.search(written)):
            self._late_variables |= named
        self._late[f"{check.typed_key}:{options.digest(chosen)}"] = check
        return True

    def asked(self, case: Case, answers: dict[str, Any] | None = None) -> Case:
        """The case as this step gets it, with the earlier answers. Images go to the first step alone."""
        variables = case.vars | (answers or dict.fromkeys(self.earlier, _UNKNOWN_YET))
        return structs.replace(case, vars=variables, checks=(), images=() if self.earlier else case.images)

    def admit(self, case: Case) -> Outline:
        case, late = self.asked(case), self._late
        _require(self._late_variables, case.template_variables, None)
        outline, checks = self._admit_target(case), self._plan.for_case(case)
        return Outline(
            self._keys(outline.keys | checks.keys),
            self._keyed([*outline.critical, *checks.critical, *(key for key in late if late[key].critical)]),
            judges=checks.always_judges or any(check.when is None for check in late.values()),
            calls=outline.calls,
            judge_calls=checks.judge_calls + sum(check.judge_calls for check in late.values()),
        )

    def check_keys(self, case: Case, setup: Setup) -> frozenset[str]:
        case = self.asked(case)
        return self._keys(self.target.check_keys(case, setup) | self._plan.keys_for(case))

    def _admit_target(self, case: Case) -> Outline:
        try:
            return self.target.admit(case, self._setup)
        except SuiteError as error:
            # A template that reads an earlier step may not render until that step has answered.
            if not self.needs:
                raise
            if not _OPTIONAL.search(" ".join(self.target.version().prompts.values())):
                _require(self.target.variables, case.vars, error.where)
            return Outline(self.target.check_keys(case, self._setup))

    def _keys(self, early: Iterable[str]) -> frozenset[str]:
        return self._keyed([*early, *self._late, *([] if self._is_last else [_USABLE])])

    def _keyed(self, keys: Iterable[str]) -> frozenset[str]:
        return frozenset(f"{self.name}.{key}" for key in keys)

    def _renamed(self, verdict: Verdict) -> Verdict:
        return structs.replace(verdict, name=f"{self.name}.{verdict.name}", key=f"{self.name}.{verdict.key}")

    def usable(self, outcome: Outcome, reason: str = "") -> Verdict:
        return self._renamed(Verdict(_USABLE, outcome, reason, key=_USABLE))

    async def judge(self, attempt: Attempt, case: Case, caller: Caller) -> list[Verdict]:
        """The step's verdicts. Raises `SuiteError` where a check needs what an earlier step did not give."""
        verdicts = list(attempt.verdicts)
        if attempt.answered:
            checks = self._plan.for_case(case)
            attempt.wants_refusal |= checks.wants_refusal
            verdicts += await checks.apply(
                attempt.output, attempt.sent, caller, alone=False, wants_refusal=attempt.wants_refusal
            )
            for key, check in self._late.items():
                checks = CheckPlan([check], self._setup, from_model=False).for_case(case)
                verdict, *_ = await checks.apply(attempt.output, attempt.sent, caller)
                verdicts.append(structs.replace(verdict, key=key))
        return [self._renamed(one) for one in verdicts if not (self._is_last and one.key == FINISHED)]


def _require(names: Iterable[str], variables: dict[str, Any], where: Where | None) -> None:
    if missing := sorted(set(names) - variables.keys()):
        raise SuiteError(f"no variable `{missing[0]}`. {suggest(missing[0], variables)}", where) from None


def _variables_in(value: Any, where: Where | None) -> set[str]:
    texts = texts_in(msgspec.to_builtins(value, enc_hook=str))
    return {name for text in texts for name in Template(text, where).variables}


def refuse_unknown_parts(text: str, steps: Sequence[str], where: Where | None) -> None:
    for step, part in re.findall(r"(?<![\w.])(\w++)\.(\w++)", " ".join(_TAG.findall(text))):
        if step in steps and part not in _PARTS:
            raise SuiteError(
                f"a step has no `{part}`. Write `{step}.output`, or `{step}.json.{part}`.", where
            )
