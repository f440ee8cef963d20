"""A conversation with a model, kept as it is sent and as it is shown."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, structs

from stillgood.calls.caller import Caller
from stillgood.core.chat import Message, Output, Request, ToolCall, Usage
from stillgood.models.base import Model
from stillgood.models.wire.turns import result_text
from stillgood.targets.agent.text_agent import STOP, read_turn
from stillgood.targets.agent.tools import Toolbox
from stillgood.text.strings import as_text


class Turn(Struct):
    """One turn of the model."""

    output: Output
    thought: str
    """The text before its calls; or its reasoning, where there is no such text."""
    place: int
    """In the transcript."""
    unfinished: str = ""
    """Why it is no whole turn."""
    fault: str = ""
    """Why it is neither an answer nor calls that the tools can take."""

    @property
    def text(self) -> str:
        return self.output.text

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return self.output.calls

    @property
    def call(self) -> ToolCall:
        """Its one call. Raises `AssertionError` if it made none, or several."""
        __tracebackhide__ = True
        if len(self.calls) != 1:
            found = [call.name for call in self.calls] or f"the answer {self.text!r}"
            raise AssertionError(f"expected one tool call, but got {found}")
        return self.calls[0]


class ToolResult(Struct, frozen=True):
    """What a tool gives back."""

    value: Any
    is_error: bool = False


def request_for(messages: list[Message], toolbox: Toolbox, in_text: bool) -> Request:
    return Request(messages, stop=STOP) if in_text else Request(messages, toolbox.tools)


def why_unfinished(output: Output) -> str:
    """Empty for a whole turn."""
    if output.end != "finished":
        return output.end_detail or output.end.replace("_", " ")
    if output.calls or output.text.strip():
        return ""
    return "empty, but for its reasoning" if output.reasoning else "empty"


class BaseDialogue(ABC):
    """The turns of one conversation, with a model or with an application."""

    def __init__(self, opening: Sequence[Message]) -> None:
        self.transcript = [structs.replace(one, images=()) if one.images else one for one in opening]
        self.turns: list[Turn] = []

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple([call for turn in self.turns for call in turn.calls])

    @abstractmethod
    async def next_turn(self, caller: Caller) -> Turn: ...

    def say(self, text: str, step: int = 0, *, simulated: bool = False) -> None:
        self.transcript.append(Message("user", text, step=step, simulated=simulated))

    def whole(self) -> Output:
        """The last turn, with the calls, cost and messages of all of them."""
        outputs = [turn.output for turn in self.turns]
        return structs.replace(summed(outputs), calls=self.calls, transcript=tuple(self.transcript))


class Dialogue(BaseDialogue):
    """One with a model. With `in_text`, calls and results are written in the messages' text."""

    def __init__(self, model: Model, opening: Sequence[Message], toolbox: Toolbox, in_text: bool) -> None:
        super().__init__(opening)
        self._model, self._toolbox, self._in_text = model, toolbox, in_text
        self._sent = list(opening)

    async def next_turn(self, caller: Caller) -> Turn:
        output = await caller.ask(self._model, request_for(self._sent, self._toolbox, self._in_text))
        thought = output.text.strip() if output.calls else ""
        turn = Turn(output, thought, len(self.transcript), why_unfinished(output))
        is_text = self._in_text and not turn.unfinished
        self._sent.append(self._read_text(turn) if is_text else output.as_message())
        turn.thought = turn.thought or turn.output.reasoning
        turn.fault = turn.fault or next(filter(None, map(self._toolbox.fault, turn.calls)), "")
        self.transcript.append(structs.replace(turn.output.as_message(), raw=None))
        self.turns.append(turn)
        return turn

    def say(self, text: str, step: int = 0, *, simulated: bool = False) -> None:
        super().say(text, step, simulated=simulated)
        self._sent.append(Message("user", text))

    def observe(self, replies: Sequence[ToolResult]) -> None:
        """Adds a result for each call of the last turn, in their order."""
        results = [
            Message("tool", as_text(reply.value), answers=call, is_error=reply.is_error)
            for call, reply in zip(self.turns[-1].calls, replies, strict=True)
        ]
        self.transcript += results
        if self._in_text:
            results = [Message("user", "\n".join(f"Observation: {result_text(one)}" for one in results))]
        self._sent += results

    def _read_text(self, turn: Turn) -> Message:
        """Sets the parts of `turn` apart, and returns the message that goes back to the model."""
        output = turn.output
        read = read_turn(output.text, self._toolbox.named)
        turn.thought, turn.fault = read.thought, read.fault
        if read.calls:
            turn.output = structs.replace(output, text=read.thought, calls=read.calls)
        elif read.answer:
            reasoning = read.thought or output.reasoning
            turn.output = structs.replace(output, text=read.answer, reasoning=reasoning)
        # Some services refuse a model's turn that ends in white space.
        return Message("assistant", read.written.rstrip())


def summed(outputs: Sequence[Output]) -> Output:
    """The last of `outputs`, with the tokens, cost and time of all. A sum with an unknown part is unknown."""

    def total(measure: str, nothing: Any) -> Any:
        parts = [getattr(output, measure) for output in outputs]
        return None if None in parts else sum(parts, nothing)

    return structs.replace(
        outputs[-1],
        usage=total("usage", Usage()),
        usd=total("usd", 0.0),
        seconds=total("seconds", 0.0),
        first_token_seconds=outputs[0].first_token_seconds,
        raw=None,
    )
