"""Conversations as other programs keep them: OpenAI's Chat and Responses forms, and Anthropic's."""

from typing import Any

from stillgood.core.chat import End, Message, Output, Role, ToolCall
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import as_text

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_TEXTS = ("text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal")
_USES = ("tool_use", "server_tool_use", "mcp_tool_use")
_ENDS: dict[str, End] = {
    **dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded", "incomplete"), "cut_off"),
    **dict.fromkeys(("pause_turn", "in_progress", "queued", "cancelled", "failed"), "cut_off"),
    **dict.fromkeys(("content_filter", "refusal"), "filtered"),
}


class _Unknown(Exception):
    """A form that we do not know. It may hold a call, so none of the conversation can be trusted."""


def read_transcript(data: Any) -> Output | None:
    """The last answer, with every call and message; None unless `data` is a conversation or a reply."""
    reader = _Reader()
    try:
        for item in reader.items_of(data):
            reader.read(item)
    except (_Unknown, AttributeError, LookupError, TypeError):
        return None
    turns = [message for message in reader.messages if message.role == "assistant"]
    if not turns:
        return None
    ending = next((one for one in (reader.of_reply, reader.of_turn) if one in _ENDS), "")
    return Output(
        turns[-1].content,
        turns[-1].reasoning,
        tuple(call for turn in turns for call in turn.calls),
        _ENDS.get(ending, "finished"),
        ending and f"left unfinished ({ending})",
        transcript=tuple(reader.messages),
    )


class _Reader:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.of_reply = self.of_turn = ""
        """How the service says that it ended."""
        self._calls: dict[str, ToolCall] = {}
        self._open = False
        """The last message is a Responses turn, which later items may add to."""

    def items_of(self, data: Any) -> list[Any]:
        if isinstance(data, list):
            return data
        if data.keys() == {"messages"}:
            return list(data["messages"])
        if data.get("object") == "chat.completion":
            self.of_reply = as_text(data["choices"][0].get("finish_reason"))
            return [data["choices"][0]["message"]]
        if data.get("object") == "response":
            self.of_reply = as_text(data.get("status"))
            return list(data["output"])
        return [data]

    def read(self, item: dict[str, Any]) -> None:
        kind = item.get("type") or "message"
        if kind == "message":
            self._message(_ROLES[item["role"]], item)
        elif kind == "reasoning":
            self._turn().reasoning += _text(item.get("content") or item.get("summary"))
        elif kind.endswith("_call_output"):
            self._result(item.get("call_id"), item["output"])
        elif kind in ("function_call", "custom_tool_call", "mcp_call"):
            arguments = item["input" if kind == "custom_tool_call" else "arguments"]
            self._call(self._turn(), item["name"], arguments, item.get("call_id"))
        elif kind.endswith("_call"):  # A built-in tool, such as web_search_call.
            self._call(self._turn(), kind.removesuffix("_call"), item.get("action"), item.get("call_id"))
        elif kind != "mcp_list_tools":
            raise _Unknown

    def _message(self, role: Role, item: dict[str, Any]) -> None:
        if role == "assistant":
            return self._assistant(item)
        content = item["content"]
        if role == "tool":
            return self._result(item.get("tool_call_id"), content)
        blocks = content if isinstance(content, list) else []
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for block in results:
            self._result(block.get("tool_use_id"), block.get("content"), block.get("is_error"))
        if (text := _text(content)) or not results:
            self.messages.append(Message(role, text))
        self._open = False
        return None

    def _assistant(self, item: dict[str, Any]) -> None:
        known = ("content", "tool_calls", "function_call")
        others = (key.lower() for key, value in item.items() if value and key not in known)
        if item.keys().isdisjoint(known) or any("tool" in key or "call" in key for key in others):
            raise _Unknown
        turn, content = self._turn(), item.get("content")
        if not isinstance(content, str | list | None):
            raise _Unknown
        turn.content += _text(content or item.get("refusal"))
        turn.reasoning += _text(item.get("reasoning_content") or item.get("reasoning"))
        for block in content if isinstance(content, list) else ():
            kind = block["type"]
            if kind in _USES:
                self._call(turn, block["name"], block["input"], block.get("id"))
            elif kind == "thinking":
                turn.reasoning += _text(block["thinking"])
            elif kind not in (*_TEXTS, "redacted_thinking") and not kind.endswith("tool_result"):
                raise _Unknown
        for call in item.get("tool_calls") or ():
            function = call.get("function") or call["custom"]
            arguments = function["arguments" if call.get("function") else "input"]
            self._call(turn, function["name"], arguments, call.get("id"))
        if function := item.get("function_call"):
            self._call(turn, function["name"], function["arguments"], None)
        self.of_turn = as_text(item.get("stop_reason") or item.get("status"))
        self._open = "type" in item and "stop_reason" not in item

    def _turn(self) -> Message:
        if not self._open or self.messages[-1].role != "assistant":
            self.messages.append(Message("assistant"))
        self._open = True
        return self.messages[-1]

    def _call(self, turn: Message, name: Any, arguments: Any, call_id: Any) -> None:
        if not isinstance(name, str):
            raise _Unknown
        call = ToolCall(name, _arguments(arguments), as_text(call_id or ""))
        turn.calls += (call,)
        self._calls[call.id] = call

    def _result(self, call_id: Any, content: Any, is_error: Any = False) -> None:
        call = self._calls.get(as_text(call_id or ""))
        self.messages.append(Message("tool", _text(content), answers=call, is_error=bool(is_error)))


def _arguments(given: Any) -> Any:
    if not isinstance(given, str):
        return {} if given is None else given
    try:
        parsed = parse_json(given.strip() or "{}")
    except NotJson:
        return given
    return parsed if isinstance(parsed, dict) else given


def _text(content: Any) -> str:
    if isinstance(content, list) and all(isinstance(block, dict) and "type" in block for block in content):
        texts = (block.get("text") or block.get("refusal") for block in content if block["type"] in _TEXTS)
        return "".join(as_text(text) for text in texts if text)
    return "" if content is None else as_text(content)
