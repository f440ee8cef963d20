"""Where in a transcript the tool calls are, and which turn a verdict is about."""

from collections.abc import Sequence

from stillgood.core.chat import Message, ModelCall, ToolCall
from stillgood.core.verdict import Verdict


def calls_made(model_calls: Sequence[ModelCall], reported: Sequence[ToolCall]) -> list[ToolCall]:
    """The tool calls as checks count them: those that models were seen to make, then any others."""
    seen = [call for made in model_calls for call in made.calls]
    known = [(call.name, call.args) for call in seen]
    return [*seen, *(call for call in reported if (call.name, call.args) not in known)]


def call_numbers(calls: Sequence[ToolCall], transcript: Sequence[Message]) -> list[list[int | None]]:
    """For each call of each message, its index in `calls`. They are matched from the end, since the
    transcript may open with examples."""
    numbers: list[list[int | None]] = [[None] * len(message.calls) for message in transcript]
    left = len(calls)
    for place in reversed(range(len(transcript))):
        for at, call in reversed(list(enumerate(transcript[place].calls))):
            alike = (
                n for n in reversed(range(left)) if (calls[n].name, calls[n].args) == (call.name, call.args)
            )
            if (number := next(alike, None)) is not None:
                numbers[place][at] = left = number
    return numbers


def turn_at_fault(verdict: Verdict, numbers: Sequence[Sequence[int | None]], last: int) -> int:
    """The turn that it judged, or that made the call which it names; or else `last`."""
    if isinstance(verdict.turn, int):
        return verdict.turn
    return next((place for place, made in enumerate(numbers) if verdict.call in made), last)
