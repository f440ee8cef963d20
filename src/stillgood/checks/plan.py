"""A suite's checks, made ready for each case and applied to its answers."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import structs

from stillgood.checks import options
from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Setup
from stillgood.checks.bound import BoundCheck, condition_of, ruled_out
from stillgood.core.case import Case
from stillgood.core.chat import Message, Output
from stillgood.core.errors import NoVerdict, SuiteError, errors_at
from stillgood.core.verdict import Verdict
from stillgood.text.strings import fingerprint

if TYPE_CHECKING:
    from stillgood.calls.caller import Caller

T = TypeVar("T")

FINISHED = "finished"

_FINISHED = Verdict(FINISHED, "pass", key=FINISHED)
_NONE_APPLIED = Verdict("when", "error", "every check was skipped, so nothing judged this answer", key="when")

BoundOrSkipped = BoundCheck | Verdict
"""A check to run, or the verdict of one that the case rules out."""


class _PlannedCheck:
    """One check as the user wrote it, which is bound anew for each value that its templates take."""

    def __init__(self, check: Check, chosen: dict[str, Any], digest: str, twins: int, setup: Setup) -> None:
        self.check = check
        self.digest = digest
        # Twins get keys of their own, or one's verdicts would be counted as the other's.
        digest += f"-{twins + 1}" if twins else ""
        self._setup = setup
        self._templated = options.templated(check, chosen)
        self._ready: dict[str, BoundCheck] = {}
        self._when = condition_of(check)
        self._skipped = ruled_out(check, f"{check.typed_key}:{digest}")
        from_case = check.wants_expected or check.uses_stored_answer
        self.varies = bool(self._templated or self._when or from_case or check.identity_varies)

    def key(self, case: Case) -> str | None:
        if self._applies(case) is False:
            return None
        own = options.for_case(self.check, self._templated, case)
        return self._key(structs.replace(self.check, **own), case)

    def step(self, case: Case) -> BoundOrSkipped:
        applies = self._applies(case)
        if applies is False:
            return self._skipped
        own = options.for_case(self.check, self._templated, case)
        options_text = repr((own, applies))
        bound = self._ready.get(options_text)
        if bound is None:
            check = structs.replace(self.check, **own)
            check.prepare(self._setup)
            bound = BoundCheck(check, self._key(check, case), None if applies else self._when)
            if not check.uses_stored_answer:
                self._ready[options_text] = bound
        bound.check.admit(case)
        if self.check.identity_varies:
            return BoundCheck(bound.check, self._key(bound.check, case), bound.when)
        return bound

    def _key(self, check: Check, case: Case) -> str:
        identity = check.identity(self._setup, case)
        usual = self._skipped.key
        key = usual if identity is None else f"{check.typed_key}:{fingerprint(usual, identity)}"
        if former := check.former_identity(self._setup):
            self._setup.former_keys[key] = f"{check.typed_key}:{fingerprint(usual, former)}"
        return key if (kinds := check.counts_as) is None else f"{key}[{','.join(kinds)}]"

    def _applies(self, case: Case) -> bool | None:
        """None leaves it to each answer, where a faulty condition becomes an error verdict."""
        if self._when is None:
            return True
        try:
            return None if self._when.reads_answer else self._when.holds(case)
        except NoVerdict:
            return None


class CaseChecks:
    """Everything that judges one case."""

    __slots__ = ("_case", "_from_model", "_steps", "critical", "is_empty", "judge_calls", "keys")

    def __init__(self, steps: list[BoundOrSkipped], case: Case, shared: "_Summary", from_model: bool) -> None:
        self._steps, self._case, self._from_model = steps, case, from_model
        self.keys, self.critical, self.judge_calls, self.is_empty = shared

    @property
    def bound(self) -> list[BoundCheck]:
        """The checks that the case does not rule out."""
        return [step for step in self._steps if isinstance(step, BoundCheck)]

    @property
    def may_want_nothing(self) -> bool:
        return any(step.check.may_want_nothing for step in self.bound)

    @property
    def always_judges(self) -> bool:
        """Some check applies whatever the answer is."""
        return any(step.when is None for step in self.bound)

    @property
    def wants_refusal(self) -> bool:
        return any(step.check.wants_refusal and step.when is None for step in self.bound)

    async def apply(
        self,
        output: Output,
        sent: Sequence[Message],
        caller: "Caller",
        *,
        alone: bool = True,
        subject: str = "",
        wants_refusal: bool = False,
    ) -> list[Verdict]:
        """A verdict from each check, in order. A check that crashes gives an error verdict.

        Where these checks are `alone` in judging the sample, it is an error that none of them applies.
        """
        answer = Answer(output, sent, self._case, caller)
        answer.subject = subject or answer.subject
        finished = _finished(output) if self._from_model or output.end != "finished" else None
        if finished and output.refused and (wants_refusal or self.wants_refusal):
            finished = _FINISHED
        unfinished = finished is not None and finished is not _FINISHED
        verdicts, judged = [], unfinished or not alone
        for step in self._steps:
            if isinstance(step, Verdict):
                verdict = step
            elif unfinished and step.check.judge_calls:
                verdict = step.verdict("skipped", "the answer is unfinished, so no judge was paid")
            else:
                begun = step.begin(answer)
                verdict = begun if isinstance(begun, Verdict) else await begun
            judged = judged or verdict.outcome != "skipped"
            verdicts.append(verdict)
        if not judged:
            verdicts.append(_NONE_APPLIED)
        if finished:
            verdicts.append(finished)
        return verdicts


_Summary = tuple[frozenset[str], frozenset[str], int, bool]


class CheckPlan:
    """The checks of a suite. Each is prepared once, or once for each value that its templates take."""

    def __init__(self, checks: Sequence[Check], setup: Setup, *, from_model: bool) -> None:
        self._setup = setup
        self._from_model = from_model
        self._known: dict[tuple[Any, ...], _PlannedCheck] = {}
        self._summaries: dict[tuple[tuple[str, bool], ...], _Summary] = {}
        self._common = self._read(checks, [])
        self._fixed: tuple[list[BoundOrSkipped], _Summary] | None = None
        self._admitting: list[_PlannedCheck] = []

    def for_case(self, case: Case) -> CaseChecks:
        """Raises `SuiteError` for a check that is faulty, or that cannot judge this case."""
        if self._fixed and not case.checks:
            steps, summary = self._fixed
            for written in self._admitting:
                _placed(written.step, written, case)
            return CaseChecks(steps, case, summary, self._from_model)
        every = self._every(case)
        steps = [_placed(written.step, written, case) for written in every]
        summary = self._summarise([step for step in steps if isinstance(step, BoundCheck)])
        if not case.checks and not any(written.varies for written in every):
            self._fixed = steps, summary
            self._admitting = [one for one in every if type(one.check).admit is not Check.admit]
        return CaseChecks(steps, case, summary, self._from_model)

    def keys_for(self, case: Case) -> frozenset[str]:
        """What `for_case(case).keys` would be. Prepares nothing, so it imports none of the user's code."""
        keys = [_placed(written.key, written, case) for written in self._every(case)]
        return self._with_finished([key for key in keys if key])

    def critical_for(self, case: Case) -> frozenset[str]:
        """The same for `critical`."""
        keys = (_placed(one.key, one, case) for one in self._every(case) if one.check.critical)
        return frozenset(filter(None, keys))

    def _every(self, case: Case) -> list[_PlannedCheck]:
        return self._read(case.checks, self._common) if case.checks else self._common

    def _read(self, checks: Sequence[Check], before: list[_PlannedCheck]) -> list[_PlannedCheck]:
        every = list(before)
        for check in checks:
            if not isinstance(check, Check):  # As when a case's data lists checks on a call's arguments.
                raise SuiteError(f"{check!r} is not a check. Write it under `checks`.")
            chosen = options.chosen(check)
            digest = options.digest(chosen | (check.keyed_as or {}))
            twins = sum(type(one.check) is type(check) and one.digest == digest for one in every)
            functions = tuple(id(value) for value in chosen.values() if callable(value))
            same = (type(check), digest, twins, functions, check.name, check.critical, check.where)
            if same not in self._known:
                with errors_at(check.where):
                    self._known[same] = _PlannedCheck(check, chosen, digest, twins, self._setup)
            every.append(self._known[same])
        return every

    def _summarise(self, bound: list[BoundCheck]) -> _Summary:
        shape = tuple((one.key, one.check.critical) for one in bound)
        if shape not in self._summaries:
            self._summaries[shape] = (
                self._with_finished([one.key for one in bound]),
                frozenset(one.key for one in bound if one.check.critical),
                sum(one.check.judge_calls for one in bound),
                not bound,
            )
        return self._summaries[shape]

    def _with_finished(self, keys: list[str]) -> frozenset[str]:
        return frozenset([*keys, FINISHED] if self._from_model else keys)


def _placed(work: Callable[[Case], T], written: _PlannedCheck, case: Case) -> T:
    """`work(case)`, with an error given the check's place and, where it may matter, the case."""
    check = written.check
    try:
        return work(case)
    except SuiteError as error:
        about_case = case.id and (written.varies or case.checks or type(check).admit is not Check.admit)
        lead = f"`{check.typed_key}` on case `{case.id}`" if about_case else f"`{check.typed_key}`"
        where, nameless = error.where or check.where or case.where, f"`{check.typed_key}`: {error.nameless}"
        raise SuiteError(f"{lead}: {error.message}", where, nameless) from None


def _finished(output: Output) -> Verdict:
    if output.end != "finished":
        reason = f"the answer was {output.end_detail or output.end.replace('_', ' ')}"
    elif output.calls or (output.text and not output.text.isspace()):
        return _FINISHED
    else:
        reason = "the answer is empty" + (", with only reasoning before it" if output.reasoning else "")
    return Verdict(FINISHED, "fail", reason, key=FINISHED)
