"""What the codecs share in reading: one turn of a model, put together from a reply or from its events."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from stillgood.core.chat import End, Message, Output, Role, ToolCall, Usage
from stillgood.core.errors import CallError
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import quoted

SHAPE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What a codec raises for data of another shape than its own."""

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "human": "user"}
_ROLES |= {"assistant": "assistant", "model": "assistant", "tool": "tool", "function": "tool"}

# Why a turn ended, in every format's words, in lower case. No word means two things.
_FINISHED = "stop completed end_turn stop_sequence eos eos_token tool_calls tool_use function_call"
_AT_THE_CAP = "length max_tokens max_output_tokens"
_AT_A_LIMIT = "model_length model_context_window_exceeded max_messages reasoning_deadline_exceeded"
_UNSAFE = "content_filter safety blocklist prohibited_content spii model_armor"
_UNSAFE += " image_safety image_prohibited_content"
_FILTERED = f"{_UNSAFE} refusal recitation language escalation image_recitation"
_MALFORMED = "malformed_function_call unexpected_tool_call schema_enforcement_failed tool_use_failed"
_GAVE_UP = ("error", "abort", "aborted", "insufficient_system_resource")
_MEANINGS: dict[str, tuple[End, str]] = {
    _FINISHED: ("finished", ""),
    f"{_AT_THE_CAP} {_AT_A_LIMIT}": ("cut_off", "cut off at a token limit ({}); see max_tokens"),
    "incomplete": ("cut_off", "left unfinished ({})"),
    "interrupted": ("cut_off", "cut off: the stream stopped before its end"),
    "repetition": ("cut_off", "cut off for repeating itself"),
    _FILTERED: ("filtered", "stopped by the service ({})"),
    "prompt_blocked": ("filtered", "withheld: the service's content filter blocked the request"),
    _MALFORMED: ("filtered", "rejected by the service as malformed ({})"),
}
_ENDS = {reason: meaning for reasons, meaning in _MEANINGS.items() for reason in reasons.split()}


class ErrorInReply(CallError):
    """A reply that began well holds this error in place of an answer."""

    def __init__(self, error: Any) -> None:
        super().__init__(f"the reply holds an error: {quoted(error, 300)}")
        self.error = error


class TurnReader(ABC):
    """Reads one turn of a model. Give it a whole reply or each event of a stream, then ask for `output`.

    `cap` is the request's limit on tokens. `ours` is true where stillgood made the request: it can then
    be sent again, and the tools that the service ran by itself are no calls for us to answer.
    """

    promises_end = True
    """A stream that stops with no reason was cut off."""

    def __init__(self, cap: int | None = None, *, ours: bool = False) -> None:
        self.cap, self.ours = cap, ours
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.calls: list[ToolCall] = []
        self.begun: dict[Any, ToolCall] = {}
        """The calls whose arguments may come in pieces, by their place in the stream."""
        self.reason = self.served = ""
        self.counts: dict[str, Any] = {}
        """The usage, as the service gave it."""
        self.usage: Usage | None = None
        self.raw: Any = None
        self.skipped = False
        """The turn has a part of a kind that we do not know, which may be a call."""
        self._step_start = (0, 0, 0)

    def read(self, reply: dict[str, Any]) -> None:
        """Take in a whole reply."""
        self.feed(reply)

    @abstractmethod
    def feed(self, event: dict[str, Any]) -> None:
        """Take in one event of a stream."""

    def begin_step(self) -> None:
        """An agent's stream holds several of the model's turns, of which each must reach its own end."""
        self._step_start = len(self.text), len(self.reasoning), len(self.calls)
        if self.reason.lower() in _FINISHED.split():
            self.reason = ""

    def undo_step(self) -> None:
        texts, thoughts, calls = self._step_start
        del self.text[texts:], self.reasoning[thoughts:], self.calls[calls:]
        self.begun.clear()

    def end(self, reason: Any) -> None:
        """Note why the turn ended. A later reason never hides that something went wrong."""
        if reason and (not self.reason or self.reason.lower() in ("continuation", *_FINISHED.split())):
            self.reason = text_of(reason)

    def end_with_error(self, error: Any) -> None:
        """A blocked prompt or a malformed turn is an outcome of the test. Any other error is raised."""
        match error:
            case {"code": "tool_use_failed"}:
                self.reason = "tool_use_failed"
            case {"code": "content_filter" | "content_policy_violation" | "bio_policy"}:
                self.reason = "prompt_blocked"
            # OpenRouter's moderation, its guardrails, and its words for a host's own blocks.
            case {"metadata": {"flagged_input": _} | {"patterns": _}}:
                self.reason = "prompt_blocked"
            case {"metadata": {"error_type": "content_policy_violation"}}:
                self.reason = "content_filter"
            case {"metadata": {"error_type": "refusal"}}:
                self.reason = "refusal"
            # A request that is merely ill-formed has this code too, and no other field tells them apart.
            case {"code": "invalid_prompt", "message": str(said)} if re.search("policy|safety", said):
                self.reason = "prompt_blocked"
            case _:
                raise ErrorInReply(error)

    def read_error(self, error: Any) -> None:
        """Take in an error that came in place of a reply, and so was not billed."""
        self.end_with_error(error)
        self.usage = Usage()

    def add_text(self, content: Any, between: str = "") -> None:
        _extend(self.text, text_of(content), between)

    def add_reasoning(self, content: Any, between: str = "") -> None:
        if content is not None:
            _extend(self.reasoning, text_of(content, between), between)

    def add_call(self, name: Any, arguments: Any, call_id: Any, place: Any = None) -> None:
        if not isinstance(name, str):
            raise TypeError("a tool call has no name")
        self.begun[place] = ToolCall(name, arguments, str(call_id or ""))
        self.calls.append(self.begun[place])

    def add_arguments(self, piece: Any, place: Any) -> None:
        if piece and (call := self.begun.get(place)):
            call.args = (call.args if isinstance(call.args, str) else "") + text_of(piece)

    def message(self) -> Message:
        """The turn so far."""
        calls = tuple(map(_with_arguments_read, self.calls))
        return Message("assistant", "".join(self.text), reasoning="".join(self.reasoning), calls=calls)

    def output(self) -> Output:
        """Raises `CallError` unless the turn's reason to end is known to mean an outcome."""
        turn, (end, detail) = self.message(), self._meaning()
        output = Output(turn.content, turn.reasoning, turn.calls, end, detail, self.usage, served=self.served)
        if end == "filtered" and not turn.calls:
            # A filter that stops an answer halfway has let the first half out.
            withheld = not turn.content.strip() and self.reason.lower() in (
                "prompt_blocked",
                *_UNSAFE.split(),
            )
            output.refused = withheld or self.reason.lower() == "refusal"
        return output

    def _meaning(self) -> tuple[End, str]:
        reason = self.reason.lower()
        if reason in _GAVE_UP:
            raise CallError(f"the server gave up on the answer ({self.reason})", retry=self.ours)
        if reason not in _ENDS:  # The services' lists grow, and a reason that we do not know never passes.
            known = "an end reason that is not known to mean an answer"
            raise CallError(f"the model's turn has {known}: {self.reason or None}")
        if self.cap and reason in _AT_THE_CAP.split():
            return "cut_off", f"cut off at max_tokens: {self.cap}"
        end, words = _ENDS[reason]
        return end, words.format(self.reason)


def role_of(message: dict[str, Any]) -> Role | None:
    return _ROLES.get(str(message.get("role")).lower())


def text_of(content: Any, between: str = "") -> str:
    """A message's content, which is text, nothing, or a list of parts of which some hold text."""
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise TypeError(f"it has {quoted(content, 40)} in place of text")
    texts = (part.get("text") or part.get("refusal") if isinstance(part, dict) else part for part in content)
    return between.join(text for text in texts if text and isinstance(text, str))


def number_at(data: Any, *path: str) -> Any:
    """The number at `path`, or 0: services leave out, or give null for, what they did not count."""
    for key in path:
        if not isinstance(data, dict) or (data := data.get(key)) is None:
            return 0
    return data if isinstance(data, (int, float)) and data > 0 else 0


def usage_of(*counts: float) -> Usage:
    return Usage(*map(int, counts))


def _extend(pieces: list[str], text: str, between: str) -> None:
    if text:
        pieces.append(between + text if pieces else text)


def _with_arguments_read(call: ToolCall) -> ToolCall:
    return ToolCall(call.name, _arguments(call.args), call.id)


def _arguments(given: Any) -> Any:
    """Text that is no JSON object is kept as it is."""
    if isinstance(given, str):
        with suppress(NotJson):
            if isinstance(parsed := parse_json(given.strip() or "{}"), dict):
                return parsed
    return {} if given is None else given
