"""Reads a model call that an application made through an SDK of its own."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from stillgood.core.chat import Message, Output, Role, Usage
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.registry import open_model
from stillgood.models.wire.turns import ErrorInReply
from stillgood.text.strings import as_text

_SERVICES = {
    r"/chat/completions$": "openai-compatible",
    r"/responses$": "openai",
    r"/messages$|:(stream)?rawPredict$": "anthropic",
    r":(stream)?generateContent$": "gemini",
    r"/api/(chat|generate)$": "ollama",
    r"/(completions|embeddings|embed|rerank|moderations)$": "other",
    r":(embedContent|batchEmbedContents|predict)$": "other",
}
_MARKS_OF_A_CALL = {"model", "contents", "content", "requests", "instances", "anthropic_version"}
_ROLES: dict[str, Role] = {"assistant": "assistant", "model": "assistant", "tool": "tool"}
_ROLES |= {"system": "system", "developer": "system"}
_SHAPE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def service_called(path: str, request: Any) -> str | None:
    """The format of a POST of this JSON to this path; None if it is no call to a model."""
    service = next((name for end, name in _SERVICES.items() if re.search(end, path, re.IGNORECASE)), None)
    if service is None or not isinstance(request, dict) or _MARKS_OF_A_CALL.isdisjoint(request):
        return None
    # Chat applications have a /messages of their own.
    return None if service == "anthropic" and "max_tokens" not in request else service


def prompt_in(request: dict[str, Any]) -> list[Message]:
    messages = [
        Message("system", _text_of(request[key]))
        for key in ("system", "instructions", "systemInstruction")
        if request.get(key)
    ]
    turns: Any = next(
        (request[key] for key in ("messages", "input", "contents", "prompt") if key in request), []
    )
    for turn in turns if isinstance(turns, list) else [turns]:
        role = turn.get("role") if isinstance(turn, dict) else None
        messages.append(Message(_ROLES.get(str(role), "user"), _text_of(turn)))
    return messages


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(map(_text_of, content))
    if not isinstance(content, dict):
        return as_text(content)
    if inner := next((content[key] for key in ("text", "content", "parts") if content.get(key)), None):
        return _text_of(inner)
    text = as_text(content)
    return text if len(text) < 500 else f"[{content.get('type', 'data')}]"


def answer_in(service: str, path: str, request: dict[str, Any], reply: str) -> Output:
    """The answer with its tokens and list price. A reply of a shape that we do not know is given as it is."""
    name = str(request.get("model") or path.rpartition("/")[2].partition(":")[0])
    try:
        if service == "other":
            tokens = msgspec.json.decode(reply).get("usage", {})
            output = Output(usage=Usage(tokens["prompt_tokens"], tokens.get("completion_tokens", 0)))
        else:
            reader: Any = open_model(ModelSpec(f"{service}:{name}", base_url="http://localhost"), Path())
            output = reader.read(_as_one_reply(service, list(_documents(reply))), keep_raw=False)
        priced_as = "openai" if service in ("openai-compatible", "other") else service
        if output.usage:
            output.usd = open_model(ModelSpec(f"{priced_as}:{name}"), Path()).cost(output.usage)
    except (*_SHAPE_ERRORS, ErrorInReply, NoVerdict, SuiteError):
        return Output("" if service == "other" else reply)
    return output


def _documents(reply: str) -> Iterator[Any]:
    """One JSON value, a list of them, one a line, or one an event."""
    try:
        whole = msgspec.json.decode(reply)
    except msgspec.DecodeError:
        lines = (line.removeprefix("data:").strip() for line in reply.split("\n"))
        yield from (msgspec.json.decode(line) for line in lines if line.startswith("{"))
    else:
        yield from whole if isinstance(whole, list) else [whole]


def _as_one_reply(service: str, events: list[Any]) -> bytes:
    """A stream, as the reply would have been without it. A streamed tool call is given as text."""
    whole = events[-1]
    if service == "openai":
        whole = whole.get("response", whole)
    elif service == "gemini":
        contents = [each.get("content", {}) for event in events for each in event.get("candidates", [])[:1]]
        ends = [each for event in events for each in event.get("candidates", [])[:1]]
        parts = [part for content in contents for part in content.get("parts", [])]
        whole = whole | {"candidates": [ends[-1] | {"content": {"parts": parts}}]} if ends else whole
    elif service == "ollama":
        turns = [event.get("message") or {"content": event.get("response", "")} for event in events]
        calls = [call for turn in turns for call in turn.get("tool_calls") or ()]
        text = "".join(turn.get("content", "") for turn in turns)
        whole = whole | {"message": {"content": text, "tool_calls": calls}}
    elif service == "anthropic" and events[0].get("type") == "message_start":
        whole, deltas = events[0]["message"], [event.get("delta", {}) for event in events]
        text = "".join(delta.get("text") or delta.get("partial_json") or "" for delta in deltas)
        whole["content"] = [{"type": "text", "text": text}]
        for event in (event for event in events if event.get("type") == "message_delta"):
            whole["stop_reason"] = event["delta"].get("stop_reason")
            whole["usage"] |= {key: count for key, count in event["usage"].items() if count is not None}
    elif service == "openai-compatible":
        choices = [choice for event in events for choice in event.get("choices") or () if "delta" in choice]
        if choices:
            text = "".join(_delta_text(choice["delta"]) for choice in choices if not choice.get("index"))
            whole = whole | {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}
    return msgspec.json.encode(whole)


def _delta_text(delta: dict[str, Any]) -> str:
    functions = [call.get("function") or {} for call in delta.get("tool_calls") or ()]
    pieces = [delta.get("content"), *(each.get(key) for each in functions for key in ("name", "arguments"))]
    return "".join(filter(None, pieces))
