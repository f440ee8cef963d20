"""Has a model at another address, or the embedded one, answer an application's request."""

import time
from collections.abc import Iterator
from secrets import token_hex
from typing import Any

import msgspec

from stillgood.calls.tap.messages import ModelRequest, Reply
from stillgood.calls.tap.reading import messages_of
from stillgood.core.chat import Output, Request, Tool, Usage
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.base import Model
from stillgood.models.http import Http
from stillgood.models.services.service import Service
from stillgood.models.wire import chat
from stillgood.models.wire.turns import function_call, given

_OPENAI_PATHS = {"chat": "/chat/completions", "responses": "/responses"}


async def reply_from(model: Model, request: ModelRequest, http: Http) -> Reply:
    """The whole reply, in the request's format. None of the application's headers, or its key, goes along."""
    if isinstance(model, Service):
        url = model.address.url(_path(model, request))
        reply = await model.fetch("POST", url, request.body, http)
        return Reply(reply.status, reply.headers.get("content-type", "application/json"), reply.body)
    is_chat = request.codec == "chat"
    fields = request.fields if is_chat else _as_chat(request, model.spec)
    whole = {name: value for name, value in fields.items() if not name.startswith("stream")}
    output = await model.send(msgspec.json.encode(whole), http)
    for call in output.calls:
        call.id = call.id or f"call_{token_hex(8)}"
    data = _chat_reply(output) if is_chat else _response(output)
    if not request.streams:
        return Reply(200, "application/json", msgspec.json.encode(data))
    return Reply(
        200, "text/event-stream", b"".join(_chat_events(data) if is_chat else _response_events(data))
    )


def _path(model: Service, request: ModelRequest) -> str:
    own, service = model.path(), model.spec.service
    if request.codec == "gemini":
        method = request.parts.path.rpartition(":")[2] + "?alt=sse" * ("alt=sse" in request.parts.query)
        return f"{own.rpartition(':')[0]}:{method}"
    if request.codec == "bedrock":
        return f"{own.rpartition('/')[0]}/{request.parts.path.rpartition('/')[2]}"
    if request.codec == "interactions":
        return "/v1beta/interactions"
    if request.codec == "ollama":
        return "/api/" + request.parts.path.rpartition("/")[2]
    if (path := _OPENAI_PATHS.get(request.codec)) is None or path in own:
        return own
    return {"ollama": "/v1", "azure": "/openai/v1"}.get(service, "") + path


def _as_chat(request: ModelRequest, spec: ModelSpec) -> dict[str, Any]:
    """A Responses request, for a model that speaks only Chat Completions."""
    fields, tools = request.fields, request.fields.get("tools") or []
    kept_by_openai = any(map(fields.get, ("previous_response_id", "conversation", "prompt")))
    has_files = b'"input_image"' in request.body or b'"input_file"' in request.body
    if kept_by_openai or has_files or any(tool.get("type") != "function" for tool in tools):
        raise SuiteError(f"the request needs files, built-in tools or stored state, which {spec.id} lacks.")
    settings = ModelSpec(
        spec.id,
        temperature=fields.get("temperature"),
        top_p=fields.get("top_p"),
        max_tokens=fields.get("max_output_tokens"),
    )
    asked = Request(
        messages_of(request),
        tuple(Tool(one["name"], one.get("description") or "", one.get("parameters") or {}) for one in tools),
        ((fields.get("text") or {}).get("format") or {}).get("schema"),
    )
    choice = fields.get("tool_choice")
    choice = (
        {"type": "function", "function": {"name": choice["name"]}} if isinstance(choice, dict) else choice
    )
    return chat.write_request(settings, asked, 0) | given(tool_choice=choice)


def _chat_reply(output: Output) -> dict[str, Any]:
    calls = [
        {"index": place, "id": call.id, "type": "function", "function": function_call(call)}
        for place, call in enumerate(output.calls)
    ]
    message = {"role": "assistant", "content": output.text} | given(tool_calls=calls)
    reason = "length" if output.end == "cut_off" else "tool_calls" if calls else "stop"
    usage = output.usage or Usage()
    return {
        "id": f"chatcmpl-{token_hex(8)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": output.served,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.total,
        },
    }


def _chat_events(reply: dict[str, Any]) -> Iterator[bytes]:
    (choice,), chunk = reply["choices"], reply | {"object": "chat.completion.chunk"}
    yield _event(chunk | {"choices": [{"index": 0, "delta": choice["message"]}], "usage": None})
    yield _event(chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
    yield b"data: [DONE]\n\n"


def _response(output: Output) -> dict[str, Any]:
    text = {"type": "output_text", "text": output.text, "annotations": []}
    items = [{"type": "message", "role": "assistant", "content": [text]}] if output.text else []
    items += [{"type": "function_call", "call_id": call.id, **function_call(call)} for call in output.calls]
    usage, is_cut = output.usage or Usage(), output.end == "cut_off"
    return {
        "id": f"resp_{token_hex(8)}",
        "object": "response",
        "created_at": int(time.time()),
        "model": output.served,
        "status": "incomplete" if is_cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
        "output": [item | {"id": f"item_{token_hex(8)}", "status": "completed"} for item in items],
        "usage": {
            "input_tokens": usage.input,
            "output_tokens": usage.output,
            "total_tokens": usage.total,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def _response_events(reply: dict[str, Any]) -> Iterator[bytes]:
    events: list[tuple[str, dict[str, Any]]] = [
        ("created", {"response": reply | {"status": "in_progress", "output": [], "usage": None}})
    ]
    for place, item in enumerate(reply["output"]):
        at = {"output_index": place, "item_id": item["id"]}
        if item["type"] == "message":
            (part,), at = item["content"], at | {"content_index": 0}
            events += [
                ("output_item.added", at | {"item": item | {"content": []}}),
                ("content_part.added", at | {"part": part | {"text": ""}}),
                ("output_text.delta", at | {"delta": part["text"], "logprobs": []}),
            ]
        else:
            events += [
                ("output_item.added", at | {"item": item | {"arguments": ""}}),
                ("function_call_arguments.delta", at | {"delta": item["arguments"]}),
            ]
        events.append(("output_item.done", at | {"item": item}))
    for number, (kind, fields) in enumerate([*events, (reply["status"], {"response": reply})]):
        yield _event({"type": f"response.{kind}", "sequence_number": number, **fields})


def _event(data: dict[str, Any]) -> bytes:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return name.encode() + b"data: " + msgspec.json.encode(data) + b"\n\n"
