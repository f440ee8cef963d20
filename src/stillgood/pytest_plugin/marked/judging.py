"""The verdict on all the marked tests together, or their new baseline."""

from collections.abc import Collection

from msgspec import Struct, structs

from stillgood.core.approvals import Accepted
from stillgood.core.run import SuiteResult, worst
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.results import require_a_pass
from stillgood.engine.trial import Trial
from stillgood.gate import decide
from stillgood.pytest_plugin.marked.suite import marked_trial, prepared_suite
from stillgood.pytest_plugin.places import usual_place
from stillgood.pytest_plugin.results import Collected, MarkedResult
from stillgood.pytest_plugin.settings import Settings
from stillgood.store.baseline import entry_name, read_baseline
from stillgood.text.strings import counted, shorten

_STATUS_WORDS = {"fail": "within the pass rate", "known_failing": "known failing"}


class HeldFailures(Struct):
    """What becomes of the failures that were held back: each is blamed or else tolerated, with a reason."""

    blamed: dict[str, str] = {}
    tolerated: dict[str, str] = {}


def judge_marked(
    results: list[MarkedResult],
    held: Collection[str],
    collected: Collected,
    settings: Settings,
    *,
    alone: bool,
) -> tuple[SuiteResult, HeldFailures]:
    """`alone` says that no suite file ran beside them."""
    trial = marked_trial(_prepared(results, collected, settings), collected)
    _add_votes(trial, results)
    suite, broken = trial.result(), 0
    for case, result in zip(suite.cases, results, strict=True):
        case.samples, case.sent = [run for vote in result.votes for run in vote.runs], result.prompt or None
        if case.samples[-1].error:
            case.status, broken = "error", broken + 1
    if broken:
        suite.verdict = worst([suite.verdict, "undecided"])
        suite.reasons.append(f"{counted(broken, 'test')} met an error, which is never forgiven.")
    tolerated = {
        case.id: f"{_STATUS_WORDS.get(case.status, case.status)}: {_first_failure(result)}"
        for case, result in zip(suite.cases, results, strict=True)
        if case.id in held
    }
    if alone:
        require_a_pass([suite])
    blamed = _to_blame(trial, suite, held) if held and suite.verdict == "fail" else ()
    return suite, HeldFailures(dict.fromkeys(blamed, " ".join(suite.reasons)), tolerated)


def accept_marked(
    results: list[MarkedResult], held: Collection[str], collected: Collected, settings: Settings, stopped: str
) -> tuple[Accepted, HeldFailures]:
    from stillgood.approvals.accept import Acceptance

    for result in results:
        places = [vote.place for vote in result.votes if vote.sample.outcome == "fail"]
        result.known_place = usual_place(places) if places and 2 * len(places) >= len(result.votes) else ""
    acceptance = Acceptance(_prepared(results, collected, settings), everything=True)
    _add_votes(acceptance.trial, results)
    tolerated = {each.id: f"for the baseline: {_first_failure(each)}" for each in results if each.id in held}
    return acceptance.finish(stopped), HeldFailures(tolerated=tolerated)


def _prepared(results: list[MarkedResult], collected: Collected, settings: Settings) -> PreparedSuite:
    baseline, ids = read_baseline(settings.baseline, mend=settings.accept), {each.id for each in results}
    taken = {*map(entry_name, ids), *(name for test, name in collected.renamed.items() if test in ids)}
    absent = baseline.cases.keys() - taken - set(collected.gone) if baseline else set()
    return prepared_suite(results, absent, ids.union(collected.gone), settings)


def _add_votes(trial: Trial, results: list[MarkedResult]) -> None:
    for case, result in zip(trial.cases, results, strict=True):
        case.evidence.replayed, case.evidence.group = result.replayed, result.group
        for vote in result.votes:
            case.add("follow_up" if vote.follow_up else "scheduled", result.sample_of(vote))


def _to_blame(trial: Trial, suite: SuiteResult, held: Collection[str]) -> Collection[str]:
    """Those of the held failures that count, in a suite that fails."""
    uncritical = [structs.replace(case, critical=frozenset()) for case in trial.evidence.cases]
    rate_alone = structs.replace(trial.evidence, cases=uncritical, reference="none")
    if suite.gate.pass_rate is not None and decide(rate_alone).verdict == "fail":
        return held
    statuses = {case.id: case.status for case in suite.cases}
    if any(statuses[name] in ("fail", "regressed", "error") for name in statuses.keys() - held):
        return ()
    if trial.objections:
        return ()
    # No one test is at fault: the suite has declined, or nothing passed.
    return [name for name in held if statuses[name] != "known_failing"] or held


def _first_failure(result: MarkedResult) -> str:
    return shorten(next(verdict for vote in result.votes for verdict in vote.sample.problems).reason, 200)
