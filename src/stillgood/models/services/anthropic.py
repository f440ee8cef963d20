"""`anthropic:` models, through the Messages API."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from stillgood.core.chat import End, Message, Output, Request, Usage
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.services.service import Service
from stillgood.models.wire.turns import (
    end_of,
    given,
    object_args,
    read_call,
    schema_for,
    split_system,
    stops_for,
    with_call_ids,
)
from stillgood.text.strings import as_text

DEFAULT_MAX_TOKENS = 8192
VERSION = "2026-10-21"
_VERSION_WITH_SAMPLING = "2023-06-01"

_ENDS: dict[str, End] = {
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use"), "finished"),
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), "cut_off"),
    "refusal": "filtered",
}
_KEPT_KEYWORDS = {"type", "enum", "const", "required", "title", "description", "$ref"}
_KEPT_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")


class Anthropic(Service):
    own_url = "https://api.anthropic.com"
    url_variable = "ANTHROPIC_BASE_URL"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    priced_as = "anthropic"
    lacks = ("seed", "context_tokens")

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        self._version = spec.api_version or VERSION
        self._cap = spec.max_tokens or DEFAULT_MAX_TOKENS
        for name in ("temperature", "top_p"):
            if getattr(spec, name) is not None and self._version >= VERSION:
                raise SuiteError(
                    f"Anthropic's API has no `{name}` since version {VERSION}. Remove it; or, for Claude 4.6 "
                    f'and older, add `api_version: "{_VERSION_WITH_SAMPLING}"`.'
                )
        super().__init__(spec, folder)

    def base_url(self) -> str:
        return super().base_url().rstrip("/").removesuffix("/v1")

    def path(self) -> str:
        return "/v1/messages"

    def own_headers(self) -> dict[str, str]:
        return {"anthropic-version": self._version}

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        if self._version < VERSION and variable != "ANTHROPIC_AUTH_TOKEN":
            return {"x-api-key": key}
        return super().key_headers(variable, key)

    def write(self, request: Request, index: int) -> dict[str, Any]:
        spec, schema = self.spec, schema_for(self.spec, request)
        system, messages = split_system(with_call_ids(request.messages))
        return given(
            model=spec.name,
            max_tokens=self._cap,
            system=system,
            messages=_turns(messages),
            temperature=spec.temperature,
            top_p=spec.top_p,
            stop_sequences=[stop for stop in stops_for(spec, request) if stop.strip()],
            output_config=given(
                effort=spec.reasoning_effort,
                format=schema and {"type": "json_schema", "schema": _enforceable(schema)},
            ),
            tools=[
                given(name=t.name, description=t.description, input_schema=t.schema) for t in request.tools
            ],
        )

    def read(self, reply: bytes, keep_raw: bool) -> Output:
        message = _decode(reply)
        end, detail = end_of(message.stop_reason, _ENDS, self._cap)
        return Output(
            text="".join(block.text for block in message.content if block.type == "text"),
            reasoning="\n\n".join(block.thinking for block in message.content if block.thinking),
            calls=tuple(read_call(b.name, b.input, b.id) for b in message.content if b.type == "tool_use"),
            end=end,
            end_detail=detail,
            usage=message.usage.added_up() if message.usage else None,
            served=message.model,
            raw=msgspec.json.decode(reply)["content"] if keep_raw else None,
        )


def _turns(messages: list[Message]) -> list[dict[str, Any]]:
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
        *({"type": "image", "source": source} for source in sources),
        *([{"type": "text", "text": message.content}] if message.content.strip() else []),
        *({"type": "tool_use", "id": c.id, "name": c.name, "input": object_args(c)} for c in message.calls),
    ]


def _enforceable(schema: Any) -> Any:
    """The service refuses open objects and keywords that it cannot enforce, so those become description."""
    if not isinstance(schema, dict):
        return schema
    kept: dict[str, Any] = {}
    described: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs", "definitions"):
            kept[keyword] = {name: _enforceable(part) for name, part in value.items()}
        elif keyword in ("anyOf", "oneOf", "allOf"):
            kept[keyword.replace("one", "any")] = [_enforceable(part) for part in value]
        elif keyword == "items":
            kept[keyword] = _enforceable(value)
        elif keyword in _KEPT_KEYWORDS or value in {"format": _KEPT_FORMATS, "minItems": (0, 1)}.get(
            keyword, ()
        ):
            kept[keyword] = value
        elif keyword not in ("additionalProperties", "$schema", "$id"):
            described[keyword] = value
    if "properties" in kept or "object" in as_text(kept.get("type")):
        kept["additionalProperties"] = False
    if described:
        kept["description"] = f"{kept.get('description', '')}\n\n{as_text(described)}".lstrip()
    return kept


class _Block(Struct, gc=False):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None


class _OutputDetails(Struct, gc=False):
    thinking_tokens: int = 0


class _Usage(Struct, gc=False):
    input_tokens: int
    output_tokens: int
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens_details: _OutputDetails | None = None

    def added_up(self) -> Usage:
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        thinking = self.output_tokens_details.thinking_tokens if self.output_tokens_details else 0
        return Usage(self.input_tokens + read + written, self.output_tokens, read, written, thinking)


class _Message(Struct, gc=False):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage | None = None
    model: str = ""


_decode = msgspec.json.Decoder(_Message).decode
