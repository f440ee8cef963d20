"""The Vercel AI SDK's UI message stream, which applications send to a browser."""

from typing import Any

from stillgood.models.wire.reader import TurnReader, text_of

# `other` and `unknown` only say that the SDK has no word for the provider's reason.
_FINISHED = ("", "tool-calls", "other", "unknown")


class Reader(TurnReader):
    def feed(self, event: dict[str, Any]) -> None:
        call_id = event.get("toolCallId")
        match event.get("type"):
            case "text-delta":
                self.add_text(event.get("delta"))
            case "reasoning-delta":
                self.add_reasoning(event.get("delta"))
            case "tool-input-delta":
                self.add_arguments(event.get("inputTextDelta"), call_id)
            case "tool-input-available" | "tool-input-error" if call_id and call_id in self.begun:
                self.begun.pop(call_id).args = event.get("input")
            case "tool-input-start":
                self.add_call(event.get("toolName"), None, call_id, call_id)
            case "tool-input-available" | "tool-input-error":  # A call with bad input was still made.
                self.add_call(event.get("toolName"), event.get("input"), call_id)
            case "start-step":
                self.begin_step()
            case "reset-step":
                self.undo_step()
            case "abort":
                self.end("interrupted")
            case "finish":
                reason = text_of(event.get("finishReason"))
                self.end("stop" if reason in _FINISHED else reason.replace("-", "_"))
