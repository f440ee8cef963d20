"""Which edit broke it."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, structs

from stillgood.calls.session import Session
from stillgood.calls.streams import Stream
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.findings import Blame
from stillgood.core.plans import BlamePlan
from stillgood.core.run import CaseResult, Run, SuiteResult
from stillgood.core.verdict import Tally
from stillgood.engine.estimates import estimate
from stillgood.engine.prepare import PreparedSuite
from stillgood.engine.sampling import Order, Sampler
from stillgood.engine.suite_trial import SuiteTrial
from stillgood.engine.trial import as_draw, tally_of
from stillgood.gate.stats import fisher
from stillgood.targets.base import Target
from stillgood.text.strings import counted
from stillgood.tools.blame.bisection import Bisection, Cause, Edits, NotTheEdits, allowance
from stillgood.tools.blame.edits import Difference, rebuilt
from stillgood.tools.experiments import draw_all, own_variant, why_stopped

_MOST_CAUSES = 4
_MOST_ERRORS = 6
"""In a row, before the search gives up."""


async def plan_blame(trials: Sequence[SuiteTrial], session: Session) -> list[BlamePlan]:
    """A plan for each trial that has a reference. Raises `SuiteError` if none has."""
    plans = []
    for trial in trials:
        if reference := trial.reference:
            suite = trial.prepared
            edits = len(_difference(trial).edits) if reference.shown.version.prompts else 0
            # The search's own stream, as no run has cached any of that.
            a_round = [Order(suite.target, case, Stream.BLAME) for case in suite.cases]
            search = [Order(suite.target, suite.cases[0], Stream.BLAME + n) for n in range(allowance(edits))]
            costs = [await estimate(session, suite, orders) for orders in (a_round, search)]
            plans.append(BlamePlan(suite.suite.name, reference.shown.source, edits, *costs))
    if not plans:
        raise SuiteError(
            "there is nothing to compare with. Give --against REF, or record a baseline with "
            "`stillgood accept` while the suite is good.",
            trials[0].prepared.where,
        )
    return plans


async def add_blame(run: Run, trials: Sequence[SuiteTrial], session: Session) -> Run:
    """`run`, with `blame` on each prompt's suite that got worse. Spends what the run left of each budget."""
    named = {trial.prepared.suite.name: trial for trial in trials}
    for result in run.suites:
        trial = named[result.name]
        if trial.prepared.target.variant and result.reference and _symptoms(result):
            result.blame = await _Inquiry(trial, session).blame(result)
    return structs.replace(session.as_run(run.suites, partial=run.partial), removed=run.removed)


def _difference(trial: SuiteTrial) -> Difference:
    now, reference = own_variant(trial.prepared, "blame"), trial.reference
    assert reference
    try:
        before = reference.earlier.target.variant if reference.earlier else None
        return Difference(before or rebuilt(reference.shown.version, now), now)
    except SuiteError as error:
        message = f"{reference.shown.source} cannot be searched: {error.message}"
        raise SuiteError(message, trial.prepared.where) from None


class _Symptom(Struct):
    """Checks that got worse, as case ids and check keys. They are sampled in turn."""

    checks: list[tuple[str, str]]
    before: Tally
    now: Tally


def _symptoms(result: SuiteResult) -> list[_Symptom]:
    """Each regressed check, the clearest first. In a suite that fails with none, all worse ones as one."""
    regressed = [each for case in result.cases if case.status == "regressed" for each in _worse(case)]
    if regressed:
        return sorted(regressed, key=lambda each: fisher(each.before, each.now))
    suspects = [case for case in result.cases if case.status == "suspect"]
    worse = [each for case in suspects or result.cases for each in _worse(case)[:1]]
    if result.verdict != "fail" or not worse:
        return []
    before, now = (sum((getattr(each, side) for each in worse), Tally()) for side in ("before", "now"))
    return [_Symptom([each.checks[0] for each in worse], before, now)]


def _worse(case: CaseResult) -> list[_Symptom]:
    if not case.changes:
        return []
    draws = [as_draw(sample) for sample in case.samples]
    names = {verdict.key: verdict.name for sample in case.samples for verdict in sample.checks}
    return [
        _Symptom([(case.id, key)], change.before, change.now)
        for change in case.changes
        if change.now.passes * change.before.trials < change.before.passes * change.now.trials
        for key, name in names.items()
        if name == change.check and tally_of(key, draws) == change.now
    ]


class _Inquiry:
    """One suite's search. It finds a cause, reverts it and runs the suite; and again while that fails."""

    def __init__(self, trial: SuiteTrial, session: Session) -> None:
        self._trial, self._suite, self._session = trial, trial.prepared, session
        self._cases = {each.case.id: each for each in self._suite.cases}
        self._drawn: Counter[tuple[Edits, str]] = Counter()
        self._first_index: dict[str, int] = {}
        self._named: list[int] = []
        self._errors = 0
        self._doubt = ""
        self._found = Blame([], Tally(), Tally(), None, "")

    async def blame(self, result: SuiteResult) -> Blame:
        found = self._found
        for case in result.cases:
            self._first_index[case.id] = Stream.BLAME + min((each.index for each in case.samples), default=0)
        try:
            await self._pursue(_difference(self._trial), result)
        except NoVerdict as error:
            found.cut_short, found.restores, self._doubt = True, None, str(error)
        except SuiteError as error:
            self._doubt = error.message
        found.summary = self._summary()
        return found

    async def _pursue(self, difference: Difference, result: SuiteResult) -> None:
        found, kept = self._found, list(range(len(difference.edits)))
        found.edits = len(kept)
        if not kept:
            self._doubt = (
                "the prompt, the model and its settings are unchanged, so the cause lies elsewhere, "
                "such as in the tools or in what the service runs"
            )
        for _ in range(_MOST_CAUSES):
            if not (kept and (cause := await self._cause(difference, kept, _symptoms(result)))):
                return
            kept = [edit for edit in kept if edit not in cause.edits]
            found.guilty += [change for edit in sorted(cause.edits) for change in difference.edits[edit]]
            found.with_them += cause.with_them
            found.without_them += cause.without_them
            self._named.append(len(cause.edits))
            result = await self._run(self._suite.target.varied(difference.variant(kept)))
            found.restores = result.verdict == "pass"
            self._doubt = " ".join(result.reasons)
            if found.restores:
                return

    async def _cause(
        self, difference: Difference, edits: list[int], symptoms: list[_Symptom]
    ) -> Cause | None:
        left = most = allowance(len(edits))
        for symptom in symptoms:

            async def ask(made: Edits, count: int, symptom: _Symptom = symptom) -> Tally:
                return await self._draw(difference, symptom, made, count)

            search = Bisection(ask, symptom.before, symptom.now, left)
            try:
                if cause := await search.cause(edits):
                    cases = [*self._found.cases, *(case for case, _ in symptom.checks)]
                    self._found.cases = list(dict.fromkeys(cases))
                    return cause
                if left == most:
                    self._doubt = f"no edit made a clear difference within {most} samples"
            except NotTheEdits as error:
                self._doubt = (
                    f"the earlier prompt and model fail today as well ({error.tally} passed), "
                    "so the cause lies elsewhere, such as in the tools or in what the service runs"
                )
            left = search.left
        return None

    async def _draw(self, difference: Difference, symptom: _Symptom, made: Edits, count: int) -> Tally:
        target, orders, keys = self._suite.target.varied(difference.variant(made)), list[Order](), []
        for _ in range(count):
            case, key = min(symptom.checks, key=lambda check: self._drawn[made, check[0]])
            target.admit(self._cases[case].case, self._suite.setup)
            orders.append(Order(target, self._cases[case], self._first_index[case] + self._drawn[made, case]))
            self._drawn[made, case] += 1
            keys.append(key)
        sampler = Sampler(self._session, self._suite.suite)
        samples = await draw_all(sampler, orders)
        tally = sum((tally_of(key, [as_draw(one)]) for key, one in zip(keys, samples, strict=True)), Tally())
        errors = [sample for sample in samples if sample.outcome == "error"]
        self._errors = 0 if tally.trials else self._errors + len(errors)
        if sampler.wallet.ran_out or self._session.dispatcher.stopped or self._errors >= _MOST_ERRORS:
            raise NoVerdict(why_stopped(sampler, errors))
        return tally

    async def _run(self, target: Target) -> SuiteResult:
        suite = structs.replace(self._suite.suite, target=target, rejects=())
        trial = SuiteTrial(PreparedSuite(suite, self._session.options))
        trial.objections.clear()  # No edit to the prompt can bring back a case or a check.
        await trial.draw(self._session)
        result = trial.result()
        if result.verdict == "undecided":
            raise NoVerdict("the suite's budget ran out" if trial.ran_out else " ".join(result.reasons))
        return result

    def _summary(self) -> str:
        found, doubt, named = self._found, self._doubt.rstrip("."), sum(self._named)
        if not named:
            return f"Cannot tell which edit is to blame: {doubt}."
        verdict = f"{named} of {counted(found.edits, 'edit')} {'is' if named == 1 else 'are'} to blame"
        if self._named == [named] and named > 1:
            verdict += ", and only together"
        them = "that" if named == 1 else "those"
        if found.restores is None:
            return f"{verdict}. Whether reverting just {them} restores the suite is unknown: {doubt}."
        if found.restores:
            return f"{verdict}. Reverting just {them} restores the suite."
        return f"{verdict}. Reverting just {them} does not restore the suite: {doubt[:1].lower()}{doubt[1:]}."
