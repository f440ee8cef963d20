"""Bedrock's Converse format and its streams."""

import struct
from base64 import b64decode
from collections.abc import Iterator
from itertools import count
from typing import Any

import msgspec

from stillgood.core.chat import PDF, Image, Message, Request, ToolCall
from stillgood.core.model_spec import ModelSpec
from stillgood.models.wire import turns
from stillgood.models.wire.anthropic import enforceable
from stillgood.models.wire.reader import ErrorInReply, TurnReader, number_at, role_of, text_of, usage_of
from stillgood.models.wire.turns import given
from stillgood.text.strings import as_text

_REASONS = {"guardrail_intervened": "content_filter", "content_filtered": "content_filter"}
_REASONS |= dict.fromkeys(("malformed_model_output", "malformed_tool_use"), "malformed_function_call")
_PRELUDE, _CHECKSUM = 12, 4


def write_request(spec: ModelSpec, request: Request, index: int) -> dict[str, Any]:
    system, messages = turns.split_system(turns.with_call_ids(turns.without_developer(request.messages)))
    schema = turns.schema_for(spec, request)
    tools = [
        {"toolSpec": given(name=tool.name, description=tool.description, inputSchema={"json": tool.schema})}
        for tool in request.tools
    ]
    return given(
        system=_text_blocks(system),
        messages=_write_turns(messages, marks_errors="anthropic." in spec.name or "amazon.nova" in spec.name),
        inferenceConfig=given(
            maxTokens=spec.cap,
            temperature=spec.temperature,
            topP=spec.top_p,
            stopSequences=[stop for stop in turns.stops_for(spec, request) if stop.strip()],
        ),
        toolConfig=given(tools=tools),
        outputConfig=given(effort=spec.reasoning_effort, textFormat=schema and _text_format(schema)),
    )


def _text_format(schema: dict[str, Any]) -> dict[str, Any]:
    named = {"name": "answer", "schema": as_text(enforceable(schema))}
    return {"type": "json_schema", "structure": {"jsonSchema": named}}


def _write_turns(messages: list[Message], *, marks_errors: bool) -> list[dict[str, Any]]:
    """Roles must alternate, so neighbours are joined. Only some models take a tool result's status."""
    written: list[dict[str, Any]] = []
    numbers = count(1)
    for message in messages:
        role = "user" if message.answers else message.role
        if not written or written[-1]["role"] != role:
            written.append({"role": role, "content": []})
        if call := message.answers:
            text = message.content if marks_errors else turns.result_text(message)
            status = {"status": "error"} if message.is_error and marks_errors else {}
            blocks = [{"toolResult": {"toolUseId": call.id, "content": _text_blocks(text), **status}}]
        else:
            blocks = message.raw or _blocks(message, numbers)
        written[-1]["content"] += blocks
    return written


def _blocks(message: Message, numbers: Iterator[int]) -> list[dict[str, Any]]:
    uses = [{"toolUseId": c.id, "name": c.name, "input": turns.object_args(c)} for c in message.calls]
    return [
        *(_attachment(image, next(numbers)) for image in message.images),
        *_text_blocks(message.content),
        *({"toolUse": use} for use in uses),
    ]


def _attachment(image: Image, number: int) -> dict[str, Any]:
    file = {"format": image.media_type.partition("/")[2], "source": {"bytes": image.base64}}
    # A document's name must be unique, and may hold no dot.
    return {"document": {"name": f"file {number}", **file}} if image.media_type == PDF else {"image": file}


def _text_blocks(text: str) -> list[dict[str, Any]]:
    """A blank one is refused."""
    return [{"text": text}] if text.strip() else []


def read_message(message: dict[str, Any]) -> list[Message]:
    """One of a request's `messages`."""
    blocks = message["content"]
    if role_of(message) == "assistant":
        turn = Reader()
        turn.add_blocks(blocks)
        return [turn.message()]
    results = [
        Message(
            "tool",
            text_of(result["content"], "\n") or as_text(result["content"]),
            answers=ToolCall("", id=result["toolUseId"]),
        )
        for block in blocks
        if (result := block.get("toolResult"))
    ]
    text = text_of(blocks, "\n")
    return [*results, Message("user", text)] if text or not results else results


def events_in(stream: bytes) -> Iterator[dict[str, Any]]:
    """Each event of AWS's binary stream, under its name. Those of a model's own format are unwrapped."""
    start = 0
    while len(stream) - start >= _PRELUDE:
        size, headers_size = struct.unpack_from(">II", stream, start)
        if size < _PRELUDE + headers_size + _CHECKSUM or start + size > len(stream):
            return
        payload_start = start + _PRELUDE + headers_size
        headers = _headers(stream[start + _PRELUDE : payload_start])
        payload = msgspec.json.decode(stream[payload_start : start + size - _CHECKSUM] or b"{}")
        if (name := headers.get(":event-type")) is None:
            raise ErrorInReply(payload)
        yield msgspec.json.decode(b64decode(payload["bytes"])) if name == "chunk" else {name: payload}
        start += size


def _headers(data: bytes) -> dict[str, str]:
    """Each is a name's length, the name, a type, a value's length and the value. Bedrock's are all text."""
    headers = {}
    while data:
        name, rest = data[1 : 1 + data[0]], data[2 + data[0] :]
        end = 2 + int.from_bytes(rest[:2])
        headers[name.decode()], data = rest[2:end].decode(), rest[end:]
    return headers


class Reader(TurnReader):
    def read(self, reply: dict[str, Any]) -> None:
        self.raw = reply["output"]["message"]["content"]
        self.add_blocks(self.raw)
        self.feed({"messageStop": reply, "metadata": reply})

    def feed(self, event: dict[str, Any]) -> None:
        if begun := event.get("contentBlockStart"):
            self.add_blocks([begun["start"]], begun.get("contentBlockIndex"))
        if piece := event.get("contentBlockDelta"):
            delta = piece["delta"]
            self.add_text(delta.get("text"))
            self.add_reasoning(delta.get("reasoningContent", {}).get("text"))
            self.add_arguments(delta.get("toolUse", {}).get("input"), piece.get("contentBlockIndex"))
        if stop := event.get("messageStop"):
            self.end(_REASONS.get(stop["stopReason"], stop["stopReason"]))
        if counts := event.get("metadata", {}).get("usage"):
            read, written = (number_at(counts, f"cache{way}InputTokens") for way in ("Read", "Write"))
            sent = number_at(counts, "inputTokens") + read + written
            self.usage = usage_of(sent, number_at(counts, "outputTokens"), read, written)

    def add_blocks(self, blocks: list[dict[str, Any]], place: int | None = None) -> None:
        for block in blocks:
            self.add_text(block.get("text") or block.get("citationsContent", {}).get("content"))
            self.add_reasoning(block.get("reasoningContent", {}).get("reasoningText", {}).get("text"))
            if (call := block.get("toolUse")) and not (self.ours and call.get("type") == "server_tool_use"):
                self.add_call(call["name"], call.get("input"), call.get("toolUseId"), place)
