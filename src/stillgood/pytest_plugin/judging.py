"""The verdict on all the marked tests together, or their new baseline."""

from collections.abc import Collection

from msgspec import Struct, structs

from stillgood.core.run import SuiteResult, worst
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.results import suite_result
from stillgood.engine.trial import Trial
from stillgood.gate import decide
from stillgood.pytest_plugin.as_suite import as_sample, prepared_suite
from stillgood.pytest_plugin.news import Census, MarkedResult
from stillgood.pytest_plugin.settings import Settings
from stillgood.pytest_plugin.showing import drawn
from stillgood.store.baseline import entry_name, read_baseline
from stillgood.text.strings import counted, shorten


class Ruling(Struct):
    """Each held failure is either blamed or tolerated, with the reason."""

    suite: SuiteResult | None = None
    blamed: dict[str, str] = {}
    tolerated: dict[str, str] = {}
    text: str = ""


def _prepared(results: list[MarkedResult], census: Census, settings: Settings) -> PreparedSuite:
    baseline = read_baseline(settings.baseline)
    absent = baseline.cases.keys() - {entry_name(each.id) for each in results} if baseline else set()
    return prepared_suite(results, absent - set(census.gone), settings)


def _first_failure(result: MarkedResult) -> str:
    failures = (verdict for vote in result.votes for verdict in as_sample(vote).problems)
    return shorten(next(failures).reason, 200)


def judge_marked(
    results: list[MarkedResult], held: Collection[str], census: Census, settings: Settings, _stopped: str
) -> Ruling:
    trial = Trial(_prepared(results, census, settings))
    evidence = trial.evidence
    evidence.share, evidence.whole, evidence.more_rounds = census.share, census.whole, False
    for tracked, result in zip(trial.cases, results, strict=True):
        tracked.evidence.replayed = result.replayed
        for vote in result.votes:
            tracked.add("follow_up" if vote.follow_up else "scheduled", as_sample(vote))
    suite = suite_result(trial)
    broken = 0
    for case, result in zip(suite.cases, results, strict=True):
        case.samples, case.sent = [run for vote in result.votes for run in vote.runs], result.prompt or None
        if case.samples[-1].error:
            case.status, broken = "error", broken + 1
    if broken:
        suite.verdict = worst([suite.verdict, "undecided"])
        suite.reasons.append(f"{counted(broken, 'test')} met an error, which is never forgiven.")

    statuses = {case.id: case.status for case in suite.cases}
    blamed: Collection[str] = ()
    if held and suite.verdict == "fail":
        uncritical = [structs.replace(case, critical=frozenset()) for case in evidence.cases]
        rate = structs.replace(evidence, cases=uncritical, reference="none")
        if settings.gate.pass_rate is not None and decide(rate).verdict == "fail":
            blamed = held
        elif not any(statuses[name] in ("fail", "regressed", "error") for name in statuses.keys() - held):
            # No one test is at fault: the suite has declined, or nothing passed.
            blamed = [name for name in held if statuses[name] != "known_failing"] or held
    words = {"fail": "within the pass rate", "known_failing": "known failing"}
    return Ruling(
        suite,
        dict.fromkeys(blamed, " ".join(suite.reasons)),
        {
            each.id: f"{words.get(statuses[each.id], statuses[each.id])}: {_first_failure(each)}"
            for each in results
            if each.id in held
        },
    )


def accept_marked(
    results: list[MarkedResult], held: Collection[str], census: Census, settings: Settings, stopped: str
) -> Ruling:
    from stillgood.approvals.accept import Acceptance
    from stillgood.calls.session import Session
    from stillgood.engine.running import wait_for
    from stillgood.reports.terminal.accept_view import show_outcome

    async def draw() -> Acceptance:
        async with Session(settings.options, settings.state) as session:
            prepared = _prepared(results, census, settings)
            acceptance = Acceptance(prepared, session, everything=True)
            await acceptance.draw()
            return acceptance

    acceptance = wait_for(draw())
    if stopped:
        acceptance.refusals.append(("undecided", f"Stopped: {stopped}."))
    if not acceptance.refusals:
        acceptance.write()
    return Ruling(
        tolerated={
            each.id: f"for the baseline: {_first_failure(each)}" for each in results if each.id in held
        },
        text=drawn(lambda screen: show_outcome(acceptance, screen)),
    )
