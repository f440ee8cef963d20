"""Plays a case's script, with a model or an application."""

from collections.abc import Collection, Sequence
from itertools import zip_longest

from msgspec import structs

from stillgood.calls.caller import Caller
from stillgood.checks.answer import Answer
from stillgood.core.chat import Message
from stillgood.core.errors import NoVerdict
from stillgood.core.verdict import Verdict
from stillgood.targets.agent.dialogue import BaseDialogue, ToolResult, Turn
from stillgood.targets.agent.simulator import Simulator, seen_by_user
from stillgood.targets.agent.steps import ReadyStep, Script
from stillgood.targets.base import Attempt

CONVERSATION = "conversation"
"""The name of an error that concerns no one check."""


class Episode:
    """One sample's conversation, and the verdicts on its turns.

    `sent` is what it begins with, and was made from the variables that are named in `reads`.
    """

    def __init__(
        self,
        script: Script,
        dialogue: BaseDialogue,
        sent: list[Message],
        reads: Collection[str],
        caller: Caller,
    ) -> None:
        self._script, self._dialogue, self._sent, self._caller = script, dialogue, sent, caller
        self._given = {name: value for name, value in script.case.vars.items() if name in reads}
        self._verdicts: list[Verdict] = []
        self._wrong_turn: int | None = None
        self._stopped = self._wants_refusal = False

    async def play(self) -> Attempt:
        """The conversation. The case's checks see even a stopped one, for it may hold a forbidden call."""
        answered = True
        try:
            await self._follow_steps()
        except NoVerdict as error:
            if self._wrong_turn is None:
                raise
            # A turn that has failed is evidence, whatever goes wrong after it.
            self._verdicts.append(Verdict(CONVERSATION, "error", str(error), key=CONVERSATION))
            self._stopped, answered = True, False
        output, last = self._dialogue.whole(), self._dialogue.turns[-1]
        if last.unfinished and output.end == "finished":
            # The earlier turns' calls must not make up for an empty last one.
            output.end, output.end_detail = "cut_off", last.unfinished
        return Attempt(output, self._sent, self._verdicts, answered, self._wrong_turn, self._wants_refusal)

    async def _follow_steps(self) -> None:
        """A failed check ends nothing while the script still fits, or it would hide later steps for good."""
        script, steps = self._script, self._script.steps
        drawn = None
        if script.opening is not None:
            drawn = await self._speak(script.opening, 1, next(iter(steps), None))
        for step, following in zip_longest(steps, steps[1:]):
            if self._stopped:
                self._verdicts.append(step.skipped())
                continue
            turn, drawn = drawn or await self._dialogue.next_turn(self._caller), None
            replies = await self._judge(step, turn)
            if replies is None:
                self._stopped = True
            elif step.user is not None:
                drawn = await self._speak(step.user, step.number, following)
            elif step.goes_on or following:
                await self._reply(turn, replies)
        if script.goes_on and not (drawn or self._stopped):
            await self._run_free(None)

    async def _judge(self, step: ReadyStep, turn: Turn) -> list[ToolResult | None] | None:
        seen = structs.replace(turn.output, transcript=tuple(self._dialogue.transcript))
        verdicts, replies = await step.judge(turn, Answer(seen, self._sent, self._script.case, self._caller))
        self._verdicts += verdicts
        self._wants_refusal = step.wants_refusal and not step.goes_on
        if any(one.outcome == "fail" for one in verdicts):
            self._mark_wrong(turn)
        return replies

    async def _speak(self, user: str | Simulator, step: int, following: ReadyStep | None) -> Turn | None:
        """Has the user speak. A simulated one waits for answers, and the last of those is returned."""
        dialogue, turn = self._dialogue, None
        if isinstance(user, str):
            dialogue.say(user, step)
            return None
        for _ in range(user.turns):
            heard = seen_by_user(dialogue.transcript, len(self._sent), self._given)
            speech = await user.speak(heard, self._caller, may_end=turn is not None)
            if not speech.text:
                break
            dialogue.say(speech.text, step, simulated=True)
            turn = await self._run_free(following)
            is_awaited = following and following.waits_for(turn.calls)
            if speech.is_last or self._stopped or turn.unfinished or is_awaited:
                break
        return turn

    async def _run_free(self, following: ReadyStep | None) -> Turn:
        """Goes on with no step to check it, up to an answer or to a call that `following` waits for."""
        turn = await self._dialogue.next_turn(self._caller)
        if turn.unfinished and not turn.output.refused:
            self._stopped = True
            self._mark_wrong(turn)
        return turn

    async def _reply(self, turn: Turn, replies: Sequence[ToolResult | None]) -> None:
        """Answers the turn's calls. Only an agent's script has steps that do."""
        raise NotImplementedError

    def _mark_wrong(self, turn: Turn) -> None:
        if self._wrong_turn is None:
            self._wrong_turn = turn.place
