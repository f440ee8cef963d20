"""Tests the checks themselves, on answers that are known to be bad."""

from msgspec import Struct, structs

from stillgood.calls.caller import Caller
from stillgood.checks.plan import CaseChecks
from stillgood.core.chat import Output
from stillgood.core.errors import SuiteError
from stillgood.core.run import RunVerdict
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.sampling import Sampler
from stillgood.engine.suite import Reject
from stillgood.text.strings import as_text, quoted, suggest


class _Ready(Struct):
    reject: Reject
    checks: CaseChecks


class Rejects:
    def __init__(self, prepared: PreparedSuite) -> None:
        self.findings: list[tuple[RunVerdict, str]] = []
        """One for each bad answer that was not refused."""
        self._prepared = prepared
        self._ready = [self._prepare(reject) for reject in prepared.suite.rejects]

    async def judge(self, sampler: Sampler) -> None:
        async def judge_one(ready: _Ready) -> None:
            reject = ready.reject
            caller = Caller(sampler.session, sampler.wallet, 0)
            verdicts = await ready.checks.apply(Output(as_text(reject.output)), (), caller)
            asked = [v for v in verdicts if reject.by in (None, v.name, v.key.partition(":")[0])]
            if not asked:
                hint = suggest(reject.by or "", {verdict.name for verdict in verdicts})
                raise SuiteError(f"`by: {reject.by}` names no check. {hint}", reject.where)
            if any(verdict.outcome == "fail" for verdict in asked):
                return
            answer = f"The known bad answer {quoted(reject.output, 50)}" + (
                f" ({reject.where})" if reject.where else ""
            )
            if error := next((verdict for verdict in asked if verdict.outcome == "error"), None):
                self.findings.append(("undecided", f"{answer} could not be judged: {error.reason}."))
            else:
                by = f"`{reject.by}`" if reject.by else "any check"
                self.findings.append(("fail", f"{answer} was not refused by {by}. Tighten the checks."))

        await sampler.session.each(self._ready, judge_one)

    def _prepare(self, reject: Reject) -> _Ready:
        cases = {each.case.id: each.case for each in self._prepared.all_cases}
        if reject.case is None:
            case = structs.replace(self._prepared.all_cases[0].case, checks=())
        elif reject.case in cases:
            case = cases[reject.case]
        else:
            raise SuiteError(f"there is no case `{reject.case}`. {suggest(reject.case, cases)}", reject.where)
        expected = case.expected if reject.expected is None else reject.expected
        case = structs.replace(case, vars=case.vars | reject.vars, expected=expected)
        return _Ready(reject, self._prepared.plan.for_case(case))
