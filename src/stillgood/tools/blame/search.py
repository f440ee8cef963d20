"""Which edit broke it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from msgspec import Struct, structs

from stillgood.calls.session import Session
from stillgood.calls.streams import Stream
from stillgood.core.errors import NoVerdict, SuiteError, errors_at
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
from stillgood.targets.app.base import AppTarget
from stillgood.targets.base import Target
from stillgood.text.strings import counted
from stillgood.tools.blame.application import CodeDifference
from stillgood.tools.blame.bisection import Bisection, Cause, Edits, NotTheEdits, allowance
from stillgood.tools.blame.edits import Difference, rebuilt
from stillgood.tools.experiments import draw_all, own_variant, why_stopped

_MOST_CAUSES = 4
_MOST_ERRORS = 6
"""In a row, before the search gives up."""
_MOST_TIES = 10


class _Words(NamedTuple):
    """For saying why no edit is to blame."""

    searched: str
    earlier: str
    elsewhere: str


_OF_A_PROMPT = _Words(
    "the prompt, the model and its settings",
    "the earlier prompt and model fail",
    "so the cause lies elsewhere, such as in the tools, a variable or what the service runs",
)
_OF_CODE = _Words(
    "the repository's files",
    "the earlier code fails",
    "so the cause lies elsewhere, such as in a package, an ignored file or what the service runs",
)


async def plan_blame(trials: Sequence[SuiteTrial], session: Session) -> list[BlamePlan]:
    """A plan for each trial that has a reference. Raises `SuiteError` if none has."""
    plans = []
    for trial in trials:
        if reference := trial.reference:
            suite = trial.prepared
            has_edits = reference.shown.version.prompts or not suite.target.variant
            with suite.suite.folder.environment:
                edits = len(_difference(trial).edits) if has_edits else 0
            # The search's own stream, as no run has cached any of that.
            a_round = [Order(suite.target, case, Stream.BLAME) for case in suite.cases]
            search = [Order(suite.target, suite.cases[0], Stream.BLAME + n) for n in range(allowance(edits))]
            with suite.suite.folder.environment:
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
    """`run`, with `blame` on each suite that got worse. Spends what the run left of each budget."""
    named = {trial.prepared.suite.name: trial for trial in trials}
    for result in run.suites:
        trial = named[result.name]
        if result.reference and _symptoms(result):
            with trial.prepared.suite.folder.environment:
                result.blame = await _Inquiry(trial, session).blame(result)
    return structs.replace(session.as_run(run.suites, partial=run.partial), removed=run.removed)


class _PromptDifference:
    """A prompt's edits, each of which gives a target."""

    def __init__(self, difference: Difference, target: Target) -> None:
        self._difference, self._target = difference, target
        self.edits = difference.edits

    def target(self, made: Iterable[int]) -> Target:
        return self._target.varied(self._difference.variant(made))


_Difference = _PromptDifference | CodeDifference


class _DoesNotRun(NoVerdict):
    """The application gives no answer with just these edits."""

    def __init__(self, made: Edits, case: str, why: str) -> None:
        super().__init__(f"a copy of the code gives no answer ({why.rstrip('.')})")
        self.made, self.case = made, case


def _difference(trial: SuiteTrial) -> _Difference:
    if isinstance(trial.prepared.target, AppTarget):
        with errors_at(trial.prepared.where):
            return CodeDifference(trial.prepared)
    now, reference = own_variant(trial.prepared, "blame"), trial.reference
    assert reference
    try:
        before = reference.earlier.target.variant if reference.earlier else None
        difference = Difference(before or rebuilt(reference.shown.version, now), now)
        return _PromptDifference(difference, trial.prepared.target)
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
        self._words = _OF_A_PROMPT if self._suite.target.variant else _OF_CODE
        self._found = Blame([], Tally(), Tally(), None, "")

    async def blame(self, result: SuiteResult) -> Blame:
        for case in result.cases:
            self._first_index[case.id] = Stream.BLAME + min((each.index for each in case.samples), default=0)
        try:
            if isinstance(difference := _difference(self._trial), CodeDifference):
                with closing(difference):
                    await self._pursue_in_code(difference, result)
            else:
                await self._pursue(difference, result)
        except NoVerdict as error:
            self._found.cut_short, self._found.restores, self._doubt = True, None, str(error)
        except SuiteError as error:
            self._doubt = error.message
        self._found.summary = self._summary()
        return self._found

    async def _pursue_in_code(self, difference: CodeDifference, result: SuiteResult) -> None:
        """Where some edits do not run without others, they are joined, and the search begins again."""
        for ties_left in reversed(range(_MOST_TIES + 1)):
            try:
                await self._pursue(difference, result)
                return
            except _DoesNotRun as broken:
                runs = partial(self._runs, difference, broken.case)
                if not (ties_left and await difference.tie(broken.made, runs)):
                    raise
            self._found, self._named = Blame([], Tally(), Tally(), None, ""), []
            self._drawn.clear()

    async def _runs(self, difference: CodeDifference, case: str, made: Edits) -> bool:
        order = Order(difference.target(made), self._cases[case], self._first_index[case])
        order.target.admit(order.prepared.case, self._suite.setup)
        (sample,) = await draw_all(sampler := Sampler(self._session, self._suite.suite), [order])
        if sampler.wallet.ran_out or self._session.dispatcher.stopped:
            raise NoVerdict(why_stopped(sampler, [sample]))
        return not sample.error

    async def _pursue(self, difference: _Difference, result: SuiteResult) -> None:
        found, kept = self._found, list(range(len(difference.edits)))
        found.edits = len(kept)
        if not kept:
            self._doubt = f"{self._words.searched} are unchanged, {self._words.elsewhere}"
        for _ in range(_MOST_CAUSES):
            if not (kept and (cause := await self._cause(difference, kept, _symptoms(result)))):
                return
            kept = [edit for edit in kept if edit not in cause.edits]
            found.guilty += [change for edit in sorted(cause.edits) for change in difference.edits[edit]]
            found.with_them += cause.with_them
            found.without_them += cause.without_them
            self._named.append(len(cause.edits))
            case, rest = found.cases[-1], frozenset(kept)
            if isinstance(difference, CodeDifference) and not await self._runs(difference, case, rest):
                raise _DoesNotRun(rest, case, "with the guilty edits reverted")
            result = await self._run(difference.target(kept))
            found.restores = result.verdict == "pass"
            self._doubt = " ".join(result.reasons)
            if found.restores:
                return

    async def _cause(
        self, difference: _Difference, edits: list[int], symptoms: list[_Symptom]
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
                    f"{self._words.earlier} today as well ({error.tally} passed), {self._words.elsewhere}"
                )
            left = search.left
        return None

    async def _draw(self, difference: _Difference, symptom: _Symptom, made: Edits, count: int) -> Tally:
        target, orders, keys = difference.target(made), list[Order](), []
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
        has_stopped = sampler.wallet.ran_out or self._session.dispatcher.stopped
        if isinstance(difference, CodeDifference) and all(one.error for one in samples) and not has_stopped:
            raise _DoesNotRun(made, case, why_stopped(sampler, errors))
        self._errors = 0 if tally.trials else self._errors + len(errors)
        if has_stopped or self._errors >= _MOST_ERRORS:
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
