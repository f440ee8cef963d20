"""Anthropic's Messages format."""

from typing import Any

from stillgood.core.chat import PDF, Message, Request
from stillgood.core.model_spec import ModelSpec
from stillgood.models.wire.reader import TurnReader, number_at, text_of, usage_of
from stillgood.models.wire.turns import (
    given,
    object_args,
    schema_for,
    split_system,
    stops_for,
    with_call_ids,
    without_developer,
)
from stillgood.text.strings import as_text

DEFAULT_MAX_TOKENS = 8192

_KEPT_KEYWORDS = {"type", "required", "title", "description", "$ref"}
_KEPT_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
_KEPT_VALUES = {"format": _KEPT_FORMATS, "minItems": (0, 1)}


def write_request(spec: ModelSpec, request: Request, index: int) -> dict[str, Any]:
    schema = schema_for(spec, request)
    system, messages = split_system(with_call_ids(without_developer(request.messages)))
    return given(
        model=spec.name,
        max_tokens=spec.cap or DEFAULT_MAX_TOKENS,
        system=system,
        messages=write_turns(messages),
        temperature=spec.temperature,
        top_p=spec.top_p,
        stop_sequences=[stop for stop in stops_for(spec, request) if stop.strip()],
        output_config=given(
            effort=spec.reasoning_effort,
            format=schema and {"type": "json_schema", "schema": enforceable(schema)},
        ),
        tools=[given(name=t.name, description=t.description, input_schema=t.schema) for t in request.tools],
    )


def write_turns(messages: list[Message]) -> list[dict[str, Any]]:
    turns: list[dict[str, Any]] = []
    for position, message in enumerate(messages):
        if message.answers:
            result = {"type": "tool_result", "tool_use_id": message.answers.id, "content": message.content}
            if not (position and messages[position - 1].answers):
                turns.append({"role": "user", "content": []})
            turns[-1]["content"].append(result | {"is_error": True} if message.is_error else result)
        else:
            turns.append({"role": message.role, "content": _content(message)})
    return turns


def _content(message: Message) -> Any:
    if message.raw is not None:
        return message.raw
    if not message.images and not message.calls:
        return message.content
    sources = [{"type": "base64", "media_type": i.media_type, "data": i.base64} for i in message.images]
    return [
        *({"type": "document" if one["media_type"] == PDF else "image", "source": one} for one in sources),
        *([{"type": "text", "text": message.content}] if message.content.strip() else []),
        *({"type": "tool_use", "id": c.id, "name": c.name, "input": object_args(c)} for c in message.calls),
    ]


def enforceable(schema: Any) -> Any:
    """The service refuses open objects and keywords that it cannot enforce, so those become description."""
    if not isinstance(schema, dict):
        return schema
    kept: dict[str, Any] = {}
    described: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs", "definitions"):
            kept[keyword] = {name: enforceable(part) for name, part in value.items()}
        elif keyword in ("anyOf", "oneOf", "allOf"):
            kept[keyword.replace("one", "any")] = [enforceable(part) for part in value]
        elif keyword == "items":
            kept[keyword] = enforceable(value)
        elif _is_enforced(keyword, value):
            kept[keyword] = value
        elif keyword not in ("additionalProperties", "$schema", "$id"):
            described[keyword] = value
    if isinstance(kept.get("type"), list) and kept.keys() & {"enum", "const"}:
        del kept["type"]  # The service finds that no value has a list for its type.
    if "properties" in kept or "object" in as_text(kept.get("type")):
        kept["additionalProperties"] = False
    if described:
        kept["description"] = f"{kept.get('description', '')}\n\n{as_text(described)}".lstrip()
    return kept


def _is_enforced(keyword: str, value: Any) -> bool:
    if keyword in ("enum", "const"):
        literals = value if keyword == "enum" and isinstance(value, list) else [value]
        return not any(isinstance(literal, dict | list) for literal in literals)
    return keyword in _KEPT_KEYWORDS or value in _KEPT_VALUES.get(keyword, ())


class Reader(TurnReader):
    promises_end = False  # An application may pass on the pieces of text alone.

    def read(self, reply: dict[str, Any]) -> None:
        self.raw = reply["content"]
        for block in self.raw:
            self._add_block(block)
        self.served = text_of(reply.get("model"))
        self._add_end(reply.get("stop_reason"), reply.get("usage"))

    def feed(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "message_start":
                self.promises_end = True
                self.begin_step()
                self.read({"content": []} | event.get("message", {}))
            case "content_block_start":
                self._add_block(event["content_block"], event.get("index"))
            case "content_block_delta":
                self.add_text(event["delta"].get("text"))
                self.add_reasoning(event["delta"].get("thinking"))
                self.add_arguments(event["delta"].get("partial_json"), event.get("index"))
            case "message_delta":
                self._add_end(event["delta"].get("stop_reason"), event.get("usage"))
            case "message_stop":
                self.end("end_turn")

    def _add_block(self, block: dict[str, Any], place: int | None = None) -> None:
        kind = block["type"]
        if kind in ("text", "refusal"):
            self.add_text([block])
        elif kind == "thinking":
            self.add_reasoning(block.get("thinking"), "\n\n")
        elif kind == "tool_use" or (kind in ("server_tool_use", "mcp_tool_use") and not self.ours):
            self.add_call(block["name"], block.get("input"), block.get("id"), place)
        else:
            self.skipped |= not (kind == "redacted_thinking" or kind.endswith("tool_result"))

    def _add_end(self, reason: Any, counts: dict[str, Any] | None) -> None:
        self.end(reason)
        # A stream's counts are running totals, and null where they have not changed.
        self.counts |= {name: count for name, count in (counts or {}).items() if count is not None}
        if "input_tokens" in self.counts:
            read = number_at(self.counts, "cache_read_input_tokens")
            written = number_at(self.counts, "cache_creation_input_tokens")
            thinking = number_at(self.counts, "output_tokens_details", "thinking_tokens")
            sent = number_at(self.counts, "input_tokens") + read + written
            self.usage = usage_of(sent, number_at(self.counts, "output_tokens"), read, written, thinking)
