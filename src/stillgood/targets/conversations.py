"""A conversation in a case's variable, and the parts that a message's content may have."""

from collections.abc import Mapping
from typing import Any

from stillgood.core.chat import Message, Role
from stillgood.core.errors import SuiteError
from stillgood.text.cells import as_list
from stillgood.text.strings import quoted
from stillgood.text.syntax.marks import attachment_line, with_attachment_marks

ROLES: dict[str, Role] = {"system": "system", "developer": "developer", "user": "user", "human": "user"}
ROLES |= {"assistant": "assistant", "ai": "assistant", "model": "assistant", "tool": "tool"}
"""Ours, by each tool's word for them."""

MESSAGES = "messages"
"""The variable in which an application gets the conversation so far."""
CONVERSATION_ID = "conversation_id"
USER_VARIABLES = ("input", "question", "message", "query", "user_input", "user_message")
"""The names of a variable that holds what the user says."""

_KEYS_OF_CONTENT = ("content", "parts", "value")
_TEXT_PARTS = ("text", "input_text", "output_text")


def role_and_content(item: Any) -> tuple[Role, Any] | None:
    """Of a message in OpenAI's, LangChain's, Gemini's or ShareGPT's form, or of a pair. Otherwise None."""
    match item:
        case [kind, content] | {"from": kind, "value": content}:
            item = {"role": "assistant" if kind == "gpt" else kind, "content": content}
        case {"role": "system", "name": "example_user" | "example_assistant" as name}:
            item = {**item, "role": name.removeprefix("example_")}
        case {"lc": _, "id": [*_, kind], "kwargs": dict(fields)} | {"type": kind, "data": dict(fields)}:
            item = fields | {"type": str(kind).removesuffix("Chunk").removesuffix("Message")}
    if not isinstance(item, Mapping) or item.keys().isdisjoint(("content", "parts", "tool_calls")):
        return None
    role = ROLES.get(str(item.get("role") or item.get("type")).lower())
    return (role, item.get("content", item.get("parts"))) if role else None


def as_conversation(value: Any) -> list[Any] | None:
    """The messages that `value` lists, or that it holds as its only key; or None.

    In a table's cell they are JSON, or as Python prints them.
    """
    if isinstance(value, str):
        may_be_one = value.lstrip().startswith(("[", "{")) and any(key in value for key in _KEYS_OF_CONTENT)
        value = as_list(value) if may_be_one else None
    if isinstance(value, dict) and value.keys() == {"messages"}:
        match value["messages"]:  # One that has been answered is a record, to be sent as it is.
            case [*_, last] if (role_and_content(last) or [None])[0] == "user":
                value = value["messages"]
    is_one = isinstance(value, list | tuple) and value and role_and_content(value[0])
    return list(value) if is_one else None


def read_turns(name: str, value: Any) -> list[Message]:
    """The messages in the variable `name`. An empty one has none."""
    if not value or value == "[]":
        return []
    items = as_conversation(value) or [value]
    turns = [role_and_content(item) for item in items]
    if any(isinstance(item, Mapping) and _is_of_a_tool(item) for item in items):
        return _with_tool_calls(name, items)
    if None in turns:
        odd = quoted(items[turns.index(None)], 60)
        raise SuiteError(f"`{name}` must list messages, each with `role` and `content`, but has {odd}.")
    return [Message(role, _marked(content)) for role, content in filter(None, turns)]


def content_text(content: Any) -> str:
    """Text, or content parts as one text. Each image or file is a line at its end."""
    if not isinstance(content, list | tuple):
        return "" if content is None else content if isinstance(content, str) else content_text([content])
    texts = [text for part in content if (text := _text(part)) is not None]
    return "\n".join(texts) + "".join(
        attachment_line(_address(part)) for part in content if _text(part) is None
    )


def _marked(content: Any) -> str:
    return content if isinstance(content, str) else with_attachment_marks(content_text(content))


def _text(part: Any) -> str | None:
    if not isinstance(part, Mapping):
        return str(part)
    return str(part["text"]) if "text" in part and part.get("type", "text") in _TEXT_PARTS else None


def _address(part: Mapping[str, Any]) -> str:
    match part:
        case {"image_url": {"url": str(url)} | str(url)} | {"source": {"url": str(url)}}:
            return url
        case {"file": {"file_data": str(url)}} | {"file_data": str(url)}:
            return url
        case {"source": {"type": "base64", "media_type": str(kind), "data": str(data)}}:
            return f"data:{kind};base64,{data}"
    kind = part.get("type") or ", ".join(map(str, part))
    raise SuiteError(
        f"a content part of the kind `{kind}` cannot be sent. Use text, images and PDFs. "
        "Put quotes around content that is only text."
    )


def _is_of_a_tool(item: Mapping[str, Any]) -> bool:
    parts = item.get("content") if isinstance(item.get("content"), list) else ()
    has_call = any(isinstance(part, Mapping) and part.get("type") == "tool_use" for part in parts or ())
    return has_call or bool(item.get("tool_calls")) or item.get("type") == "function_call"


def _with_tool_calls(name: str, items: list[Any]) -> list[Message]:
    from stillgood.models.wire.reader import SHAPE_ERRORS
    from stillgood.models.wire.transcripts import read_messages

    try:
        messages = read_messages(items)
    except SHAPE_ERRORS:
        raise SuiteError(f"the tool calls in `{name}` must be in OpenAI's or Anthropic's form.") from None
    for message in messages:
        message.raw = None  # It is in the form of whichever service gave it.
    return messages
