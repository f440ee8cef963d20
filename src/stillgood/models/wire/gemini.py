"""Gemini's generateContent format."""

from typing import Any

from stillgood.core.chat import Message, Request, Usage
from stillgood.core.model_spec import ModelSpec
from stillgood.models.wire.reader import TurnReader, number_at, role_of, text_of, usage_of
from stillgood.models.wire.turns import given, object_args, schema_for, seed_for, stops_for, without_developer
from stillgood.text.strings import as_text

_MOST_STOPS = 5
_UNSIGNED = "skip_thought_signature_validator"


def write_request(spec: ModelSpec, request: Request, index: int) -> dict[str, Any]:
    schema = schema_for(spec, request)
    messages = without_developer(request.messages)
    system = [{"text": message.content} for message in messages if message.role == "system"]
    functions = [
        given(name=tool.name, description=tool.description, parametersJsonSchema=tool.schema)
        for tool in request.tools
    ]
    return given(
        contents=write_contents([message for message in messages if message.role != "system"]),
        systemInstruction=given(parts=system),
        tools=functions and [{"functionDeclarations": functions}],
        generationConfig=given(
            temperature=spec.temperature,
            topP=spec.top_p,
            maxOutputTokens=spec.cap,
            seed=seed_for(spec, index),
            stopSequences=stops_for(spec, request)[:_MOST_STOPS],
            responseMimeType=schema and "application/json",
            responseJsonSchema=schema,
            thinkingConfig=given(thinkingLevel=(spec.reasoning_effort or "").upper()),
        ),
    )


def write_contents(messages: list[Message]) -> list[Any]:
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
            role = "model" if message.role == "assistant" else "user"
            contents.append({"role": role, "parts": _parts(message)})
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


def read_content(content: dict[str, Any]) -> list[Message]:
    """One of a request's `contents`."""
    if role_of(content) == "assistant":
        turn = Reader()
        turn.add_parts(content["parts"])
        return [turn.message()]
    results = [part["functionResponse"] for part in content["parts"] if "functionResponse" in part]
    messages = [Message("tool", as_text(result.get("response"))) for result in results]
    text = text_of(content["parts"], "\n")
    return [*messages, Message("user", text)] if text or not results else messages


class Reader(TurnReader):
    """A stream's events have the shape of a whole reply, and so have the pieces of a continued answer."""

    continuation = ""
    """The token that asks for the rest of an answer."""

    def read(self, reply: dict[str, Any]) -> None:
        if not (reply.get("candidates") or _is_blocked(reply)):
            raise ValueError("it has no `candidates`")
        earlier, self.usage = self.usage, None
        self.feed(reply)
        if earlier:  # Each piece is billed by itself, whereas a stream's counts are running totals.
            self.usage = earlier + (self.usage or Usage())

    def feed(self, event: dict[str, Any]) -> None:
        candidate: Any = next((each for each in event.get("candidates") or () if not each.get("index")), {})
        content = candidate.get("content") or {}
        if parts := content.get("parts"):
            self.add_parts(parts)
            self.raw = {"role": "model", "parts": self.raw["parts"] + parts} if self.raw else content
        self.end("prompt_blocked" if _is_blocked(event) else candidate.get("finishReason"))
        self.continuation = text_of(candidate.get("continuationToken"))
        self.served = text_of(event.get("modelVersion")) or self.served
        if counts := event.get("usageMetadata"):
            sent = number_at(counts, "promptTokenCount") + number_at(counts, "toolUsePromptTokenCount")
            thoughts = number_at(counts, "thoughtsTokenCount")
            written = number_at(counts, "candidatesTokenCount") + thoughts
            self.usage = usage_of(sent, written, number_at(counts, "cachedContentTokenCount"), 0, thoughts)

    def add_parts(self, parts: list[dict[str, Any]]) -> None:
        for part in parts:
            if part.get("thought"):
                self.add_reasoning(part.get("text"), "\n\n")
            else:
                self.add_text(part.get("text"))
            if (call := part.get("functionCall")) is not None:
                self.add_call(call["name"], call.get("args"), call.get("id"))


def _is_blocked(reply: dict[str, Any]) -> bool:
    return bool((reply.get("promptFeedback") or {}).get("blockReason"))
