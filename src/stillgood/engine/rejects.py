"""Tests the checks themselves, on answers that are known to be bad."""

from msgspec import structs

from stillgood.checks.plan import CaseChecks
from stillgood.core.chat import Output
from stillgood.core.errors import SuiteError
from stillgood.core.run import RunVerdict
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.sampling import Sampler
from stillgood.engine.suite import Reject
from stillgood.text.strings import as_text, quoted, suggest


class Rejects:
    """A suite's known bad answers, each with the checks that should refuse it."""

    def __init__(self, prepared: PreparedSuite) -> None:
        self._ready = [(reject, _checks_for(reject, prepared)) for reject in prepared.suite.rejects]

    async def judge(self, sampler: Sampler) -> list[tuple[RunVerdict, str]]:
        """An objection for each bad answer that was not refused."""
        return list(
            filter(None, await sampler.session.each(self._ready, lambda each: _judge(*each, sampler)))
        )


def _checks_for(reject: Reject, prepared: PreparedSuite) -> CaseChecks:
    cases = {each.case.id: each.case for each in prepared.all_cases}
    if reject.case is None:
        case = structs.replace(prepared.all_cases[0].case, checks=())
    elif reject.case in cases:
        case = cases[reject.case]
    else:
        raise SuiteError(f"there is no case `{reject.case}`. {suggest(reject.case, cases)}", reject.where)
    expected = case.expected if reject.expected is None else reject.expected
    return prepared.plan.for_case(structs.replace(case, vars=case.vars | reject.vars, expected=expected))


async def _judge(reject: Reject, checks: CaseChecks, sampler: Sampler) -> tuple[RunVerdict, str] | None:
    verdicts = await checks.apply(Output(as_text(reject.output)), (), sampler.caller(0))
    asked = [each for each in verdicts if reject.by in (None, each.name, each.key.partition(":")[0])]
    if not asked:
        hint = suggest(reject.by or "", {verdict.name for verdict in verdicts})
        raise SuiteError(f"`by: {reject.by}` names no check. {hint}", reject.where)
    if any(verdict.outcome == "fail" for verdict in asked):
        return None
    answer = f"The known bad answer {quoted(reject.output, 50)}{f' ({reject.where})' if reject.where else ''}"
    if error := next((verdict for verdict in asked if verdict.outcome == "error"), None):
        return "undecided", f"{answer} could not be judged: {error.reason.removesuffix('.')}."
    by = f"`{reject.by}`" if reject.by else "any check"
    return "fail", f"{answer} was not refused by {by}. Tighten the checks."
