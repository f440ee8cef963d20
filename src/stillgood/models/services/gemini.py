"""`gemini:` models, through generateContent."""

from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from stillgood.core.chat import End, Message, Output, Request, Usage
from stillgood.models.http import Http, Reply
from stillgood.models.services.address import first_set
from stillgood.models.services.service import Service
from stillgood.models.wire.turns import (
    ErrorInReply,
    end_of,
    given,
    object_args,
    read_call,
    schema_for,
    seed_for,
    stops_for,
)

_MOST_STOPS = 5
_MOST_CONTINUATIONS = 20
_UNSIGNED = "skip_thought_signature_validator"
_FILTERS = ("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION")
_FILTERS_ON_IMAGES = ("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION")
_ENDS: dict[str, End] = {
    "STOP": "finished",
    "MAX_TOKENS": "cut_off",
    **dict.fromkeys((*_FILTERS, *_FILTERS_ON_IMAGES, "MODEL_ARMOR"), "filtered"),
}


class Gemini(Service):
    own_url = "https://generativelanguage.googleapis.com"
    url_variable = "GOOGLE_GEMINI_BASE_URL"
    key_variables = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    priced_as = "google"
    lacks = ("context_tokens",)

    def path(self) -> str:
        name = self.spec.name.removeprefix("models/")
        # The `-latest` aliases exist only in the beta.
        default = "v1beta" if name.endswith("-latest") else "v1"
        version = self.spec.api_version or first_set("GOOGLE_GENAI_API_VERSION")[1] or default
        return f"/{'v1beta' if version == 'beta' else quote(version)}/models/{quote(name)}:generateContent"

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key}

    def write(self, request: Request, index: int) -> dict[str, Any]:
        spec, schema = self.spec, schema_for(self.spec, request)
        system = [{"text": message.content} for message in request.messages if message.role == "system"]
        functions = [
            given(name=tool.name, description=tool.description, parametersJsonSchema=tool.schema)
            for tool in request.tools
        ]
        return given(
            contents=_contents([message for message in request.messages if message.role != "system"]),
            systemInstruction=given(parts=system),
            tools=functions and [{"functionDeclarations": functions}],
            generationConfig=given(
                temperature=spec.temperature,
                topP=spec.top_p,
                maxOutputTokens=spec.max_tokens,
                seed=seed_for(spec, index),
                stopSequences=stops_for(spec, request)[:_MOST_STOPS],
                responseMimeType=schema and "application/json",
                responseJsonSchema=schema,
                thinkingConfig=given(thinkingLevel=(spec.reasoning_effort or "").upper()),
            ),
        )

    async def post(self, body: bytes, http: Http) -> Reply:
        """A long answer comes in pieces, each with a token for the next. They are joined into one reply."""
        pieces: list[bytes] = []
        reply = await super().post(body, http)
        while (token := _continuation(reply)) and len(pieces) < _MOST_CONTINUATIONS:
            pieces.append(reply.body)
            again = msgspec.json.decode(body) | {"continuationToken": token}
            reply = await super().post(msgspec.json.encode(again), http)
        if pieces and (last := _decoded(reply)) and last.candidates:
            reply.body = _joined([*pieces, reply.body])
        return reply

    def read(self, reply: bytes, keep_raw: bool) -> Output:
        response = _decode(reply)
        if response.error:
            raise ErrorInReply(response.error)
        used = response.usage_metadata
        output = Output(usage=used.added_up() if used else None, served=response.model_version)
        if not response.candidates:
            if not (reason := response.prompt_feedback.get("blockReason")):
                raise ValueError("it has no `candidates`")
            output.end, output.end_detail = "filtered", f"withheld: the service blocked the prompt ({reason})"
            return output
        candidate = response.candidates[0]
        parts = candidate.content.parts if candidate.content else []
        output.end, output.end_detail = end_of(candidate.finish_reason, _ENDS, self.spec.max_tokens)
        output.text = "".join(part.text for part in parts if not part.thought)
        output.reasoning = "\n\n".join(part.text for part in parts if part.thought)
        output.calls = tuple(read_call(c.name, c.args, c.id) for part in parts if (c := part.function_call))
        if keep_raw and parts:
            output.raw = msgspec.json.decode(reply)["candidates"][0]["content"]
        return output


def _contents(messages: list[Message]) -> list[Any]:
    contents: list[Any] = []
    for position, message in enumerate(messages):
        if call := message.answers:
            result = {"error" if message.is_error else "output": message.content}
            if not (position and messages[position - 1].answers):
                contents.append({"role": "user", "parts": []})
            contents[-1]["parts"].append(
                {"functionResponse": given(id=call.id, name=call.name, response=result)}
            )
        elif message.raw is not None:
            contents.append(message.raw)
        else:
            contents.append(
                {"role": "model" if message.role == "assistant" else "user", "parts": _parts(message)}
            )
    return contents


def _parts(message: Message) -> list[dict[str, Any]]:
    images = [
        {"inlineData": {"mimeType": image.media_type, "data": image.base64}} for image in message.images
    ]
    calls: list[dict[str, Any]] = [
        {"functionCall": given(id=call.id, name=call.name) | {"args": object_args(call)}}
        for call in message.calls
    ]
    if calls:
        calls[0]["thoughtSignature"] = _UNSIGNED  # Calls that the model did not make are refused without it.
    text = [{"text": message.content}] if message.content or not (images or calls) else []
    return [*images, *text, *calls]


def _decoded(reply: Reply) -> "_Response | None":
    try:
        return _decode(reply.body) if reply.status < 300 else None
    except (ValueError, RecursionError):
        return None


def _continuation(reply: Reply) -> str | None:
    response = _decoded(reply) if b'"CONTINUATION"' in reply.body else None
    return response.candidates[0].continuation_token if response and response.candidates else None


def _joined(bodies: list[bytes]) -> bytes:
    pieces = [msgspec.json.decode(body) for body in bodies]
    contents = [piece["candidates"][0].get("content") or {} for piece in pieces]
    whole = pieces[-1]
    whole["candidates"][0]["content"] = {
        "role": "model",
        "parts": [p for c in contents for p in c.get("parts", ())],
    }
    whole["usageMetadata"] = {
        count: sum((piece.get("usageMetadata") or {}).get(count, 0) for piece in pieces)
        for count in _Usage.__struct_encode_fields__
    }
    return msgspec.json.encode(whole)


class _Call(Struct, gc=False):
    name: str
    args: Any = None
    id: str = ""


class _Part(Struct, rename="camel", gc=False):
    text: str = ""
    thought: bool = False
    function_call: _Call | None = None


class _Content(Struct, gc=False):
    parts: list[_Part] = []


class _Candidate(Struct, rename="camel", gc=False):
    content: _Content | None = None
    finish_reason: str | None = None
    continuation_token: str | None = None


class _Usage(Struct, rename="camel", gc=False):
    prompt_token_count: int = 0
    tool_use_prompt_token_count: int = 0
    cached_content_token_count: int = 0
    candidates_token_count: int = 0
    thoughts_token_count: int = 0

    def added_up(self) -> Usage:
        return Usage(
            input=self.prompt_token_count + self.tool_use_prompt_token_count,
            output=self.candidates_token_count + self.thoughts_token_count,
            cache_read=self.cached_content_token_count,
            reasoning=self.thoughts_token_count,
        )


class _Response(Struct, rename="camel", gc=False):
    candidates: list[_Candidate] = []
    prompt_feedback: dict[str, Any] = {}
    usage_metadata: _Usage | None = None
    model_version: str = ""
    error: Any = None


_decode = msgspec.json.Decoder(_Response).decode
