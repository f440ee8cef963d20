"""Tells which format some data is in, and loads that codec alone."""

from importlib import import_module
from typing import Any

from stillgood.core.chat import Output
from stillgood.models.wire.reader import ErrorInReply, TurnReader


def reader_of(codec: str) -> TurnReader:
    """A reader from the module of this name."""
    reader: TurnReader = import_module(f"stillgood.models.wire.{codec}").Reader()
    return reader


def outcome_of(error: Any) -> Output | None:
    """The turn that an HTTP error stands for, if it tells of a blocked prompt or a malformed turn."""
    turn = reader_of("chat")
    try:
        turn.read_error(error)
    except ErrorInReply:
        return None
    return turn.output()


def codec_of_reply(data: Any) -> str | None:
    """None where `data` is an application's own."""
    match data:
        case {"object": "chat.completion"} | {"choices": [{"finish_reason": _}, *_]}:
            return "chat"
        case {"object": "response"}:
            return "responses"
        case {"role": "assistant", "content": list(), "stop_reason": str()}:
            return "anthropic"
        case {"candidates": [{"finishReason": _}, *_]} | {"promptFeedback": {"blockReason": _}}:
            return "gemini"
        case {"model": _, "done": True, "done_reason": str()}:
            return "ollama"
    return None


def codec_of_event(event: Any) -> str | None:
    """None for an event that an application's own stream could have too, such as `{"type": "start"}`."""
    match event:
        case {"choices": [{"delta": dict()} | {"finish_reason": _}, *_]}:
            return "chat"
        case {"type": str(kind)} if kind.startswith("response."):
            return "responses"
        case {"type": "message_start", "message": dict()} | {"type": "message_delta", "delta": dict()}:
            return "anthropic"
        case {"type": "content_block_start" | "content_block_delta"}:
            return "anthropic"
        case {"candidates": [{"content": {"parts": _}}, *_]}:
            return "gemini"
        case {"model": _, "done": bool(), "message": dict()} | {"model": _, "done": bool(), "response": _}:
            return "ollama"
        case {"type": "text-delta" | "reasoning-delta", "delta": _} | {"type": "finish" | "abort"}:
            return "ui_stream"
        case {"type": "tool-input-start" | "tool-input-available" | "tool-input-error"}:
            return "ui_stream"
    return "gemini" if codec_of_reply(event) == "gemini" else None
