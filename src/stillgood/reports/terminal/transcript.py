"""A conversation, with its first wrong turn marked."""

from stillgood.core.chat import Message
from stillgood.core.run import Sample
from stillgood.reports.terminal.screen import Screen, Style
from stillgood.reports.transcripts import label_of, parts_of, window, wrong_turn
from stillgood.text.strings import counted


def show_transcript(sample: Sample, screen: Screen, *, every: bool) -> None:
    """A long one is cut to the messages around the wrong turn, or else to its end."""
    messages, wrong = sample.transcript, wrong_turn(sample)
    start, focus, stop = window(len(messages), wrong, whole=every)
    _left_out(start, "earlier", screen)
    for place in range(start, stop):
        _show_message(messages[place], place == wrong, 200 if every else 6 if place == focus else 3, screen)
    _left_out(len(messages) - stop, "later", screen)


def _show_message(message: Message, is_wrong: bool, lines: int, screen: Screen) -> None:
    style: Style = "bad" if is_wrong else "" if message.role in ("user", "assistant") else "dim"
    if message.reasoning:
        screen.field("thought", message.reasoning, "dim", most_lines=lines)
    for number, part in enumerate(parts_of(message, lines)):
        screen.field("" if number else label_of(message, is_wrong), part, style, most_lines=lines)


def _left_out(count: int, which: str, screen: Screen) -> None:
    if count:
        screen.field("", f"… {counted(count, f'{which} message')} (-v shows all)", "dim")
