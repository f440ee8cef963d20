"""Reads a model call that an application made through an SDK of its own."""

import re
from contextlib import suppress
from typing import Any

from stillgood.core.chat import Message, Output
from stillgood.core.errors import CallError
from stillgood.models.prices import list_price
from stillgood.models.wire import gemini
from stillgood.models.wire.chat import openai_usage
from stillgood.models.wire.formats import reader_of
from stillgood.models.wire.reader import SHAPE_ERRORS, role_of, text_of
from stillgood.models.wire.streams import ReplyStream
from stillgood.models.wire.transcripts import read_messages
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import as_text, shorten

_SERVICES = {
    r"/chat/completions$": "chat",
    r"/responses$": "responses",
    r"/messages$|:(stream)?rawPredict$": "anthropic",
    r":(stream)?generateContent$": "gemini",
    r"/api/(chat|generate)$": "ollama",
    r"/(completions|embeddings|embed|rerank|moderations)$": "other",
    r":(embedContent|batchEmbedContents|predict)$": "other",
}
_MARKS_OF_A_CALL = {"model", "contents", "content", "requests", "instances", "anthropic_version"}
_PRICED_AS = {"chat": "openai", "responses": "openai", "other": "openai"}
_PRICED_AS |= {"anthropic": "anthropic", "gemini": "google"}


def service_called(path: str, request: Any) -> str | None:
    """The codec for a POST of this JSON to this path, or `other`; None if it is no call to a model."""
    service = next((name for end, name in _SERVICES.items() if re.search(end, path, re.IGNORECASE)), None)
    if service is None or not isinstance(request, dict) or _MARKS_OF_A_CALL.isdisjoint(request):
        return None
    # Chat applications have a /messages of their own.
    return None if service == "anthropic" and "max_tokens" not in request else service


def prompt_in(request: dict[str, Any]) -> list[Message]:
    """The messages of a request in any format. One of a shape that we do not know is given as JSON."""
    systems = filter(None, map(request.get, ("system", "instructions", "systemInstruction")))
    messages = [Message("system", message.content) for system in systems for message in _read([system])]
    turns: Any = next(
        (request[key] for key in ("messages", "input", "contents", "prompt") if key in request), []
    )
    return messages + _read(turns if isinstance(turns, list) else [turns])


def _read(items: list[Any]) -> list[Message]:
    with suppress(*SHAPE_ERRORS):
        if all(isinstance(item, str | list) for item in items):
            return [Message("user", text_of(item, "\n")) for item in items]
        if all("parts" in item for item in items):
            return [message for item in items for message in gemini.read_content(item)]
        return read_messages(items)
    if len(items) > 1:
        return [message for item in items for message in _read([item])]
    role = role_of(items[0]) if isinstance(items[0], dict) else None
    return [Message(role or "user", shorten(as_text(items[0]), 500))]


def answer_in(service: str, path: str, request: dict[str, Any], reply: str) -> Output:
    """The answer with its tokens and list price. A failure, or an unknown shape, is given as it is."""
    try:
        output = _output(service, reply)
    except CallError as error:
        return Output(reply, end="cut_off", end_detail=f"never given: {error}")
    except SHAPE_ERRORS:
        return Output("" if service == "other" else reply)
    if output.usage and service in _PRICED_AS:
        name = str(request.get("model") or path.rpartition("/")[2].partition(":")[0])
        output.usd = list_price(_PRICED_AS[service], name, output.usage)
    return output


def _output(service: str, reply: str) -> Output:
    if service == "other":
        return Output(usage=openai_usage(parse_json(reply)["usage"], "prompt_tokens", "completion_tokens"))
    turn = reader_of(service)
    try:
        data = parse_json(reply)
    except NotJson:
        stream = ReplyStream(turn, json_lines=True)
        if not stream.feed(reply.encode() + b"\n"):
            raise
        return stream.close().output()
    if isinstance(data, list):  # Gemini's stream, where events were not asked for.
        for event in data:
            turn.feed(event)
    elif data.get("error"):
        turn.end_with_error(data["error"])
    else:
        turn.read(data)
    return turn.output()
