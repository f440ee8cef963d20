"""Which part of a conversation a report shows, and which turn it marks."""

from collections.abc import Sequence

from stillgood.core.chat import Message
from stillgood.core.run import Sample
from stillgood.reports.summary import call_text
from stillgood.text.strings import counted

_LEAD_IN = 8
_LEAD_OUT = 4
_LABELS = {
    "system": "system",
    "developer": "developer",
    "user": "user",
    "assistant": "model",
    "tool": "result",
}


def transcript_of(sample: Sample) -> Sequence[Message]:
    """The sample's own, or else what an application and its models said to each other, each turn once."""
    calls = [call for call in sample.model_calls if not (call.embeds or call.error)]
    if sample.transcript or not calls:
        return sample.transcript
    messages: list[Message] = []
    before: list[Message] = []
    for call in calls:
        said = [*call.messages, Message("assistant", call.output, calls=call.calls)]
        goes_on = len(before) < len(said) and all(map(_is_same_turn, before, said))
        messages += said[len(before) if goes_on else 0 :]
        before = said
    if sample.output.strip() != calls[-1].output.strip():
        messages.append(Message("assistant", sample.output, calls=sample.calls))
    return messages


def _is_same_turn(one: Message, other: Message) -> bool:
    return one.role == other.role and (one.role == "assistant" or one.content == other.content)


def wrong_turn(sample: Sample) -> int | None:
    """The turn that a step refused, or that made the call which a check names, or else the failed answer."""
    failed = [verdict for verdict in sample.checks if verdict.outcome == "fail"]
    if sample.wrong_turn is not None or not failed:
        return sample.wrong_turn
    transcript = transcript_of(sample)
    turns = [place for place, message in enumerate(transcript) if message.role == "assistant"]
    of_calls = [place for place in turns for _ in transcript[place].calls]
    on_calls = [one.call for one in failed if one.key.startswith(("calls:", "not_calls:"))]
    if named := [call for call in on_calls if isinstance(call, int) and call < len(of_calls)]:
        return of_calls[min(named)]
    return turns[-1] if turns and len(on_calls) < len(failed) else None


def window(length: int, wrong: int | None, *, whole: bool = False) -> tuple[int, int, int]:
    """The start, focus and stop of the messages around the wrong turn, or else at the end."""
    focus = length - 1 if wrong is None else wrong
    start = 0 if whole or focus <= _LEAD_IN + 1 else focus - _LEAD_IN
    return start, focus, length if whole or length <= focus + _LEAD_OUT + 2 else focus + _LEAD_OUT + 1


def label_of(message: Message, is_wrong: bool) -> str:
    if message.simulated:
        return "played"
    return "✗ " * is_wrong + ("error" if message.is_error else _LABELS[message.role])


def parts_of(message: Message, most_calls: int) -> list[str]:
    """A message's text, then its tool calls."""
    parts = [message.content] if message.content.strip() or not message.calls else []
    parts += [f"→ {call_text(call)}" for call in message.calls[:most_calls]]
    more = len(message.calls) - most_calls
    return parts + [f"… {counted(more, 'more call')}"] * (more > 0)
