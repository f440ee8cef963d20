"""A suite as it was at a git ref, made ready to answer today's cases."""

from collections.abc import Collection

from msgspec import Struct, structs

from stillgood.checks.base import Setup
from stillgood.checks.plan import CheckPlan
from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.engine.identity import case_fingerprint, pair_cases, twins_among, with_ids
from stillgood.engine.prepare import PreparedCase, PreparedSuite
from stillgood.engine.suite import Suite
from stillgood.store.baseline import entry_name


class EarlierCase(Struct):
    """One of today's cases, as the earlier target is asked it."""

    prepared: PreparedCase
    keys: frozenset[str]
    """Of the checks that it had then."""
    critical: frozenset[str]
    request: str | None


class EarlierSuite:
    """Making one raises `SuiteError` if the suite was faulty. None of its code is run."""

    def __init__(self, then: Suite, now: PreparedSuite) -> None:
        self._then, self._now = then, now
        self._setup = Setup(then.folder, then.judge_model)
        self._plan = CheckPlan(then.checks, self._setup, from_model=then.target.from_model)
        self._cases = {entry_name(case.id): case for case in with_ids(then.cases, then.target)}
        self.target = now.target.as_of(then.target)
        # Of today's variables, only those that the earlier cases had too can tell them apart.
        had = {name.lower() for case in then.cases for name in case.vars}
        read = None if now.variables_read is None else had.intersection(now.variables_read)
        twins = twins_among(self._cases)
        earlier: dict[str, tuple[str, Collection[str]]] = {
            name: (case_fingerprint(case, then.target, read), self._keys_of(case) if name in twins else ())
            for name, case in self._cases.items()
        }
        today = [each.case for each in now.all_cases]
        contents = [{case_fingerprint(case, now.target, read)} for case in today]
        self.pairing = pair_cases(today, now.target, contents, earlier, now.keys_of)

    def case_like(self, prepared: PreparedCase) -> EarlierCase | None:
        """None for a case that is new or edited, or that could not run then."""
        if (name := self.pairing.same.get(prepared.case.id)) is None:
            return None
        old = self._cases[name]
        # A recorded answer differs between the two, and so may a variable that only the old prompt read.
        asked = structs.replace(prepared.case, vars=prepared.case.vars | old.vars)
        try:
            self.target.admit(asked, self._now.setup)
            keys = self._keys_of(old)
        except SuiteError:
            return None
        critical, request = self._plan.critical_for(old), self.target.request_key(asked)
        return EarlierCase(structs.replace(prepared, case=asked), keys, critical, request)

    def _keys_of(self, old: Case) -> frozenset[str]:
        return self._plan.keys_for(old) | self._then.target.check_keys(old, self._setup)
