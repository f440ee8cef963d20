"""A case's `steps`, made ready to judge the model's turns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import structs

from stillgood.checks.answer import Answer
from stillgood.checks.base import Setup
from stillgood.checks.builtin import calls_wanted
from stillgood.checks.builtin.calls import Call, Calls
from stillgood.checks.builtin.calls_wanted import as_calls, bind, spell
from stillgood.checks.plan import FINISHED, CheckPlan
from stillgood.core.case import Case
from stillgood.core.chat import Output, ToolCall
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.verdict import Outcome, Verdict
from stillgood.targets.agent.dialogue import ToolResult, Turn
from stillgood.targets.agent.mocks import MockSet
from stillgood.targets.agent.script import SimulatedUser, Step
from stillgood.targets.agent.simulator import Simulator
from stillgood.targets.agent.tools import Toolbox
from stillgood.targets.base import Outline
from stillgood.text.strings import counted, fingerprint, quoted
from stillgood.text.templates import render_all

_THOUGHT = "thought "
"""What sets apart the names and keys of the checks on a thought."""


def wanted_calls(step: Step) -> list[Call]:
    return [] if step.call is None else as_calls(step.call)


def script_data(steps: Sequence[Step]) -> list[Any]:
    """All that decides what the model is sent and how far it gets, as data with no line numbers."""
    return [(wanted_calls(step), _acts(step), step.observe, step.error, step.user) for step in steps]


def script_digest(case: Case) -> str:
    """A fingerprint of a case's steps, with their checks, and of its mocks."""
    parts = [part for step in case.steps for part in (step.thought, step.checks)]
    checks = [calls_wanted.InnerChecks(part) if part else None for part in parts]
    return fingerprint(script_data(case.steps), checks, MockSet(case.mocks).digest)


def _acts(step: Step) -> bool:
    """Whether the step waits for a tool call."""
    given = (step.call, step.observe, step.error) != (None, None, None)
    return given or any(isinstance(one, Calls) and one.calls and not one.negate for one in step.checks)


def only_speaks(step: Step) -> bool:
    """Whether the step checks nothing, so that it can hold a conversation's first message."""
    return step.user is not None and not (step.thought or step.checks or _acts(step))


def is_simulated(case: Case) -> bool:
    return any(isinstance(step.user, SimulatedUser) for step in case.steps)


def waits_for(step: Step, calls: Sequence[ToolCall]) -> bool:
    """Whether an agent's step takes over from a simulated user at these calls."""
    names = {call.name for call in wanted_calls(step)}
    return _acts(step) and any(call.name in names or not names for call in calls)


def script_keys(case: Case, setup: Setup, *, opens: bool, of_application: bool = False) -> frozenset[str]:
    """The keys of `Script.outline`, found without running any of the user's code."""
    plan, digest = CheckPlan((), setup, from_model=False), script_digest(case)
    numbers = range(1 + opens, len(case.steps) + 1)
    steps = (StepKeys(number, digest, setup, case, of_application) for number in numbers)
    return frozenset(key for step in steps for key in step.keys(plan))


class Script:
    """A case's steps, made ready. Making one raises `SuiteError` if they cannot be followed.

    Where it `opens` the conversation, its first step has no turn to check, and is only the `opening`.
    """

    def __init__(
        self,
        case: Case,
        setup: Setup,
        plan: CheckPlan | None = None,
        *,
        opens: bool,
        of_application: bool = False,
    ) -> None:
        self.case = case
        self.opening: str | Simulator | None = None
        self.steps: list[ReadyStep] = []
        plan = plan or CheckPlan((), setup, from_model=False)
        digest = script_digest(case) if case.steps else ""
        for number in range(1, len(case.steps) + 1):
            with _errors_in_step(number, case):
                if opens and number == 1:
                    self.opening = _ready_user(number, setup, case)
                else:
                    self.steps.append(ReadyStep(number, digest, setup, case, plan, of_application))
        self.goes_on = not self.steps or self.steps[-1].goes_on
        """Whether something is left to answer after the last step."""

    def require(self, toolbox: Toolbox, mocks: MockSet) -> None:
        """Raise `SuiteError` for a step that an agent with these tools and mocks cannot follow."""
        for step in self.steps:
            with _errors_in_step(step.number, self.case):
                step.require(toolbox, mocks)

    def outline(self) -> Outline:
        last_turn = Outline(calls=int(self.goes_on)) + _extra_calls(self.opening)
        return sum((step.outline() for step in self.steps), last_turn)


@contextmanager
def _errors_in_step(number: int, case: Case) -> Iterator[None]:
    try:
        yield
    except SuiteError as error:
        where = error.where or case.steps[number - 1].where
        raise SuiteError(f"step {number}: {error.message}", where) from None


def _ready_user(number: int, setup: Setup, case: Case) -> str | Simulator | None:
    user = case.steps[number - 1].user
    if isinstance(user, SimulatedUser):
        return Simulator(user, setup, case)
    text: str | None = render_all(user, case.vars)
    return text


def _extra_calls(user: str | Simulator | None) -> Outline:
    """The most that a simulated user takes, beyond the answer that any user's message gets."""
    if isinstance(user, Simulator):
        return Outline(calls=user.turns - 1, judge_calls=user.turns)
    return Outline(calls=0)


class StepKeys:
    """The keys of a step's verdicts. Each holds the whole script's digest, so an edited script must pass."""

    def __init__(self, number: int, digest: str, setup: Setup, case: Case, of_application: bool) -> None:
        step: Step = case.steps[number - 1]
        self._label, self._digest, self._step, self._case = f"step {number}", digest, step, case
        self._wanted = wanted_calls(step)
        # An application's turn is a whole answer, with any calls that it took.
        self._of_application, self._acts = of_application, _acts(step) and not of_application
        self._answers = not self._acts and bool(step.checks or step.user is not None or not step.thought)
        parts = {_THOUGHT: step.thought, "": step.checks}
        self._checks = {part: checks for part, checks in parts.items() if checks}
        # One verdict says whether the turn is of the kind that the step waits for, with the right calls.
        self._name = f"{self._label} {'call' if self._acts else 'answer' if self._answers else 'turn'}"
        inner = calls_wanted.inner_keys(self._wanted, setup, case)
        self._key = f"{self._name}:{fingerprint(digest, inner) if inner else digest}"

    def keys(self, plan: CheckPlan) -> list[str]:
        """All of them, found without running any of the user's code."""
        keys = [self._key]
        for part, checks in self._checks.items():
            keys += self._keyed(part, plan.keys_for(structs.replace(self._case, checks=checks)))
        return keys

    def _keyed(self, part: str, keys: Iterable[str]) -> list[str]:
        return [f"{self._label} {part}{key}.{self._digest}" for key in keys]


class ReadyStep(StepKeys):
    """A step with its checks prepared. Making one raises `SuiteError` if it cannot be followed."""

    def __init__(
        self, number: int, digest: str, setup: Setup, case: Case, plan: CheckPlan, of_application: bool
    ) -> None:
        super().__init__(number, digest, setup, case, of_application)
        self.number, self._is_last = number, number == len(case.steps)
        if of_application:
            self._refuse_steering()
        self._wanted = [_rendered(call, case) for call in self._wanted]
        self._on_arguments = [bind(plan, one.checks, case) if one.checks else None for one in self._wanted]
        self._parts = {part: bind(plan, checks, case) for part, checks in self._checks.items()}
        self._replies = _replies(self._step, len(self._wanted), case)
        self.user = _ready_user(number, setup, case)
        self.goes_on = any(self._replies) or self.user is not None
        """It supplies something for the model to answer."""
        self._critical = any(checks and checks.critical for checks in self._on_arguments)
        self.wants_refusal = "" in self._parts and self._parts[""].wants_refusal
        self._gives_the_answer = self._is_last and not self.goes_on
        self._refuse_contradictions()

    def outline(self) -> Outline:
        keys, critical = [self._key], [self._key] if self._critical else []
        for part, checks in self._parts.items():
            keys += self._keyed(part, checks.keys)
            critical += self._keyed(part, checks.critical)
        judges = bool(self._wanted) or any(checks.always_judges for checks in self._parts.values())
        every = [*self._parts.values(), *filter(None, self._on_arguments)]
        judge_calls = sum(checks.judge_calls for checks in every)
        return Outline(frozenset(keys), frozenset(critical), judges, 1, judge_calls) + _extra_calls(self.user)

    def waits_for(self, calls: Sequence[ToolCall]) -> bool:
        return self._acts and waits_for(self._step, calls)

    def _refuse_steering(self) -> None:
        step = self._step
        for key in ("call", "observe", "error", "thought"):
            if getattr(step, key) not in (None, ()):
                raise SuiteError(
                    f"an application runs its own tools, so a step takes no `{key}`. "
                    "To check its calls, put `calls` among the step's `checks`."
                )
        if step.user is None and not self._is_last:
            raise SuiteError("another step follows, but this one supplies nothing. Add `user`.")

    def _refuse_contradictions(self) -> None:
        if self._step.call is not None and not self._wanted:
            raise SuiteError("`call` is empty. Name a tool, or remove it.")
        if any(call.times is not None for call in self._wanted):
            raise SuiteError("a step is one turn, so it takes no `times`. List each call.")
        if self._acts and self._step.user is not None:
            raise SuiteError(
                "a call is answered by `observe`. Put `user` in the next step, after the answer."
            )

    def require(self, toolbox: Toolbox, mocks: MockSet) -> None:
        """Raise `SuiteError` for an unknown tool, or if the model would be left with nothing to answer."""
        for call in self._wanted:
            toolbox.require(call.name, call.args)
        toolbox.require_in(self._step.checks)
        if self._is_last and not self.goes_on:
            return
        for call, reply in zip(self._wanted, self._replies, strict=False):
            if reply is None and call.name not in mocks.of:
                raise SuiteError(f"nothing answers the call of {call.name}. Add `observe`, or a mock.")
        if not (self.goes_on or self._wanted or (mocks.of and not self._answers)):
            raise SuiteError("another step follows, but this one supplies nothing. Add `observe` or `user`.")

    async def judge(self, turn: Turn, answer: Answer) -> tuple[list[Verdict], list[ToolResult | None] | None]:
        """The verdicts, and the reply to each call; None where the script cannot go on from this turn."""
        outcome: Outcome = "fail"
        replies = None
        try:
            fault = self._unfinished(turn) or turn.fault or self._misfit(turn)
            if not fault:
                fault, replies = await self._match(turn.calls, answer)
        except NoVerdict as error:
            outcome, fault = "error", str(error)
        verdicts = [Verdict(self._name, outcome if fault else "pass", fault, None, self._key, self._critical)]
        if fault and self._wanted:
            verdicts[0] = structs.replace(verdicts[0], expected=calls_wanted.expected_calls(self._wanted))
        thought = Output(turn.thought, transcript=answer.output.transcript)
        for part, checks in self._parts.items():
            seen, subject = (thought, "the thought") if part == _THOUGHT else (answer.output, "")
            found = await checks.apply(seen, answer.sent, answer.caller, alone=False, subject=subject)
            verdicts += [self._renamed(part, verdict) for verdict in found if verdict.key != FINISHED]
        return [structs.replace(v, turn=turn.place) if v.outcome == "fail" else v for v in verdicts], replies

    def skipped(self) -> Verdict:
        return Verdict(self._name, "skipped", "the step was not reached", None, self._key)

    def _renamed(self, part: str, verdict: Verdict) -> Verdict:
        (key,) = self._keyed(part, [verdict.key])
        return structs.replace(verdict, name=f"{self._label} {part}{verdict.name}", key=key)

    def _unfinished(self, turn: Turn) -> str:
        """The step's checks may ask for a service's refusal, and so may the case's, of its last turn."""
        may_stand = turn.output.refused and (self.wants_refusal or self._gives_the_answer)
        return f"the turn was {turn.unfinished}" if turn.unfinished and not may_stand else ""

    def _misfit(self, turn: Turn) -> str:
        if self._answers and turn.calls and not self._of_application:
            return f"expected an answer, but it called {_spelt(turn.calls)}"
        wanted = _spelt(self._wanted) or "a tool call"
        if self._acts and not turn.calls:
            return f"expected {wanted}, but it answered {quoted(turn.text)}"
        if self._wanted and sorted(one.name for one in self._wanted) != sorted(c.name for c in turn.calls):
            return f"expected {wanted}, but it called {_spelt(turn.calls)}"
        return ""

    async def _match(
        self, calls: Sequence[ToolCall], answer: Answer
    ) -> tuple[str, list[ToolResult | None] | None]:
        """Why the calls do not fit, or else their replies. They have no order, so they are paired by fit."""
        if not self._wanted:
            return "", self._replies * len(calls)
        whys = [
            {
                place: await calls_wanted.mismatch(wanted, checks, call, answer)
                for place, call in enumerate(calls)
                if call.name == wanted.name
            }
            for wanted, checks in zip(self._wanted, self._on_arguments, strict=True)
        ]
        places = calls_wanted.pair_up([[place for place, why in row.items() if not why] for row in whys])
        replies: list[ToolResult | None] = [None] * len(calls)
        for wanted, row, place, reply in zip(self._wanted, whys, places, self._replies, strict=True):
            if place is None:
                why = next(why for other, why in row.items() if other not in places)
                return f"it called {wanted.name}, but {why}", None
            replies[place] = reply
        return "", replies


def _spelt(calls: Sequence[Call | ToolCall]) -> str:
    more = f" and {counted(len(calls) - 5, 'more call')}" if len(calls) > 5 else ""
    return " and ".join(map(spell, calls[:5])) + more


def _rendered(call: Call, case: Case) -> Call:
    name, args = render_all([call.name, call.args], case.template_variables)
    return call if name is call.name and args == call.args else structs.replace(call, name=name, args=args)


def _replies(step: Step, count: int, case: Case) -> list[ToolResult | None]:
    """The reply to each wanted call. None leaves it to the mocks."""
    results, errors = render_all([step.observe, step.error], case.vars)
    if not isinstance(step.call, list):
        if isinstance(errors, list):
            raise SuiteError("`error` is a list, but `call` is not. Give one text.")
        results, errors = [results], [errors]
    elif any(one is not None and (type(one) is not list or len(one) != count) for one in (results, errors)):
        raise SuiteError(f"`call` lists {count}, so `observe` and `error` must be lists of {count} too.")
    return list(map(_reply, results or [None] * count, errors or [None] * count))


def _reply(result: Any, error: str | None) -> ToolResult | None:
    if error is None:
        return None if result is None else ToolResult(result)
    if result is not None:
        raise SuiteError("a call is given both `observe` and `error`. Keep one.")
    return ToolResult(error, is_error=True)
