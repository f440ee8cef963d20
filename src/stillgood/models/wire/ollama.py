"""Ollama's own format."""

from typing import Any

from stillgood.core.chat import PDF, Message, Request
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.wire import chat
from stillgood.models.wire.reader import number_at, text_of, usage_of
from stillgood.models.wire.turns import (
    given,
    object_args,
    result_text,
    schema_for,
    seed_for,
    stops_for,
    without_developer,
)


def write_request(spec: ModelSpec, request: Request, index: int) -> dict[str, Any]:
    if any(image.media_type == PDF for message in request.messages for image in message.images):
        raise SuiteError(
            "`ollama:` models cannot read a PDF. Give its text as a variable, or its pages as images."
        )
    return given(
        model=spec.name,
        messages=[_message(message) for message in without_developer(request.messages)],
        tools=[chat.function_tool(tool) for tool in request.tools],
        format=schema_for(spec, request),
        think=False if spec.reasoning_effort == "none" else spec.reasoning_effort,
        options=given(
            temperature=spec.temperature,
            top_p=spec.top_p,
            num_predict=spec.cap,
            num_ctx=spec.context_tokens,
            seed=seed_for(spec, index),
            stop=stops_for(spec, request),
        ),
        stream=False,
        truncate=False,
        shift=False,
    )


def _message(message: Message) -> Any:
    if message.raw is not None:
        return message.raw
    if call := message.answers:
        return {"role": "tool", "content": result_text(message)} | given(
            tool_name=call.name, tool_call_id=call.id
        )
    calls = [given(id=c.id, function={"name": c.name, "arguments": object_args(c)}) for c in message.calls]
    more = given(images=[image.base64 for image in message.images], tool_calls=calls)
    return {"role": message.role, "content": message.content} | more


class Reader(chat.Reader):
    """Its messages are read as those of Chat Completions are. A stream's lines are small replies."""

    def read(self, reply: dict[str, Any]) -> None:
        self.raw = reply.get("message")
        self.add_message(self.raw or {"content": reply["response"]})
        self.add_reasoning((self.raw or reply).get("thinking"))
        self.end(reply.get("done_reason"))
        self.served = text_of(reply.get("model"))
        self.usage = usage_of(number_at(reply, "prompt_eval_count"), number_at(reply, "eval_count"))

    def feed(self, event: dict[str, Any]) -> None:
        self.read(event)
