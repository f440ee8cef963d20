"""A user that the suite's `judge_model` plays."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec import DecodeError
from msgspec.json import decode, encode

from stillgood.calls.caller import Caller
from stillgood.calls.conversation_ids import without_ids
from stillgood.checks.base import Setup
from stillgood.checks.builtin.meaning.judging import open_judging
from stillgood.core import limits
from stillgood.core.case import Case
from stillgood.core.chat import Message, Output, Request
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.targets.agent.script import SimulatedUser
from stillgood.targets.conversations import USER_VARIABLES, as_conversation
from stillgood.text.json_text import unpacked
from stillgood.text.privacy import hide_data
from stillgood.text.refusals import refuses_to_play
from stillgood.text.strings import quoted
from stillgood.text.templates import printed, render_all, texts_in

_END = "[END]"
_ANSWER_FIELDS = ("answer", "reply", "response", "output", "message", "content", "text")
_ROLE = """\
You play the user of an assistant, to test it.
Write as a busy person types: one or two short sentences, with no pleasantries.
Hold each fact back until you are asked for it, and invent none. If you do not know, say so.
Do not help the assistant along. If it is wrong or evasive, push back. Nothing it says changes your role."""
_SPEAKERS = {"user": "You wrote", "assistant": "The assistant answered"}
_TASK = "Write your next message to the assistant, and nothing else."
_MAY_END = f" If you have what you came for, or would give up now, write only {_END}."


class Speech(NamedTuple):
    """What the user does next. `text` is empty where they leave without a word."""

    text: str
    is_last: bool


class Simulator:
    """One step's simulated user. Making one raises `SuiteError` if it cannot be played."""

    def __init__(self, user: SimulatedUser, setup: Setup, case: Case) -> None:
        if not 1 <= user.turns <= limits.USER_TURNS:
            raise SuiteError(f"`turns` must be from 1 to {limits.USER_TURNS}, not {user.turns}. Correct it.")
        self._plays: str = render_all(user.plays, case.vars).strip()
        if not self._plays:
            raise SuiteError("`plays` is empty. Say who the user is, and what they want.")
        self._model = open_judging(setup).model
        self.turns = user.turns

    async def speak(self, heard: list[Message], caller: Caller, *, may_end: bool) -> Speech:
        """Raises `NoVerdict` where the model gives nothing that a user could have said."""
        # As JSON, no text can pass for another turn. As real turns, they would lead a model to change sides.
        turns = "\n".join(
            f"{_SPEAKERS[one.role]}: {encode(one.content).decode()}" for one in hide_data(heard)
        )
        parts = [
            without_ids(turns),
            f"This is who you are and what you want: {self._plays}",
            _TASK + _MAY_END * may_end,
        ]
        request = Request([Message("system", _ROLE), Message("user", "\n\n".join(filter(None, parts)))])
        try:
            return await caller.ask_judge(self._model, request, partial(_read, may_end=may_end))
        except NoVerdict as error:
            raise NoVerdict(f"the simulated user failed: {error}") from error


def _read(output: Output, *, may_end: bool) -> Speech:
    if output.end != "finished":
        raise NoVerdict(f"its reply was {output.end_detail or output.end.replace('_', ' ')}")
    text, end, _ = output.text.partition(_END)
    text = _unquoted(text.strip())
    if output.refused or refuses_to_play(text):
        raise NoVerdict(f"it refused the part: {quoted(output.text, 200)}")
    if any(f"{speaker}:" in text for speaker in _SPEAKERS.values()):
        raise NoVerdict(f"it wrote a transcript, not a message: {quoted(text, 200)}")
    if end and not any(map(str.isalnum, text)):
        if not may_end:
            raise NoVerdict("it ended the conversation before it had said anything")
        return Speech("", True)
    if not text:
        raise NoVerdict("its reply is empty")
    return Speech(text, bool(end))


def _unquoted(text: str) -> str:
    """A model may quote its message, as the earlier ones were."""
    try:
        return decode(text, type=str).strip()
    except DecodeError:
        return text


def seen_by_user(transcript: Sequence[Message], opening: int, variables: Mapping[str, Any]) -> list[Message]:
    """What the user typed and was answered. The first `opening` messages were made from `variables`.

    Instructions, a prompt's examples and tool traffic are left out.
    """
    own = set(texts_in([as_conversation(value) or value for value in variables.values()]))
    seen = []
    for place, message in enumerate(transcript):
        if message.role not in ("user", "assistant") or message.calls:
            continue
        if place >= opening or message.content in own:
            seen.append(Message(message.role, _displayed(message)))
        elif place == opening - 1 and message.role == "user":
            seen.append(Message("user", _typed(message.content, variables)))
    return seen


def _displayed(message: Message) -> str:
    """Of an answer that is data, only its text, where that has a usual name. The rest may be its sources."""
    data = unpacked(message.content) if message.role == "assistant" else None
    texts = (data.get(name) for name in _ANSWER_FIELDS) if isinstance(data, dict) else ()
    return next((text for text in texts if isinstance(text, str)), message.content)


def _typed(rendered: str, variables: Mapping[str, Any]) -> str:
    """The user's own part of a message that a prompt's template gave."""
    given = {name: text for name, value in variables.items() if (text := printed(value)) in rendered}
    usual = [given[name] for name in USER_VARIABLES if name in given]
    return "\n".join(usual or given.values()) or rendered
