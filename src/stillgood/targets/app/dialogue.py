"""A conversation with an application, kept as it is sent and as it is shown."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from stillgood.calls.caller import Caller
from stillgood.core.case import Case
from stillgood.core.chat import Message, Output
from stillgood.core.errors import NoVerdict
from stillgood.models.wire.turns import set_reasoning_apart
from stillgood.targets.agent.dialogue import BaseDialogue, Turn, summed, why_unfinished
from stillgood.targets.agent.steps import only_speaks
from stillgood.targets.app.replier import Replier, TurnLost
from stillgood.targets.base import Attempt
from stillgood.targets.conversations import (
    CONVERSATION_ID,
    MESSAGES,
    USER_VARIABLES,
    as_conversation,
    read_turns,
)
from stillgood.text.templates import Template, printed


def opening_of(case: Case) -> list[Any]:
    """The messages that a case's variables begin its conversation with, as they were written."""
    messages: list[Any] = []
    for name in filter(None, (MESSAGES, _user_variable(case))):
        if (value := case.vars.get(name)) not in (None, "", []) and not is_said_by_a_step(name, case):
            messages += as_conversation(value) or [{"role": "user", "content": printed(value)}]
    return messages


def is_said_by_a_step(name: str, case: Case) -> bool:
    """Whether the first step holds the first message, and makes it from this variable."""
    step = case.steps[0]
    return only_speaks(step) and name in Template(getattr(step.user, "plays", step.user)).variables


def turn_case(target: Replier, case: Case, messages: Sequence[Any], conversation_id: str | None) -> Case:
    """The case as the application gets it for one turn. A variable for the user's words has the latest."""
    names = target.variables.intersection(USER_VARIABLES) - case.vars.keys()
    latest = read_turns(MESSAGES, messages[-1:])[-1].content
    given: dict[str, Any] = dict.fromkeys([*sorted(names), _user_variable(case) or "input"], latest)
    given[MESSAGES] = list(messages)
    if conversation_id:
        given[CONVERSATION_ID] = conversation_id
    return structs.replace(case, vars=case.vars | given, steps=())


def _user_variable(case: Case) -> str | None:
    return next((name for name in USER_VARIABLES if name in case.vars), None)


class KeptByService(Exception):
    """A model service seems to keep the conversation by its id, and has not heard the replayed turns."""


class AppDialogue(BaseDialogue):
    """Each turn is one run of the application, which is given the text of all the turns before."""

    def __init__(self, target: Replier, case: Case, opening: list[Any], conversation_id: str | None) -> None:
        super().__init__(read_turns(MESSAGES, opening))
        self._target, self._case, self._id = target, case, conversation_id
        self._messages = list(opening)
        self._heard: set[str] = set()
        self.last_reply = Attempt(Output())

    def say(self, text: str, step: int = 0, *, simulated: bool = False) -> None:
        super().say(text, step, simulated=simulated)
        self._messages.append({"role": "user", "content": text})

    async def next_turn(self, caller: Caller) -> Turn:
        case = turn_case(self._target, self._case, self._messages, self._id)
        try:
            self.last_reply = reply = await self._target.reply(case, caller)
        except TurnLost:
            raise
        except NoVerdict as error:
            raise NoVerdict(f"turn {len(self.turns) + 1}: {error}") from error
        self._heard.add(self.transcript[-1].content)
        output = reply.output
        if caller.replayed_an_id and self._omits_earlier_turns(output):
            raise KeptByService
        if not reply.answered:
            output = Output(end="cut_off", end_detail=f"not given: {reply.verdicts[0].reason}")
        set_reasoning_apart(output)
        traffic = _tool_traffic(output)
        output = structs.replace(output, hides_calls=not output.shows_calls, transcript=())
        if reply.output.transcript:
            output.calls = tuple(call for message in traffic for call in message.calls)
        self.transcript += [*traffic, Message("assistant", output.text, reasoning=output.reasoning)]
        self._messages.append({"role": "assistant", "content": output.text})
        self.turns.append(Turn(output, "", len(self.transcript) - 1, why_unfinished(output)))
        return self.turns[-1]

    def _omits_earlier_turns(self, output: Output) -> bool:
        """Whether a later turn asked a model, and sent it no earlier answer."""
        if not (self.turns and output.model_calls):
            return False
        last = self.turns[-1].output.text
        sent = (message for call in output.model_calls for message in call.messages)
        return not any(one.role == "assistant" or last in one.content for one in sent)

    def whole(self) -> Output:
        whole, outputs = super().whole(), [turn.output for turn in self.turns]
        whole.model_calls = tuple(call for output in outputs for call in output.model_calls)
        # Where its model calls are seen, a turn with none has used no tokens and been asked for no tool.
        seen = [output for output in outputs if output.model_calls]
        if seen:
            paid = summed(seen)
            whole.usage, whole.usd, whole.served = paid.usage, paid.usd, paid.served
        whole.hides_calls = any(output.hides_calls for output in seen or outputs)
        return whole

    def is_deaf(self) -> bool:
        """Whether the user's words changed, and nothing that the application did with them."""
        outputs = [turn.output for turn in self.turns]
        if all(output.model_calls for output in outputs):
            deeds = {repr([call.messages for call in output.model_calls]) for output in outputs}
            return len(self._heard) > len(deeds) == 1 and bool(outputs[0].model_calls[0].messages)
        is_constant = len(self._heard) > len({output.text for output in outputs}) == 1
        return is_constant and not self._target.reads_conversation


def _tool_traffic(output: Output) -> list[Message]:
    """The calls and results that led to one answer. An application may return the earlier turns too."""
    traffic: list[Message] = []
    for message in output.transcript:
        if message.role == "user":
            traffic.clear()
        elif message.calls or message.role == "tool":
            traffic.append(structs.replace(message, raw=None))
    asked = [*(made.calls for made in output.model_calls), () if output.transcript else output.calls]
    return traffic or [Message("assistant", calls=calls) for calls in asked if calls]
