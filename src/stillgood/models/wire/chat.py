"""The Chat Completions format, which most servers speak."""

from typing import Any

import msgspec
from msgspec import Struct

from stillgood.core.chat import End, Message, Output, Request, Tool, Usage
from stillgood.core.errors import CallError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.wire.turns import (
    ErrorInReply,
    data_url,
    end_of,
    given,
    read_call,
    result_text,
    schema_for,
    seed_for,
    stops_for,
    with_call_ids,
)
from stillgood.text.strings import as_text

_MOST_STOPS = 4
_ENDS: dict[str, End] = {
    **dict.fromkeys(("stop", "tool_calls", "eos", "eos_token", "end_turn", "stop_sequence"), "finished"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "cut_off"),
    **dict.fromkeys(("content_filter", "refusal"), "filtered"),
}
_SERVER_GAVE_UP = ("error", "abort", "aborted", "insufficient_system_resource")


def write_chat(spec: ModelSpec, request: Request, index: int) -> dict[str, Any]:
    body = given(
        model=spec.name,
        messages=[_message(message) for message in with_call_ids(request.messages)],
        temperature=spec.temperature,
        top_p=spec.top_p,
        max_tokens=spec.max_tokens,
        seed=seed_for(spec, index),
        reasoning_effort=spec.reasoning_effort,
    )
    if request.stop or spec.stop:
        body["stop"] = stops_for(spec, request)[:_MOST_STOPS]
    if request.tools:
        body["tools"] = [function_tool(tool) for tool in request.tools]
    if schema := schema_for(spec, request):
        body["response_format"] = {"type": "json_schema", "json_schema": named_schema(schema)}
    return body


def function_tool(tool: Tool) -> dict[str, Any]:
    function = given(name=tool.name, description=tool.description, parameters=tool.schema)
    return {"type": "function", "function": function}


def named_schema(schema: dict[str, Any]) -> dict[str, Any]:
    return {"name": "answer", "schema": schema, "strict": _fits_strict_mode(schema)}


def _fits_strict_mode(part: Any) -> bool:
    """OpenAI enforces a schema only in strict mode, which refuses open objects and optional properties."""
    if isinstance(part, list):
        return all(map(_fits_strict_mode, part))
    if not isinstance(part, dict):
        return True
    if part.keys() & {"allOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas", "uniqueItems"}:
        return False
    if part.get("type") == "object" or "properties" in part:
        optional = set(part.get("properties", ())) - set(part.get("required", ()))
        if optional or part.get("additionalProperties") is not False:
            return False
    named = [part[key].values() for key in ("properties", "$defs", "definitions") if key in part]
    return _fits_strict_mode([part.get("items"), part.get("anyOf"), *map(list, named)])


def _message(message: Message) -> Any:
    if message.raw is not None:
        return message.raw
    if message.answers:
        return {"role": "tool", "tool_call_id": message.answers.id, "content": result_text(message)}
    written: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.images:
        text = [{"type": "text", "text": message.content}] if message.content else []
        images = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
        written["content"] = text + images
    if message.calls:
        written["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": as_text(call.args or {})},
            }
            for call in message.calls
        ]
    return written


class _Function(Struct, gc=False):
    name: str
    arguments: Any = None


class _Call(Struct, gc=False):
    function: _Function
    id: str | None = None


class _Part(Struct, gc=False):
    type: str = "text"
    text: str = ""
    thinking: "str | list[_Part]" = ""


class _Message(Struct, gc=False):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct, gc=False):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class TokenDetails(Struct, gc=False):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: TokenDetails | None = None
    completion_tokens_details: TokenDetails | None = None


class _Completion(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    model: str | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Completion).decode
_NO_DETAILS = TokenDetails()


def read_chat(reply: bytes, cap: int | None, keep_raw: bool) -> Output:
    completion = _decode(reply)
    choice = completion.choices[0] if completion.choices else _Choice()
    if error := completion.error or choice.error:
        raise ErrorInReply(error)
    if choice.finish_reason in _SERVER_GAVE_UP:
        raise CallError(f"the server gave up on the answer ({choice.finish_reason})", retry=True)
    message = choice.message or (_Message() if choice.finish_reason == "content_filter" else None)
    if message is None:
        raise ValueError("it has no `choices` with a `message`")

    usage = _usage(completion.usage)
    # Some servers give no reason at all, which leaves the count of tokens to tell.
    reason = choice.finish_reason or ("length" if cap and usage and usage.output >= cap else "stop")
    end, detail = end_of("refusal" if message.refusal else reason, _ENDS, cap)
    text, reasoning = message.content or message.refusal or "", message.reasoning_content or message.reasoning
    if isinstance(text, list):
        reasoning = reasoning or "".join(_text(part.thinking) for part in text)
        text = _text(text)
    output = Output(
        text, reasoning or "", end=end, end_detail=detail, usage=usage, served=completion.model or ""
    )
    if message.tool_calls:
        output.calls = tuple(
            read_call(c.function.name, c.function.arguments, c.id) for c in message.tool_calls
        )
    # A turn whose calls have no ids cannot be answered as it stands, so it is written anew.
    if keep_raw and all(call.id for call in output.calls):
        output.raw = msgspec.json.decode(reply)["choices"][0].get("message")
    return output


def _text(content: str | list[_Part]) -> str:
    return content if isinstance(content, str) else "".join(p.text for p in content if p.type == "text")


def _usage(usage: _Usage | None) -> Usage | None:
    if usage is None or usage.prompt_tokens is None:
        return None
    # Some servers leave reasoning out of `completion_tokens`, yet bill it and count it in the total.
    written = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - usage.prompt_tokens)
    return openai_usage(
        usage.prompt_tokens, written, usage.prompt_tokens_details, usage.completion_tokens_details
    )


def openai_usage(
    read: int, written: int, of_read: TokenDetails | None, of_written: TokenDetails | None
) -> Usage:
    cache, reasoning = of_read or _NO_DETAILS, (of_written or _NO_DETAILS).reasoning_tokens
    return Usage(read, written, cache.cached_tokens or 0, cache.cache_write_tokens or 0, reasoning or 0)
