"""Bedrock's Converse format and its streams. They are only read."""

import struct
from base64 import b64decode
from collections.abc import Iterator
from typing import Any

import msgspec

from stillgood.core.chat import Message, ToolCall
from stillgood.models.wire.reader import ErrorInReply, TurnReader, number_at, role_of, text_of, usage_of
from stillgood.text.strings import as_text

_REASONS = {"guardrail_intervened": "content_filter", "content_filtered": "content_filter"}
_REASONS |= dict.fromkeys(("malformed_model_output", "malformed_tool_use"), "malformed_function_call")
_PRELUDE, _CHECKSUM = 12, 4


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
        self.add_blocks(reply["output"]["message"]["content"])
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
            self.add_text(block.get("text"))
            self.add_reasoning(block.get("reasoningContent", {}).get("reasoningText", {}).get("text"))
            if call := block.get("toolUse"):
                self.add_call(call["name"], call.get("input"), call.get("toolUseId"), place)
