"""Gemini's Interactions format. It is only read."""

from typing import Any

from stillgood.core.chat import Message, ToolCall
from stillgood.models.wire.reader import TurnReader, number_at, text_of, usage_of
from stillgood.text.strings import as_text

_REASONS = {"requires_action": "tool_calls", "requires_continuation": "incomplete", "failed": "error"}
_REASONS |= {"budget_exceeded": "incomplete", "cancelled": "aborted"}


def read_step(step: dict[str, Any]) -> list[Message]:
    """One item of a request's `input`: a step, or a part of the user's message."""
    match step["type"]:
        case "function_result":
            call = ToolCall(step.get("name") or "", id=step["call_id"])
            return [Message("tool", as_text(step["result"]), answers=call)]
        case "user_input" | "system_input" as kind:
            return [Message("user" if kind == "user_input" else "system", text_of(step["content"], "\n"))]
        case "text":
            return [Message("user", step["text"])]
    turn = Reader()
    turn.add_step(step)
    return [turn.message()] if turn.text or turn.calls else []


class Reader(TurnReader):
    def read(self, reply: dict[str, Any]) -> None:
        if steps := reply.get("steps"):
            self.undo_step()  # A stream's last event may repeat it all.
            for step in steps:
                self.add_step(step)
        self.served = text_of(reply.get("model")) or self.served
        self.end(_REASONS.get(reply["status"], reply["status"]))
        if counts := reply.get("usage"):
            sent = number_at(counts, "total_input_tokens") + number_at(counts, "total_tool_use_tokens")
            thoughts = number_at(counts, "total_thought_tokens")
            written = number_at(counts, "total_output_tokens") + thoughts
            self.usage = usage_of(sent, written, number_at(counts, "total_cached_tokens"), 0, thoughts)

    def feed(self, event: dict[str, Any]) -> None:
        match event.get("event_type"), event.get("delta"):
            case "step.start", _:
                self.add_step(event["step"], event.get("index"))
            case "step.delta", {"type": "text", "text": text}:
                self.add_text(text)
            case "step.delta", {"type": "arguments_delta", "arguments": piece}:
                self.add_arguments(piece, event.get("index"))
            case "interaction.completed", _:
                self.read(event["interaction"])

    def add_step(self, step: dict[str, Any], place: int | None = None) -> None:
        kind = step["type"]
        if kind == "model_output":
            self.add_text(step.get("content"))
        elif kind == "thought":
            self.add_reasoning(step.get("summary"), "\n\n")
        elif kind.endswith("_call"):
            name = step.get("name") or kind.removesuffix("_call")
            self.add_call(name, step.get("arguments"), step.get("id"), place)
