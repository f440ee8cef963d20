"""Reads an application's request, and the reply to it, in any format."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from stillgood.calls.tap.messages import OPAQUE, SHARED, ModelRequest, Reply
from stillgood.core.chat import Message, Output, Usage
from stillgood.core.errors import CallError
from stillgood.models.prices import list_price
from stillgood.models.retry import error_in
from stillgood.models.wire import bedrock, gemini, interactions
from stillgood.models.wire.chat import openai_usage
from stillgood.models.wire.formats import outcome_of, reader_of
from stillgood.models.wire.reader import SHAPE_ERRORS, ErrorInReply, TurnReader, role_of, text_of
from stillgood.models.wire.streams import ReplyStream
from stillgood.models.wire.transcripts import read_messages
from stillgood.text.strings import as_text, shorten
from stillgood.text.templates import leaves

SYSTEM_FIELDS = ("system", "instructions", "systemInstruction", "system_instruction")
TURN_FIELDS = ("messages", "input", "contents", "prompt")

_NO_SETTINGS = (*SYSTEM_FIELDS, *TURN_FIELDS, "model", "stream", "stream_options")
_ITEM_READERS: dict[str, Callable[[Any], list[Message]]] = {
    "gemini": gemini.read_content,
    "bedrock": bedrock.read_message,
    "interactions": interactions.read_step,
}
_PROVIDERS_BY_HOST = {
    "amazonaws.com": "aws",
    "azure.com": "azure",
    "api.cerebras.ai": "cerebras",
    "api.deepseek.com": "deepseek",
    "api.fireworks.ai": "fireworks",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral",
    "api.together.xyz": "together",
    "api.x.ai": "x-ai",
    "api.anthropic.com": "anthropic",
    "googleapis.com": "google",
    "api.openai.com": "openai",
    "openrouter.ai": "openrouter",
}
_PROVIDERS_BY_CODEC = {"anthropic": "anthropic", "gemini": "google", "interactions": "google"}
_PROVIDERS_BY_CODEC |= {"bedrock": "aws", "ollama": ""}


class Unended(CallError):
    """A stream holds only the start of an answer."""


def messages_of(request: ModelRequest) -> list[Message]:
    """An item of a shape that we do not know is given as JSON."""
    fields = request.fields
    systems = [Message("system", _text(fields[name])) for name in SYSTEM_FIELDS if fields.get(name)]
    turns: Any = next((fields[name] for name in TURN_FIELDS if name in fields), [])
    return systems + _read(turns if isinstance(turns, list) else [turns], request.codec)


def settings_of(request: ModelRequest) -> dict[str, Any]:
    """All else that may shape the answer, such as tools and temperature."""
    return {name: value for name, value in request.fields.items() if name not in _NO_SETTINGS}


def named_texts(request: ModelRequest) -> list[tuple[str, str]]:
    """Those that may be keys. The body has some for a gateway, a search index or an MCP server."""
    found = ((path[-1], leaf) for path, leaf in leaves(settings_of(request)) if isinstance(leaf, str))
    in_body = (pair for pair in found if isinstance(pair[0], str))
    return [*request.headers.items(), *parse_qsl(request.parts.query), *in_body]


def _text(content: Any) -> str:
    with suppress(*SHAPE_ERRORS):
        return text_of(content["parts"] if isinstance(content, dict) else content, "\n")
    return as_text(content)


def _read(items: list[Any], codec: str) -> list[Message]:
    with suppress(*SHAPE_ERRORS):
        if all(isinstance(item, str) for item in items):
            return [Message("user", item) for item in items]
        if read_item := _ITEM_READERS.get(codec):
            return [message for item in items for message in read_item(item)]
        return read_messages(items)
    if len(items) > 1 and isinstance(items[0], dict):
        return [message for item in items for message in _read([item], codec)]
    role = role_of(items[0]) if isinstance(items[0], dict) else None
    return [Message(role or "user", shorten(as_text(items[0] if len(items) == 1 else items), 500))]


def answer_in(request: ModelRequest, reply: Reply) -> Output:
    """Raises `CallError` where the reply holds no answer."""
    try:
        if reply.status >= 300:
            return _outcome_in(request, reply)
        if request.codec in (SHARED, OPAQUE) or request.fields.get("background"):
            return Output(usage=_usage_in(reply))
        if (turn := _turn_in(request.codec, reply)).reason == "interrupted":
            raise Unended("the stream stopped before its end")
        return turn.output()
    except SHAPE_ERRORS:
        start = shorten(reply.body[:1000].decode(errors="replace"), 120)
        raise CallError(f"the reply is not in the format of the request: {start}") from None


def _outcome_in(request: ModelRequest, reply: Reply) -> Output:
    error = error_in(reply.body)
    if request.codec in (SHARED, OPAQUE) or (outcome := outcome_of(error)) is None:
        raise ErrorInReply(error)
    return outcome


def _usage_in(reply: Reply) -> Usage | None:
    if not reply.body.lstrip().startswith(b"{"):
        return None
    data = msgspec.json.decode(reply.body, type=dict[str, msgspec.Raw])
    error, counts = (msgspec.json.decode(data.get(name, b"null")) for name in ("error", "usage"))
    if error:
        raise ErrorInReply(error)
    counts = counts if isinstance(counts, dict) else {}
    return openai_usage(counts, "prompt_tokens", "completion_tokens") or openai_usage(
        counts, "input_tokens", "output_tokens"
    )


def _turn_in(codec: str, reply: Reply) -> TurnReader:
    turn = reader_of(codec)
    try:
        is_binary = "amazon.eventstream" in reply.content_type
        data = list(bedrock.events_in(reply.body)) if is_binary else msgspec.json.decode(reply.body)
    except msgspec.DecodeError:
        return _streamed(turn, reply.body, counts_last=codec == "chat")
    if isinstance(data, list):  # Gemini streams a list, unless it is asked for events.
        for event in data:
            turn.feed(event)
        turn.reason = turn.reason or "interrupted"
    elif data.get("error"):
        turn.end_with_error(data["error"])
    else:
        turn.read(data)
    return turn


def _streamed(turn: TurnReader, body: bytes, *, counts_last: bool) -> TurnReader:
    stream = ReplyStream(turn, json_lines=True)
    if not stream.feed(body + b"\n"):
        raise ValueError("it has no events")
    if counts_last and turn.usage:
        turn.end("stop")
    return stream.close(needs_end=True)


def provider_at(request: ModelRequest) -> str | None:
    """Whose service the request goes to, by its id in genai-prices. None for a host that we do not know."""
    host = f".{request.parts.hostname}"
    return next((name for end, name in _PROVIDERS_BY_HOST.items() if host.endswith(f".{end}")), None)


def list_price_of(request: ModelRequest, output: Output) -> float | None:
    """An unknown host is taken for a gateway to the maker of the format."""
    provider = provider_at(request) or _PROVIDERS_BY_CODEC.get(request.codec, "openai")
    name = output.served if provider == "azure" else request.model or output.served
    return list_price(provider, name, output.usage) if provider and output.usage else None
