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
from stillgood.targets.agent.steps import ReadyStep, StepKeys, script_data, script_digest
from stillgood.targets.agent.tools import Toolbox
from stillgood.targets.base import Attempt, Outline
from stillgood.text.strings import counted

USUAL_MAX_TURNS = 10
MOST_TURNS = limits.SAMPLES

_VALID, _MOCKED, _IN_TIME = _OF_A_LOOP = ("valid_calls", "mocks", "max_turns")
_GUESSED_TURNS = 3


class _Script(Struct):
    """What answers the model in one case: its steps, and its mocks before the suite's."""

    case: Case
    mocks: MockSet
    steps: Sequence[ReadyStep]
    goes_on: bool
    """Whether the last step leaves the model something to answer."""
    loop_keys: tuple[str, ...]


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
        self._mocks = MockSet(mocks)
        self._mocks.require_known(self.toolbox)
        self._max_turns = max_turns
        self._setup = Setup(folder)
        self._plan = CheckPlan((), self._setup, from_model=False)
        self._earlier_folder: Folder | None = None
        self._loaded: MockSet | None = None
        self._scripts: dict[int, _Script] = {}

    @property
    def mocks_as_written(self) -> Any:
        return [(one.args, one.result, one.error) for mocks in self._mocks.of.values() for one in mocks]

    def as_of(self, earlier: "Agent | None") -> "Agent":
        """This agent with the earlier tools, mocks and limit. Today's code stands in for the earlier."""
        agent = copy(self)
        agent.toolbox = earlier.toolbox if earlier else Toolbox()
        agent._in_text = earlier._in_text if earlier else False
        agent._scripts = {}
        if earlier:
            agent._mocks, agent._loaded, agent._max_turns = earlier._mocks, None, earlier._max_turns
            agent._earlier_folder = earlier._setup.folder
        return agent

    def admit(self, case: Case, setup: Setup) -> Outline:
        if setup is not self._setup:
            self._setup, self._plan = setup, CheckPlan((), setup, from_model=False)
        self._scripts.pop(id(case), None)
        if self._earlier_folder:
            for mocks in (self._mocks, MockSet(case.mocks)):
                mocks.require_same_code(self._earlier_folder, setup.folder)
        self.toolbox.require_in(case.checks)
        script = self._script(case)
        free_turns = min(_GUESSED_TURNS, self._max_turns) if script.mocks.of else 1
        loop = Outline(frozenset(script.loop_keys), calls=int(script.goes_on) if script.steps else free_turns)
        return sum((step.outline() for step in script.steps), loop)

    def check_keys(self, case: Case, setup: Setup) -> frozenset[str]:
        plan, digest = CheckPlan((), setup, from_model=False), script_digest(case)
        steps = [StepKeys(number, digest, setup, case) for number in range(1, len(case.steps) + 1)]
        goes_on = any((one.observe, one.error, one.user) != (None,) * 3 for one in case.steps[-1:])
        return frozenset(self._loop_keys(case, goes_on)).union(*(step.keys(plan) for step in steps))

    def request(self, case: Case, messages: list[Message]) -> Request:
        return request_for(messages, self.toolbox, self._writes_text(case))

    def later_inputs(self, case: Case) -> Any:
        """All that decides the later turns, as data; None where code does."""
        own = MockSet(case.mocks)
        if own.runs_code or self._mocks.runs_code:
            return None
        script = script_data(case.steps)
        return script, own.digest, self._mocks.digest, self._max_turns, self.toolbox.tools, case.vars

    async def run(self, model: Model, messages: list[Message], case: Case, caller: Caller) -> Attempt:
        dialogue = Dialogue(model, messages, self.toolbox, self._writes_text(case))
        episode = _Episode(self._script(case), dialogue, messages, caller)
        if await episode.follow_steps():
            await episode.go_free(self._max_turns)
        return episode.attempt()

    def _loop_keys(self, case: Case, goes_on: bool) -> tuple[str, ...]:
        """The keys of the verdicts on the turns that no step covers."""
        mocked = bool(case.mocks or self._mocks.of)
        if case.steps:
            return _OF_A_LOOP if goes_on else (_MOCKED,) * mocked
        return _OF_A_LOOP if mocked else (_VALID,)

    def _writes_text(self, case: Case) -> bool:
        if self._in_text or self.toolbox.tools:
            return self._in_text
        steps_call = any((step.call, step.observe, step.error) != (None,) * 3 for step in case.steps)
        return bool(self._mocks.of or case.mocks or steps_call)

    def _script(self, case: Case) -> _Script:
        if known := self._scripts.get(id(case)):
            return known
        self._loaded = self._loaded or self._mocks.loaded(self._setup.folder)
        mocks = self._loaded.for_case(case)
        if case.mocks:
            own = MockSet(case.mocks)
            own.require_known(self.toolbox)
            mocks = own.loaded(self._setup.folder).for_case(case).before(mocks)
        steps = self._ready_steps(case, mocks) if case.steps else []
        goes_on = bool(steps) and steps[-1].goes_on
        script = _Script(case, mocks, steps, goes_on, self._loop_keys(case, goes_on))
        if case.steps or case.mocks:
            self._scripts[id(case)] = script  # It holds the case, so no other can get this id.
        return script

    def _ready_steps(self, case: Case, mocks: MockSet) -> list[ReadyStep]:
        digest, steps = script_digest(case), []
        for number, step in enumerate(case.steps, 1):
            try:
                steps.append(ReadyStep(number, digest, self._setup, case, self._plan))
                steps[-1].require(self.toolbox, mocks, is_last=number == len(case.steps))
            except SuiteError as error:
                raise SuiteError(f"step {number}: {error.message}", error.where or step.where) from None
        return steps


class _Episode:
    """One sample's conversation, and the verdicts on its turns."""

    def __init__(self, script: _Script, dialogue: Dialogue, sent: list[Message], caller: Caller) -> None:
        self._script, self._dialogue, self._sent, self._caller = script, dialogue, sent, caller
        self._verdicts: list[Verdict] = []
        self._loop: dict[str, Verdict] = {}
        self._wrong_turn: int | None = None
        self._stopped = self._wants_refusal = False

    async def follow_steps(self) -> bool:
        """Plays the steps, and returns whether the model has something left to answer.

        A failed check ends nothing while the script still fits, or it would hide the later steps for good.
        """
        steps, dialogue = self._script.steps, self._dialogue
        for place, step in enumerate(steps):
            if self._stopped:
                self._verdicts.append(step.skipped())
                continue
            turn = await dialogue.next_turn(self._caller)
            seen = structs.replace(turn.output, transcript=tuple(dialogue.transcript))
            answer = Answer(seen, self._sent, self._script.case, self._caller)
            verdicts, replies = await step.judge(turn, answer)
            self._verdicts += verdicts
            self._wants_refusal = step.wants_refusal and not step.goes_on
            if self._wrong_turn is None and any(one.outcome == "fail" for one in verdicts):
                self._wrong_turn = turn.place
            if replies is None:
                self._stopped = True
            elif step.user is not None:
                dialogue.say(step.user)
            elif step.goes_on or place < len(steps) - 1:
                await self._reply(turn, replies)
        return not steps or (self._script.goes_on and not self._stopped)

    async def go_free(self, max_turns: int) -> None:
        """Lets mocks answer the model's calls until it gives its answer. With no mocks, one turn is all."""
        for number in range(1, max_turns + 1):
            turn = await self._dialogue.next_turn(self._caller)
            if turn.output.refused:
                return  # The case's checks say whether a refusal is a finished answer.
            if turn.unfinished:
                self._stop(turn, FINISHED, f"turn {len(self._dialogue.turns)} was {turn.unfinished}")
            elif turn.fault:
                self._stop(turn, _VALID, turn.fault)
            elif not turn.calls or _MOCKED not in self._script.loop_keys:
                return
            elif number == max_turns:
                self._stop(turn, _IN_TIME, f"it was still calling tools after {counted(max_turns, 'turn')}")
            else:
                await self._reply(turn, [None] * len(turn.calls))
            if self._stopped:
                return

    async def _reply(self, turn: Turn, replies: Sequence[ToolResult | None]) -> None:
        if not turn.calls:
            self._stop(turn, _MOCKED, "it answered, where the next step needs a call for a mock to take")
            return
        try:
            mocks, pairs = self._script.mocks, zip(turn.calls, replies, strict=True)
            self._dialogue.observe([given or await mocks.reply(call, self._caller) for call, given in pairs])
        except Unmocked as error:
            self._stop(turn, _MOCKED, str(error))

    def _stop(self, turn: Turn, key: str, reason: str) -> None:
        self._stopped = True
        self._loop[key] = Verdict(key, "fail", reason, key=key)
        if self._wrong_turn is None:
            self._wrong_turn = turn.place

    def attempt(self) -> Attempt:
        """The conversation. The case's checks see even a stopped one, for it may hold a forbidden call."""
        output, last = self._dialogue.whole(), self._dialogue.turns[-1]
        if last.unfinished and output.end == "finished":
            # The earlier turns' calls must not make up for an empty last one.
            output.end, output.end_detail = "cut_off", last.unfinished
        verdicts = self._verdicts
        for key in self._script.loop_keys:
            unknown = self._stopped and Verdict(key, "skipped", "the run ended early", key=key)
            verdicts.append(self._loop.get(key) or unknown or Verdict(key, "pass", key=key))
        return Attempt(
            output, self._sent, verdicts, wrong_turn=self._wrong_turn, wants_refusal=self._wants_refusal
        )
