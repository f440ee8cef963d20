"""The Chat Completions format, which most servers speak."""

from typing import Any

from stillgood.core.chat import PDF, Image, Message, Request, Tool, Usage
from stillgood.core.model_spec import ModelSpec
from stillgood.models.wire import turns
from stillgood.models.wire.reader import TurnReader, number_at, text_of, usage_of
from stillgood.models.wire.turns import given

_MOST_STOPS = 4


def write_request(spec: ModelSpec, request: Request, index: int) -> dict[str, Any]:
    body = given(
        model=spec.name,
        messages=[_message(message) for message in turns.with_call_ids(request.messages)],
        temperature=spec.temperature,
        top_p=spec.top_p,
        max_tokens=spec.max_tokens,
        max_completion_tokens=spec.max_completion_tokens,
        seed=turns.seed_for(spec, index),
        reasoning_effort=spec.reasoning_effort,
    )
    if request.stop or spec.stop:
        body["stop"] = turns.stops_for(spec, request)[:_MOST_STOPS]
    if request.tools:
        body["tools"] = [function_tool(tool) for tool in request.tools]
    if schema := turns.schema_for(spec, request):
        body["response_format"] = {"type": "json_schema", "json_schema": named_schema(schema)}
    return body


def for_host(body: dict[str, Any], host: str | None) -> dict[str, Any]:
    """Mistral refuses a seed by its usual name."""
    if "seed" not in body or not f".{host}".endswith(".mistral.ai"):
        return body
    return {"random_seed" if name == "seed" else name: value for name, value in body.items()}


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
        return {"role": "tool", "tool_call_id": message.answers.id, "content": turns.result_text(message)}
    written: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.images:
        text = [{"type": "text", "text": message.content}] if message.content else []
        written["content"] = [*text, *map(_attachment, message.images)]
    if message.calls:
        written["tool_calls"] = [
            {"id": call.id, "type": "function", "function": turns.function_call(call)}
            for call in message.calls
        ]
    return written


def _attachment(image: Image) -> dict[str, Any]:
    if image.media_type == PDF:
        return {"type": "file", "file": {"filename": image.name, "file_data": turns.data_url(image)}}
    return {"type": "image_url", "image_url": {"url": turns.data_url(image)}}


class Reader(TurnReader):
    def read(self, reply: dict[str, Any]) -> None:
        choice = (reply.get("choices") or [{}])[0]
        is_empty = choice.get("message") is choice.get("text") is choice.get("error") is None
        if is_empty and choice.get("finish_reason") in (None, "stop"):
            raise ValueError("it has no `choices` with a `message`")
        self._add_choice(reply, choice, "message")
        # Some servers give no reason at all, which leaves the count of tokens to tell.
        at_cap = self.cap and self.usage and self.usage.output >= self.cap
        self.reason = self.reason or ("length" if at_cap else "stop")
        # A turn whose calls have no ids cannot be answered as it stands, so it is written anew.
        self.raw = choice.get("message") if all(call.id for call in self.calls) else None

    def feed(self, event: dict[str, Any]) -> None:
        choice: Any = next((each for each in event.get("choices") or () if not each.get("index")), {})
        if self.reason and any(map((choice.get("delta") or {}).get, ("content", "tool_calls"))):
            self.begin_step()
        self._add_choice(event, choice, "delta")

    def add_message(self, message: dict[str, Any], *, is_piece: bool = False) -> None:
        """Take in an assistant's message, or a piece of one."""
        content = message.get("content")
        self.add_text(content or message.get("refusal"))
        self.add_reasoning(message.get("reasoning_content") or message.get("reasoning"))
        for part in content if isinstance(content, list) else ():
            self.add_reasoning(part.get("thinking"))
            self.skipped |= part.get("type") not in ("text", "refusal", "thinking")
        if message.get("refusal"):
            self.reason = "refusal"
        older = [{"function": message["function_call"]}] if message.get("function_call") else []
        for call in message.get("tool_calls") or older:
            function, place = call.get("function") or call.get("custom") or {}, call.get("index")
            begun = self.begun.get(place) if is_piece else None
            # Some servers give every call the same index, or none, so a new id begins a new call.
            if begun and call.get("id") in (None, "", begun.id):
                self.add_arguments(function.get("arguments"), place)
            else:
                arguments = function.get("arguments", function.get("input"))
                self.add_call(function["name"], arguments, call.get("id"), place)

    def _add_choice(self, reply: dict[str, Any], choice: dict[str, Any], holder: str) -> None:
        if error := choice.get("error"):
            self.end_with_error(error)
        self.add_message(choice.get(holder) or {"content": choice.get("text")}, is_piece=holder == "delta")
        self.end(choice.get("finish_reason"))
        self.served = text_of(reply.get("model")) or self.served
        self.counts = reply.get("usage") or self.counts
        self.usage = openai_usage(self.counts, "prompt_tokens", "completion_tokens")


def openai_usage(counts: dict[str, Any], read: str, written: str) -> Usage | None:
    """`read` and `written` are the format's names for the two counts."""
    if counts.get(read) is None:
        return None
    tokens_read = number_at(counts, read)
    of_read, of_written = counts.get(f"{read}_details"), counts.get(f"{written}_details")
    return usage_of(
        tokens_read,
        # Some servers leave reasoning out of the written tokens, yet bill it and count it in the total.
        max(number_at(counts, written), number_at(counts, "total_tokens") - tokens_read),
        number_at(of_read, "cached_tokens") if of_read else 0,
        number_at(of_read, "cache_write_tokens") if of_read else 0,
        number_at(of_written, "reasoning_tokens") if of_written else 0,
    )
