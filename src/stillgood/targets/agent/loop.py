"""The loop around a model that calls tools: scripted by a case's steps, or running free on mocks."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from typing import Any

from msgspec import Struct

from stillgood.calls.caller import Caller
from stillgood.checks.base import Setup
from stillgood.checks.plan import FINISHED, CheckPlan
from stillgood.core import limits
from stillgood.core.case import Case
from stillgood.core.chat import Message, Request
from stillgood.core.verdict import Verdict
from stillgood.models.base import Model
from stillgood.store.files import Folder
from stillgood.targets.agent.dialogue import Dialogue, ToolResult, Turn, request_for
from stillgood.targets.agent.episode import Episode
from stillgood.targets.agent.mocks import MockSet, Unmocked
from stillgood.targets.agent.steps import ReadyStep, Script, is_simulated, script_data, script_keys
from stillgood.targets.agent.tools import Toolbox
from stillgood.targets.base import Attempt, Outline
from stillgood.text.strings import counted

USUAL_MAX_TURNS = 10
MOST_TURNS = limits.SAMPLES

_VALID, _MOCKED, _IN_TIME = _OF_A_LOOP = ("valid_calls", "mocks", "max_turns")
_GUESSED_TURNS = 3


class _Plan(Struct):
    """What answers the model in one case: its steps, and its mocks before the suite's."""

    script: Script
    mocks: MockSet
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
        self._checks = CheckPlan((), self._setup, from_model=False)
        self._earlier_folder: Folder | None = None
        self._loaded: MockSet | None = None
        self._plans: dict[int, _Plan] = {}

    @property
    def mocks_as_written(self) -> Any:
        return [(one.args, one.result, one.error) for mocks in self._mocks.of.values() for one in mocks]

    def as_of(self, earlier: "Agent | None") -> "Agent":
        """This agent with the earlier tools, mocks and limit. Today's code stands in for the earlier."""
        agent = copy(self)
        agent.toolbox = earlier.toolbox if earlier else Toolbox()
        agent._in_text = earlier._in_text if earlier else False
        agent._plans = {}
        if earlier:
            agent._mocks, agent._loaded, agent._max_turns = earlier._mocks, None, earlier._max_turns
            agent._earlier_folder = earlier._setup.folder
        return agent

    def admit(self, case: Case, setup: Setup, *, opens: bool) -> Outline:
        """With `opens`, the case's first step holds the user's first message."""
        if setup is not self._setup:
            self._setup, self._checks = setup, CheckPlan((), setup, from_model=False)
        self._plans.pop(id(case), None)
        if self._earlier_folder:
            for mocks in (self._mocks, MockSet(case.mocks)):
                mocks.require_same_code(self._earlier_folder, setup.folder)
        self.toolbox.require_in(case.checks)
        plan = self._plan(case, opens)
        if case.steps:
            return plan.script.outline() + Outline(frozenset(plan.loop_keys), calls=0)
        free_turns = min(_GUESSED_TURNS, self._max_turns) if plan.mocks.of else 1
        return Outline(frozenset(plan.loop_keys), calls=free_turns)

    def check_keys(self, case: Case, setup: Setup, *, opens: bool) -> frozenset[str]:
        goes_on = any((one.observe, one.error, one.user) != (None,) * 3 for one in case.steps[-1:])
        return script_keys(case, setup, opens=opens).union(self._loop_keys(case, goes_on))

    def request(self, case: Case, messages: list[Message]) -> Request:
        return request_for(messages, self.toolbox, self._writes_text(case))

    def later_inputs(self, case: Case) -> Any:
        """All that decides the later turns, as data; None where code does."""
        own = MockSet(case.mocks)
        if own.runs_code or self._mocks.runs_code:
            return None
        script = script_data(case.steps) + [self._setup.judge_identity] * is_simulated(case)
        return script, own.digest, self._mocks.digest, self._max_turns, self.toolbox.tools, case.vars

    async def run(
        self,
        model: Model,
        messages: list[Message],
        reads: Collection[str],
        case: Case,
        caller: Caller,
        *,
        opens: bool,
    ) -> Attempt:
        dialogue = Dialogue(model, messages, self.toolbox, self._writes_text(case))
        return await _AgentEpisode(
            self._plan(case, opens), dialogue, messages, reads, caller, self._max_turns
        ).play()

    def _loop_keys(self, case: Case, goes_on: bool) -> tuple[str, ...]:
        """The keys of the verdicts on the turns that no step covers."""
        mocked = bool(case.mocks or self._mocks.of)
        if case.steps:
            return _OF_A_LOOP if goes_on or is_simulated(case) else (_MOCKED,) * mocked
        return _OF_A_LOOP if mocked else (_VALID,)

    def _writes_text(self, case: Case) -> bool:
        if self._in_text or self.toolbox.tools:
            return self._in_text
        steps_call = any((step.call, step.observe, step.error) != (None,) * 3 for step in case.steps)
        return bool(self._mocks.of or case.mocks or steps_call)

    def _plan(self, case: Case, opens: bool) -> _Plan:
        if known := self._plans.get(id(case)):
            return known
        self._loaded = self._loaded or self._mocks.loaded(self._setup.folder)
        mocks = self._loaded.for_case(case)
        if case.mocks:
            own = MockSet(case.mocks)
            own.require_known(self.toolbox)
            mocks = own.loaded(self._setup.folder).for_case(case).before(mocks)
        script = Script(case, self._setup, self._checks, opens=opens)
        script.require(self.toolbox, mocks)
        plan = _Plan(script, mocks, self._loop_keys(case, script.goes_on))
        if case.steps or case.mocks:
            self._plans[id(case)] = plan  # It holds the case, so no other can get this id.
        return plan


class _AgentEpisode(Episode):
    """One in which steps and mocks answer the model's calls."""

    _dialogue: Dialogue

    def __init__(
        self,
        plan: _Plan,
        dialogue: Dialogue,
        sent: list[Message],
        reads: Collection[str],
        caller: Caller,
        max_turns: int,
    ) -> None:
        super().__init__(plan.script, dialogue, sent, reads, caller)
        self._plan, self._max_turns = plan, max_turns
        self._loop: dict[str, Verdict] = {}

    async def play(self) -> Attempt:
        attempt = await super().play()
        attempt.verdicts = [*attempt.verdicts, *map(self._loop_verdict, self._plan.loop_keys)]
        return attempt

    async def _run_free(self, following: ReadyStep | None) -> Turn:
        """Lets mocks answer the model's calls until it gives its answer. With no mocks, one turn is all."""
        for number in range(1, self._max_turns + 1):
            turn = await self._dialogue.next_turn(self._caller)
            # The case's checks say whether a refusal is a finished answer.
            if turn.output.refused or (following and following.waits_for(turn.calls)):
                break
            if turn.unfinished:
                self._stop(turn, FINISHED, f"turn {len(self._dialogue.turns)} was {turn.unfinished}")
            elif turn.fault:
                self._stop(turn, _VALID, turn.fault)
            elif not turn.calls or _MOCKED not in self._plan.loop_keys:
                break
            elif number == self._max_turns:
                self._stop(turn, _IN_TIME, f"it was still calling tools after {counted(number, 'turn')}")
            else:
                await self._reply(turn, [None] * len(turn.calls))
            if self._stopped:
                break
        return turn

    async def _reply(self, turn: Turn, replies: Sequence[ToolResult | None]) -> None:
        if not turn.calls:
            self._stop(turn, _MOCKED, "it answered, where the next step needs a call for a mock to take")
            return
        try:
            mocks, pairs = self._plan.mocks, zip(turn.calls, replies, strict=True)
            self._dialogue.observe([given or await mocks.reply(call, self._caller) for call, given in pairs])
        except Unmocked as error:
            self._stop(turn, _MOCKED, str(error))

    def _stop(self, turn: Turn, key: str, reason: str) -> None:
        self._stopped = True
        self._loop[key] = Verdict(key, "fail", reason, key=key)
        self._mark_wrong(turn)

    def _loop_verdict(self, key: str) -> Verdict:
        unknown = self._stopped and Verdict(key, "skipped", "the run ended early", key=key)
        return self._loop.get(key) or unknown or Verdict(key, "pass", key=key)
