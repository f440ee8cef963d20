"""Conversations as other programs keep them: in the forms of OpenAI, Anthropic, LangChain and Vercel."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from stillgood.core.chat import Message, Output, ToolCall
from stillgood.models.wire import anthropic, chat, responses
from stillgood.models.wire.formats import codec_of_reply, reader_of
from stillgood.models.wire.reader import SHAPE_ERRORS, TurnReader, role_of, text_of
from stillgood.text.strings import as_text

_READ_KEYS = ("content", "tool_calls", "function_call")
_UNFINISHED = ("incomplete", "in_progress", "queued", "cancelled", "failed")


def read_transcript(data: Any) -> Output | None:
    """The last answer, with every call and message; None unless `data` is a conversation or a reply.

    A part of a form that we do not know may hold a call, so then none of it is trusted.
    """
    try:
        if codec := codec_of_reply(data):
            turn = reader_of(codec)
            turn.read(data)
            entries: list[Message | TurnReader] = [turn]
        elif isinstance(data, list):
            entries = list(_entries(data))
        else:
            entries = list(_entries(data["messages"] if data.keys() == {"messages"} else [data]))
    except SHAPE_ERRORS:
        return None
    turns = [entry for entry in entries if isinstance(entry, TurnReader)]
    if not turns or any(turn.skipped for turn in turns):
        return None
    turns[-1].end("stop")
    last, messages = turns[-1].output(), _messages(entries)
    calls = tuple(call for message in messages for call in message.calls)
    # The usage is left out, since the application may have made more calls than it shows.
    return Output(
        last.text,
        last.reasoning,
        calls,
        last.end,
        last.end_detail,
        transcript=tuple(messages),
        refused=last.refused,
    )


def read_messages(items: list[Any]) -> list[Message]:
    """Raises one of `SHAPE_ERRORS` for a form that we do not know."""
    return _messages(list(_entries(items)))


def _messages(entries: list[Message | TurnReader]) -> list[Message]:
    """Each result is joined to the latest call with its id."""
    messages: list[Message] = []
    calls: dict[str, ToolCall] = {}
    for entry in entries:
        message = entry if isinstance(entry, Message) else entry.message()
        calls |= {call.id: call for call in message.calls}
        message.answers = message.answers and calls.get(message.answers.id)
        messages.append(message)
    return messages


def _entries(items: list[Any]) -> Iterator[Message | TurnReader]:
    plain = (message for item in items for message in _in_chat_form(item))
    for are_one_turn, group in groupby(plain, _is_responses_output):
        if are_one_turn:
            turn, output = responses.Reader(), list(group)
            turn.add_items(output)
            yield _with_status(turn, output[-1])
            continue
        for item in group:
            if role_of(item) == "assistant":
                yield _with_status(_assistant(item), item)
            else:
                yield from _inputs(item)


def _in_chat_form(item: Any) -> list[Any]:
    """A message of LangChain's or of Vercel's AI SDK, as Chat Completions has it. Any other as it is."""
    match item:
        case {"type": "ai" | "AIMessageChunk", "additional_kwargs": _, "content": content}:
            calls = [*item.get("tool_calls", ()), *item.get("invalid_tool_calls", ())]
            about = item.get("response_metadata") or {}
            reason = about.get("finish_reason") or about.get("stop_reason")
            return [_chat_turn(text_of(content), [(c["id"], c["name"], c["args"]) for c in calls], reason)]
        case {"type": "human" | "system" | "tool" as role, "additional_kwargs": _, "content": content}:
            return [{"role": role, "content": content, "tool_call_id": item.get("tool_call_id")}]
        case {"role": "assistant", "content": list(parts)} if _is_of_vercel(parts):
            text = text_of([part for part in parts if part["type"] == "text"])
            made = (part for part in parts if part["type"] == "tool-call")
            return [
                _chat_turn(
                    text, [(c["toolCallId"], c["toolName"], c.get("input", c.get("args"))) for c in made]
                )
            ]
        case {"role": "tool", "content": [{"type": "tool-result"}, *_] as parts}:
            return [
                {"role": "tool", "tool_call_id": part["toolCallId"], "content": _vercel_result(part)}
                for part in parts
            ]
    return [item]


def _is_of_vercel(parts: list[Any]) -> bool:
    kinds = {part["type"] for part in parts}
    return bool(kinds & {"tool-call", "reasoning"}) and kinds <= {
        "text",
        "reasoning",
        "tool-call",
        "tool-result",
    }


def _vercel_result(part: dict[str, Any]) -> str:
    result = part.get("output", part.get("result"))
    return as_text(
        result["value"] if isinstance(result, dict) and result.keys() == {"type", "value"} else result
    )


def _chat_turn(text: str, calls: list[tuple[Any, Any, Any]], reason: Any = None) -> dict[str, Any]:
    made = [{"id": call_id, "function": {"name": name, "arguments": given}} for call_id, name, given in calls]
    return {"role": "assistant", "content": text, "tool_calls": made, "stop_reason": reason}


def _is_responses_output(item: dict[str, Any]) -> bool:
    if "role" not in item:
        return not item["type"].endswith("_call_output")
    if role_of(item) != "assistant" or _may_hold_calls(item) or "stop_reason" in item:
        return False
    if isinstance(content := item.get("content"), list):
        return all(part["type"] in ("output_text", "input_text", "refusal") for part in content)
    return item.get("type") == "message" and "content" in item


def _may_hold_calls(item: dict[str, Any], *known: str) -> bool:
    """Whether a field other than the `known` ones may hold a call."""
    return any(re.search("tool|call", key.lower()) for key in item if item[key] and key not in known)


def _with_status(turn: TurnReader, item: dict[str, Any]) -> TurnReader:
    if item.get("status") in _UNFINISHED:
        turn.reason = "incomplete"
    return turn


def _assistant(item: dict[str, Any]) -> TurnReader:
    if item.keys().isdisjoint(_READ_KEYS) or _may_hold_calls(item, *_READ_KEYS):
        raise ValueError("the message may hold a call in another form")
    if isinstance(item.get("content"), list) and not _may_hold_calls(item):
        blocks = anthropic.Reader()
        blocks.read(item)
        return blocks
    turn = chat.Reader()
    turn.add_message(item)
    turn.end(item.get("stop_reason"))
    return turn


def _inputs(item: dict[str, Any]) -> Iterator[Message]:
    """What one item tells the model: the results of tools, and text."""
    if "role" not in item:
        yield _result(item.get("call_id"), item["output"])
        return
    role, content = role_of(item), item["content"]
    if role is None:
        raise ValueError("the message has an unknown role")
    if role == "tool":
        yield _result(item.get("tool_call_id"), content)
        return
    blocks = content if isinstance(content, list) else []
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        yield _result(block.get("tool_use_id"), block.get("content"), block.get("is_error"))
    if (text := _text_or_json(content)) or not results:
        yield Message(role, text)


def _result(call_id: Any, content: Any, is_error: Any = False) -> Message:
    call = ToolCall("", id=str(call_id or ""))
    return Message("tool", _text_or_json(content), answers=call, is_error=bool(is_error))


def _text_or_json(content: Any) -> str:
    are_parts = isinstance(content, list) and all(isinstance(one, dict) and "type" in one for one in content)
    return text_of(content, "\n") if are_parts or content is None else as_text(content)
