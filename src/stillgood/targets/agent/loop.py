"""The loop around a model that calls tools: scripted by a case's steps, or running free on mocks."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from msgspec import Struct, structs

from stillgood.calls.caller import Caller
from stillgood.checks.answer import Answer
from stillgood.checks.base import Setup
from stillgood.checks.plan import FINISHED, CheckPlan
from stillgood.core import limits
from stillgood.core.case import Case
from stillgood.core.chat import Message, Request
from stillgood.core.errors import SuiteError
from stillgood.core.verdict import Verdict
from stillgood.models.base import Model
from stillgood.store.files import Folder
from stillgood.targets.agent.dialogue import Dialogue, ToolResult, Turn, request_for
from stillgood.targets.agent.mocks import MockSet, Unmocked
from stillgood.targets.agent.steps import ReadyStep, StepKeys, course_of, script_digest
from stillgood.targets.agent.tools import Toolbox
from stillgood.targets.base import Attempt, Outline
from stillgood.text.strings import counted

USUAL_MAX_TURNS = 10
MOST_TURNS = limits.SAMPLES

_VALID, _MOCKED, _IN_TIME = _OF_A_LOOP = ("valid_calls", "mocks", "max_turns")
_PASSED = {key: Verdict(key, "pass", key=key) for key in _OF_A_LOOP}
_NO_MOCKS = MockSet({})
_GUESSED_TURNS = 3


class _Course(Struct):
    """What one case's conversation runs on."""

    case: Case
    mocks: MockSet
    steps: Sequence[ReadyStep] = ()

    @property
    def own_keys(self) -> tuple[str, ...]:
        """Those of the turns that no step covers."""
        return _loop_keys(bool(self.steps), bool(self.steps) and self.steps[-1].goes_on, bool(self.mocks.of))


def _loop_keys(scripted: bool, goes_on: bool, mocked: bool) -> tuple[str, ...]:
    if scripted:
        return _OF_A_LOOP if goes_on else (_MOCKED,) * mocked
    return _OF_A_LOOP if mocked else (_VALID,)


class Agent:
    """All of an agent but its prompt and model. One with no tools can only write its calls in text."""

    def __init__(
        self,
        folder: Folder,
        toolbox: Toolbox | None = None,
        mocks: Mapping[str, Any] | None = None,
        max_turns: int = USUAL_MAX_TURNS,
        in_text: bool = False,
    ) -> None:
        self.toolbox = toolbox or Toolbox()
        self._in_text = in_text
        self._mocks = MockSet(mocks or {})
        self._mocks.require_known(self.toolbox)
        self._max_turns = max_turns
        self._setup = Setup(folder)
        self._plan = CheckPlan((), self._setup, from_model=False)
        self._earlier_folder: Folder | None = None
        self._loaded: MockSet | None = None
        self._courses: dict[int, _Course] = {}

    def as_of(self, earlier: "Agent | None") -> "Agent":
        """The earlier tools, mocks and limit. No earlier code is run, so today's must stand in for it."""
        agent = copy(self)
        agent.toolbox = earlier.toolbox if earlier else Toolbox()
        agent._in_text = earlier._in_text if earlier else False
        agent._courses = {}
        if earlier:
            agent._mocks, agent._loaded, agent._max_turns = earlier._mocks, None, earlier._max_turns
            agent._earlier_folder = earlier._setup.folder
        return agent

    def admit(self, case: Case, setup: Setup) -> Outline:
        if setup is not self._setup:
            self._setup, self._plan = setup, CheckPlan((), setup, from_model=False)
        self._courses.pop(id(case), None)
        if self._earlier_folder:
            for mocks in (self._mocks, MockSet(case.mocks or {})):
                mocks.require_same_code(self._earlier_folder, setup.folder)
        self.toolbox.require_in(case.checks)
        course = self._course(case)
        steps = course.steps
        guess = min(_GUESSED_TURNS, self._max_turns) if course.mocks.of else 1
        return Outline(
            frozenset([*course.own_keys, *(key for step in steps for key in step.all_keys)]),
            frozenset(key for step in steps for key in step.critical),
            judges=any(step.judges for step in steps),
            calls=len(steps) + steps[-1].goes_on if steps else guess,
            judge_calls=sum(step.judge_calls for step in steps),
        )

    def check_keys(self, case: Case, setup: Setup) -> frozenset[str]:
        own = MockSet(case.mocks) if case.mocks else _NO_MOCKS
        plan, digest = CheckPlan((), setup, from_model=False), script_digest(case.steps, own)
        steps = [StepKeys(number, step, digest) for number, step in enumerate(case.steps, 1)]
        goes_on = any((one.observe, one.error, one.user) != (None,) * 3 for one in case.steps[-1:])
        loop = _loop_keys(bool(steps), goes_on, bool(own.of or self._mocks.of))
        return frozenset([*loop, *(key for step in steps for key in step.keys(plan, setup, case))])

    def request(self, case: Case, messages: list[Message]) -> Request:
        return request_for(messages, self.toolbox, self._writes_text(case))

    def surroundings(self, case: Case) -> Any:
        """All that decides the later turns, as data; None where code does."""
        own = MockSet(case.mocks) if case.mocks else _NO_MOCKS
        if own.runs_code or self._mocks.runs_code:
            return None
        script = course_of(case.steps)
        return script, own.digest, self._mocks.digest, self._max_turns, self.toolbox.tools, case.vars

    async def run(self, model: Model, messages: list[Message], case: Case, caller: Caller) -> Attempt:
        dialogue = Dialogue(model, messages, self.toolbox, self._writes_text(case))
        run = _Run(self._course(case), dialogue, messages, caller)
        if await run.follow_steps():
            await run.go_free(self._max_turns)
        return run.attempt()

    def _writes_text(self, case: Case) -> bool:
        if self._in_text:
            return True
        return not self.toolbox.tools and bool(self._mocks.of or case.mocks or _needs_tools(case))

    def _course(self, case: Case) -> _Course:
        if known := self._courses.get(id(case)):
            return known
        self._loaded = self._loaded or self._mocks.loaded(self._setup.folder)
        course = _Course(case, self._loaded.for_case(case))
        own = MockSet(case.mocks) if case.mocks else _NO_MOCKS
        if case.mocks:
            own.require_known(self.toolbox)
            course.mocks = own.loaded(self._setup.folder).for_case(case).before(course.mocks)
        if case.steps:
            digest = script_digest(case.steps, own)
            course.steps = [self._ready(course, number, digest) for number in range(1, len(case.steps) + 1)]
        if case.steps or case.mocks:
            self._courses[id(case)] = course  # It holds the case, so no other can get this id.
        return course

    def _ready(self, course: _Course, number: int, digest: str) -> ReadyStep:
        case, step = course.case, course.case.steps[number - 1]
        try:
            ready = ReadyStep(number, step, digest, self._plan, self._setup, case)
            ready.require(self.toolbox, course.mocks, is_last=number == len(case.steps))
        except SuiteError as error:
            raise SuiteError(f"step {number}: {error.message}", error.where or step.where) from None
        return ready


def _needs_tools(case: Case) -> bool:
    return any((step.call, step.observe, step.error) != (None,) * 3 for step in case.steps)


class _Run:
    """One sample's conversation."""

    def __init__(self, course: _Course, dialogue: Dialogue, sent: list[Message], caller: Caller) -> None:
        self._course, self._dialogue, self._sent, self._caller = course, dialogue, sent, caller
        self._verdicts: list[Verdict] = []
        self._loop: dict[str, Verdict] = {}
        self._wrong_turn: int | None = None
        self._stopped = False

    async def follow_steps(self) -> bool:
        """Whether the model has something left to answer.

        A failed check ends nothing while the script still fits, or it would hide the later steps for good.
        """
        steps, dialogue = self._course.steps, self._dialogue
        for place, step in enumerate(steps):
            if self._stopped:
                self._verdicts.append(step.skipped())
                continue
            turn = await dialogue.next_turn(self._caller)
            seen = structs.replace(turn.output, transcript=tuple(dialogue.transcript))
            verdicts, replies = await step.judge(
                turn, Answer(seen, self._sent, self._course.case, self._caller)
            )
            self._verdicts += verdicts
            if self._wrong_turn is None and any(one.outcome == "fail" for one in verdicts):
                self._wrong_turn = turn.place
            if replies is None:
                self._stopped = True
            elif step.user is not None:
                dialogue.say(step.user)
            elif step.goes_on or place < len(steps) - 1:
                await self._reply(turn, replies)
        return not steps or (steps[-1].goes_on and not self._stopped)

    async def go_free(self, max_turns: int) -> None:
        first_only = self._course.own_keys == (_VALID,)
        for left in reversed(range(max_turns)):
            turn = await self._dialogue.next_turn(self._caller)
            if turn.unfinished:
                return self._stop(turn, FINISHED, f"turn {len(self._dialogue.turns)} was {turn.unfinished}")
            if turn.fault:
                return self._stop(turn, _VALID, turn.fault)
            if first_only or not turn.calls:
                return None
            if not left:
                turns = counted(max_turns, "turn")
                return self._stop(turn, _IN_TIME, f"it was still calling tools after {turns}")
            await self._reply(turn, [None] * len(turn.calls))
            if self._stopped:
                break
        return None

    async def _reply(self, turn: Turn, replies: Sequence[ToolResult | None]) -> None:
        if not turn.calls:
            return self._stop(
                turn, _MOCKED, "it answered, where the next step needs a call for a mock to take"
            )
        try:
            mocks, pairs = self._course.mocks, zip(turn.calls, replies, strict=True)
            self._dialogue.observe([given or await mocks.reply(call, self._caller) for call, given in pairs])
        except Unmocked as error:
            self._stop(turn, _MOCKED, str(error))
        return None

    def _stop(self, turn: Turn, key: str, reason: str) -> None:
        self._stopped = True
        self._loop[key] = Verdict(key, "fail", reason, key=key)
        if self._wrong_turn is None:
            self._wrong_turn = turn.place

    def attempt(self) -> Attempt:
        """The case's checks see a run that was stopped too, since it may have made a forbidden call."""
        output, last = self._dialogue.whole(), self._dialogue.turns[-1]
        if last.unfinished and output.end == "finished":
            # The earlier turns' calls must not make up for an empty last one.
            output.end, output.end_detail = "cut_off", last.unfinished
        verdicts = self._verdicts
        for key in self._course.own_keys:
            unknown = Verdict(key, "skipped", "the run ended early", key=key) if self._stopped else None
            verdicts.append(self._loop.get(key) or unknown or _PASSED[key])
        return Attempt(output, self._sent, verdicts, wrong_turn=self._wrong_turn)
