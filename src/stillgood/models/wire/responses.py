"""OpenAI's Responses format."""

from typing import Any

from stillgood.core.chat import PDF, Image, Message, Request
from stillgood.core.model_spec import ModelSpec
from stillgood.models.wire import turns
from stillgood.models.wire.chat import named_schema, openai_usage
from stillgood.models.wire.reader import TurnReader, text_of
from stillgood.models.wire.turns import given


def write_request(spec: ModelSpec, request: Request, index: int) -> dict[str, Any]:
    schema = turns.schema_for(spec, request)
    system, messages = turns.split_system(turns.with_call_ids(request.messages))
    return given(
        model=spec.name,
        instructions=system,
        input=[item for message in messages for item in _items(message)],
        temperature=spec.temperature,
        top_p=spec.top_p,
        max_output_tokens=spec.cap,
        reasoning=given(effort=spec.reasoning_effort),
        text=schema and {"format": {"type": "json_schema", **named_schema(schema)}},
        tools=[
            given(type="function", name=t.name, description=t.description, parameters=t.schema, strict=False)
            for t in request.tools
        ],
        store=False,
    )


def _items(message: Message) -> list[Any]:
    if message.raw is not None:
        return list(message.raw)
    if message.answers:
        return [
            {
                "type": "function_call_output",
                "call_id": message.answers.id,
                "output": turns.result_text(message),
            }
        ]
    content: Any = message.content
    if message.images:
        content = [{"type": "input_text", "text": content}] if content else []
        content += map(_attachment, message.images)
    calls = [
        {"type": "function_call", "call_id": call.id, **turns.function_call(call)} for call in message.calls
    ]
    said = {"type": "message", "role": message.role, "content": content}
    return [said, *calls] if content or not calls else calls


def _attachment(image: Image) -> dict[str, Any]:
    if image.media_type == PDF:
        return {"type": "input_file", "filename": image.name, "file_data": turns.data_url(image)}
    return {"type": "input_image", "image_url": turns.data_url(image), "detail": "auto"}


class Reader(TurnReader):
    promises_end = False  # An application may pass on the pieces of text alone.

    def read(self, reply: dict[str, Any]) -> None:
        if items := reply.get("output"):
            self.undo_step()  # A stream's last event repeats it all.
            self.add_items(items)
        self.raw, self.served = items, text_of(reply.get("model"))
        self.usage = openai_usage(reply.get("usage") or {}, "input_tokens", "output_tokens")
        if reply.get("error"):
            self.end_with_error(reply["error"])
        cause = (reply.get("incomplete_details") or {}).get("reason")
        self.end(cause or reply["status"])
        # llama.cpp and Ollama call an answer complete even when they cut it off.
        if self.reason == "completed" and self.cap and self.usage and self.usage.output >= self.cap:
            self.reason = "max_output_tokens"

    def feed(self, event: dict[str, Any]) -> None:
        match kind := text_of(event.get("type")).removeprefix("response."):
            case "created":
                self.promises_end = True
                self.begin_step()
            case "output_item.added":
                self.add_items([event["item"]], event.get("output_index"))
            case "output_text.delta" | "refusal.delta":
                self.add_text(event["delta"])
            case "function_call_arguments.delta":
                self.add_arguments(event["delta"], event.get("output_index"))
            case "completed" | "incomplete" | "failed":
                self.read({"status": kind} | event.get("response", {}))

    def add_items(self, items: list[dict[str, Any]], place: int | None = None) -> None:
        """Take in the items of one turn."""
        calls_tools = any(item.get("type") == "function_call" for item in items)
        for item in items:
            kind, content = item.get("type") or "message", item.get("content")
            # Commentary is the text before a call; beside an answer, it is no part of that answer.
            if kind == "reasoning" or (item.get("phase") == "commentary" and not calls_tools):
                self.add_reasoning(content or item.get("summary"), "\n\n")
            elif kind == "message":
                self.add_text(content, "\n\n")
                if isinstance(content, list) and any(part.get("type") == "refusal" for part in content):
                    self.reason = "refusal"
            elif kind == "function_call" or (kind.endswith("_call") and not self.ours):
                # A built-in tool, such as web_search_call, has an action and no name.
                arguments = next((item[key] for key in ("arguments", "input", "action") if key in item), None)
                built_in = None if kind == "function_call" else kind.removesuffix("_call")
                self.add_call(item.get("name", built_in), arguments, item.get("call_id"), place)
            else:
                self.skipped |= kind != "mcp_list_tools"
