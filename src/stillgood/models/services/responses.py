"""`openai:` models, through the Responses API."""

import os
from typing import Any, ClassVar

import msgspec
from msgspec import Struct

from stillgood.core.chat import End, Message, Output, Request, Usage
from stillgood.models.http import Http
from stillgood.models.services.chat_completions import openai_embeddings
from stillgood.models.services.service import Service
from stillgood.models.wire.chat import TokenDetails, named_schema, openai_usage
from stillgood.models.wire.turns import (
    ErrorInReply,
    data_url,
    end_of,
    given,
    read_call,
    result_text,
    schema_for,
    split_system,
    with_call_ids,
)
from stillgood.text.strings import as_text

_ENDS: dict[str, End] = {
    "completed": "finished",
    **dict.fromkeys(("max_output_tokens", "max_messages", "reasoning_deadline_exceeded"), "cut_off"),
    **dict.fromkeys(("content_filter", "refusal"), "filtered"),
}


class Responses(Service):
    own_url = "https://api.openai.com/v1"
    url_variable = "OPENAI_BASE_URL"
    key_variables: ClassVar[tuple[str, ...]] = ("OPENAI_API_KEY",)
    priced_as = "openai"
    lacks: ClassVar[tuple[str, ...]] = ("seed", "api_version", "context_tokens")

    def path(self) -> str:
        return "/responses"

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        headers = super().key_headers(variable, key)
        if not self.spec.base_url:
            for header, name in (
                ("openai-organization", "OPENAI_ORG_ID"),
                ("openai-project", "OPENAI_PROJECT_ID"),
            ):
                headers |= given(**{header: os.environ.get(name)})
        return headers

    def write(self, request: Request, index: int) -> dict[str, Any]:
        spec, schema = self.spec, schema_for(self.spec, request)
        system, messages = split_system(with_call_ids(request.messages))
        return given(
            model=spec.name,
            instructions=system,
            input=[item for message in messages for item in _items(message)],
            temperature=spec.temperature,
            top_p=spec.top_p,
            max_output_tokens=spec.max_tokens,
            reasoning=given(effort=spec.reasoning_effort),
            text=schema and {"format": {"type": "json_schema", **named_schema(schema)}},
            tools=[
                given(
                    type="function", name=t.name, description=t.description, parameters=t.schema, strict=False
                )
                for t in request.tools
            ],
            store=False,
        )

    def read(self, reply: bytes, keep_raw: bool) -> Output:
        response, cap = _decode(reply), self.spec.max_tokens
        if response.error:
            raise ErrorInReply(response.error)
        answer: list[str] = []
        commentary: list[str] = []
        thoughts, calls = [], []
        reason = response.incomplete_details.reason if response.incomplete_details else response.status
        for item in response.output:
            parts = item.content or ()
            if item.type == "message":
                text = "".join(part.text or part.refusal for part in parts)
                (commentary if item.phase == "commentary" else answer).append(text)
                reason = "refusal" if any(part.type == "refusal" for part in parts) else reason
            elif item.type == "reasoning":
                thoughts += [part.text for part in parts or item.summary or ()]
            elif item.type == "function_call":
                calls.append(read_call(item.name, item.arguments, item.call_id))
        # Commentary is the text before a call; beside an answer, it is no part of that answer.
        answer, thoughts = (commentary + answer, thoughts) if calls else (answer, thoughts + commentary)

        usage = response.usage.added_up() if response.usage else None
        # llama.cpp and Ollama call an answer complete even when they cut it off.
        if reason == "completed" and cap and usage and usage.output >= cap:
            reason = "max_output_tokens"
        end, detail = end_of(reason, _ENDS, cap)
        raw = msgspec.json.decode(reply).get("output") if keep_raw else None
        text, reasoning = "\n\n".join(answer), "\n\n".join(thoughts)
        return Output(text, reasoning, tuple(calls), end, detail, usage, served=response.model or "", raw=raw)

    async def embed(self, texts: list[str], http: Http) -> list[list[float]]:
        return await openai_embeddings(self, "/embeddings", texts, http)


def _items(message: Message) -> list[Any]:
    if message.raw is not None:
        return list(message.raw)
    if message.answers:
        return [
            {"type": "function_call_output", "call_id": message.answers.id, "output": result_text(message)}
        ]
    content: Any = message.content
    if message.images:
        content = [{"type": "input_text", "text": content}] if content else []
        content += [
            {"type": "input_image", "image_url": data_url(i), "detail": "auto"} for i in message.images
        ]
    said = (
        [{"type": "message", "role": message.role, "content": content}]
        if content or not message.calls
        else []
    )
    return said + [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": as_text(call.args or {}),
        }
        for call in message.calls
    ]


class _Part(Struct, gc=False):
    type: str = ""
    text: str = ""
    refusal: str = ""


class _Item(Struct, gc=False):
    type: str
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    phase: str | None = None
    name: str = ""
    arguments: Any = None
    call_id: str | None = None


class _Incomplete(Struct, gc=False):
    reason: str = "incomplete"


class _Usage(Struct, gc=False):
    input_tokens: int
    output_tokens: int
    input_tokens_details: TokenDetails | None = None
    output_tokens_details: TokenDetails | None = None

    def added_up(self) -> Usage:
        return openai_usage(
            self.input_tokens, self.output_tokens, self.input_tokens_details, self.output_tokens_details
        )


class _Response(Struct, gc=False):
    status: str
    output: list[_Item] = []
    incomplete_details: _Incomplete | None = None
    usage: _Usage | None = None
    model: str | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Response).decode
