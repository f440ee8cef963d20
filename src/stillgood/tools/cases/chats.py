"""The conversation in a logged request, whichever library or tracing tool wrote it."""

import re
from typing import Any

from stillgood.core.chat import Role
from stillgood.models.wire.reader import text_of
from stillgood.targets.conversations import role_and_content
from stillgood.text.json_text import unpacked

Turn = dict[str, str]
"""`role`, which is user or assistant, and `content`."""

_LISTS = ("messages", "contents", "gen_ai.input.messages", "ai.prompt.messages", "new_message")
_NUMBERED = r"(?:gen_ai\.prompt|llm\.input_messages)\.(\d{1,6})\.(?:message\.)?(role|content)"


def turns_in(value: Any) -> list[Turn] | None:
    """What the user and the assistant said, up to the user's last turn. None for what is no chat."""
    if not (messages := _messages(value)):
        return None
    said = ((role, _text(content)) for role, content in messages)
    turns = [{"role": role, "content": text} for role, text in said if role in ("user", "assistant") and text]
    while turns and turns[-1]["role"] != "user":
        turns.pop()
    return turns


def _messages(value: Any) -> list[tuple[Role, Any]]:
    value = unpacked(value)
    if isinstance(value, dict):
        if isinstance(
            contents := value.get("contents"), list
        ):  # Gemini takes one with no role as the user's.
            return _messages([{"role": "user"} | each for each in contents if isinstance(each, dict)])
        listed = next((value[key] for key in _LISTS if key in value), None)
        return _messages([listed] if isinstance(listed, dict) else listed) or _messages(_numbered(value))
    if not isinstance(value, list):
        return []
    if len(value) == 1 and isinstance(value[0], list) and (batch := _messages(value[0])):
        return batch
    return list(filter(None, map(role_and_content, value)))


def _numbered(attributes: dict[str, Any]) -> list[dict[str, Any]]:
    """OpenLLMetry and OpenInference give each field of each message an attribute of its own."""
    messages: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if "." in key and (found := re.fullmatch(_NUMBERED, key)):
            messages.setdefault(int(found[1]), {})[found[2]] = value
    return [messages[number] for number in sorted(messages)]


def _text(content: Any) -> str:
    """OpenTelemetry has a part's text in `content`, and Gemini marks a thought."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (part if isinstance(part, dict) else {"text": part} for part in content)
    spoken = [
        part.get("content", part) if part.get("type") == "text" else part
        for part in parts
        if not part.get("thought")
    ]
    return text_of(spoken, "\n")
