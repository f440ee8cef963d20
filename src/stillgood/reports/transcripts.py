"""A sample's conversation as reports show it: its turns, their calls' numbers, and the first wrong one."""

from collections.abc import Iterator, Sequence
from itertools import count

from msgspec import UNSET, Struct

from stillgood.core.chat import Message, ModelCall
from stillgood.core.run import Sample
from stillgood.core.turns import call_numbers, calls_made, turn_at_fault
from stillgood.core.verdict import Verdict
from stillgood.reports.summary import call_text
from stillgood.text.strings import counted

_LEAD_IN = 8
_LEAD_OUT = 4
_OF_CALLS = ("calls:", "not_calls:")
_LABELS = {
    "system": "system",
    "developer": "developer",
    "user": "user",
    "assistant": "model",
    "tool": "result",
}


class Turn(Struct):
    """A message, and what the checks said of it."""

    message: Message
    numbers: Sequence[int | None] = ()
    """Those that reasons give its tool calls, from 1. Empty where no reason can need them."""
    failures: list[Verdict] = []
    """Those that name it or one of its calls."""
    is_wrong: bool = False
    """It is the first turn that failed a check."""

    @property
    def label(self) -> str:
        if self.message.simulated:
            return "played"
        return "✗ " * self.is_wrong + ("error" if self.message.is_error else _LABELS[self.message.role])

    @property
    def expected(self) -> list[str]:
        """What it should have been, where a check can say."""
        wanted = (failure.expected for failure in self.failures if failure.expected)
        return [f"{each.part}: {each.text}" if each.part else each.text for each in wanted]

    def parts(self, most_calls: int) -> list[str]:
        """Its text, then its tool calls."""
        content, calls = self.message.content, self.message.calls
        parts = [content] if content.strip() or not calls else []
        for call, number in zip(calls[:most_calls], self.numbers or [None] * most_calls, strict=False):
            parts.append(f"→ {call_text(call)}" + (f"  (call {number})" if number else ""))
        more = len(calls) - most_calls
        return parts + [f"… {counted(more, 'more call')}"] * (more > 0)


class Exchange(Struct):
    """What one of an application's model calls adds to the conversation."""

    call: ModelCall
    repeated: int
    """How many of its messages the call before had too."""
    messages: Sequence[Message]
    is_answered: bool
    """The last of its messages is the model's reply."""


def exchanges(sample: Sample) -> Iterator[Exchange]:
    before: list[Message] = []
    for call in sample.model_calls:
        if call.embeds or call.error:
            yield Exchange(call, 0, call.messages, is_answered=False)
            continue
        said = [*call.messages, Message("assistant", call.output, calls=call.calls)]
        goes_on = len(before) < len(said) and all(map(_is_same_turn, before, said))
        repeated = len(before) if goes_on else 0
        yield Exchange(call, repeated, said[repeated:], is_answered=True)
        before = said


def _is_same_turn(one: Message, other: Message) -> bool:
    return one.role == other.role and (one.role == "assistant" or one.content == other.content)


def turns_of(sample: Sample) -> list[Turn]:
    """The sample's own, or else what an application and its models said to each other, each turn once."""
    if not (sample.transcript or sample.model_calls):
        return []
    messages, numbers = _own_transcript(sample) if sample.transcript else _seen_transcript(sample)
    is_cited = any(each.call is not UNSET or each.key.startswith(_OF_CALLS) for each in sample.problems)
    is_numbered = is_cited and any(number for made in numbers for number in made)
    turns = [
        Turn(message, [None if number is None else number + 1 for number in made] if is_numbered else ())
        for message, made in zip(messages, numbers, strict=True)
    ]
    _mark_failures(turns, numbers, sample)
    return turns


def _own_transcript(sample: Sample) -> tuple[Sequence[Message], list[list[int | None]]]:
    messages = sample.transcript
    if not messages[0].chain_step:
        return messages, call_numbers(calls_made(sample.model_calls, sample.calls), messages)
    numbers: list[list[int | None]] = []
    for message in messages:
        if message.chain_step:  # Each step of a chain counts its own calls.
            counter = count()
        numbers.append([next(counter) for _ in message.calls])
    return messages, numbers


def _seen_transcript(sample: Sample) -> tuple[Sequence[Message], list[list[int | None]]]:
    messages: list[Message] = []
    replies: list[Message] = []
    for exchange in (each for each in exchanges(sample) if each.is_answered):
        messages += exchange.messages
        # A call that is sent back to a model is not made again.
        replies += [*[Message("user")] * (len(exchange.messages) - 1), messages[-1]]
    if messages and sample.output.strip() != messages[-1].content.strip():
        messages.append(Message("assistant", sample.output, calls=sample.calls))
        replies.append(Message("assistant", calls=() if any(one.calls for one in replies) else sample.calls))
    return messages, call_numbers(calls_made(sample.model_calls, sample.calls), replies)


def _mark_failures(turns: list[Turn], numbers: list[list[int | None]], sample: Sample) -> None:
    last = max((place for place, turn in enumerate(turns) if turn.message.role == "assistant"), default=None)
    if last is None:
        return
    wrong = [] if sample.wrong_turn is None else [sample.wrong_turn]
    for failure in (verdict for verdict in sample.checks if verdict.outcome == "fail"):
        is_of_calls = failure.key.startswith(_OF_CALLS)
        if failure.turn is not UNSET or (is_of_calls and failure.call is not UNSET):
            wrong.append(min(turn_at_fault(failure, numbers, last), len(turns) - 1))
            turns[wrong[-1]].failures.append(failure)
        elif not is_of_calls:
            wrong.append(last)
    if wrong and min(wrong) < len(turns):
        turns[min(wrong)].is_wrong = True


def window(turns: Sequence[Turn], *, whole: bool = False) -> tuple[int, int, int]:
    """The start, focus and stop of the turns around the wrong one, or else at the end."""
    length = len(turns)
    focus = next((place for place, turn in enumerate(turns) if turn.is_wrong), length - 1)
    start = 0 if whole or focus <= _LEAD_IN + 1 else focus - _LEAD_IN
    return start, focus, length if whole or length <= focus + _LEAD_OUT + 2 else focus + _LEAD_OUT + 1
