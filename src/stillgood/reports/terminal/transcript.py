"""A conversation, with its first wrong turn marked."""

import re

from stillgood.core.chat import Message
from stillgood.core.run import Sample
from stillgood.core.text import as_text, counted
from stillgood.reports.terminal.screen import Screen, Style

_LEAD_IN = 8
_LEAD_OUT = 4
_LABELS = {"system": "system", "user": "user", "assistant": "model", "tool": "result"}


def show_transcript(sample: Sample, screen: Screen, *, every: bool) -> None:
    """A long one is cut to the messages around the wrong turn, or else to its end."""
    messages, wrong = sample.transcript, wrong_turn(sample)
    focus = len(messages) - 1 if wrong is None else wrong
    start = 0 if every or focus <= _LEAD_IN + 1 else focus - _LEAD_IN
    stop = len(messages) if every or len(messages) <= focus + _LEAD_OUT + 2 else focus + _LEAD_OUT + 1
    _left_out(start, "earlier", screen)
    for place in range(start, stop):
        _show_message(messages[place], place == wrong, 200 if every else 6 if place == focus else 3, screen)
    _left_out(len(messages) - stop, "later", screen)


def wrong_turn(sample: Sample) -> int | None:
    """The turn that a step refused, or that made the call which a check names, or else the failed answer."""
    failed = [verdict for verdict in sample.checks if verdict.outcome == "fail"]
    if sample.wrong_turn is not None or not failed:
        return sample.wrong_turn
    turns = [place for place, message in enumerate(sample.transcript) if message.role == "assistant"]
    of_calls = [place for place in turns for _ in sample.transcript[place].calls]
    on_calls = [one.reason for one in failed if one.key.startswith(("calls:", "not_calls:"))]
    named = [int(found[1]) for reason in on_calls if (found := re.match(r"call (\d+)", reason))]
    if named and min(named) <= len(of_calls):
        return of_calls[min(named) - 1]
    return turns[-1] if turns and len(on_calls) < len(failed) else None


def _show_message(message: Message, is_wrong: bool, lines: int, screen: Screen) -> None:
    label = "error" if message.is_error else _LABELS[message.role]
    style: Style = "bad" if is_wrong else "" if message.role in ("user", "assistant") else "dim"
    if message.reasoning:
        screen.field("thought", message.reasoning, "dim", most_lines=lines)
    parts = [message.content] if message.content.strip() or not message.calls else []
    parts += [f"→ {call.name}({as_text(call.args)})" for call in message.calls[:lines]]
    for number, part in enumerate(parts):
        screen.field("" if number else f"✗ {label}" if is_wrong else label, part, style, most_lines=lines)
    if len(message.calls) > lines:
        screen.field("", f"… {counted(len(message.calls) - lines, 'more call')}", "dim")


def _left_out(count: int, which: str, screen: Screen) -> None:
    if count:
        screen.field("", f"… {counted(count, f'{which} message')} (-v shows all)", "dim")
