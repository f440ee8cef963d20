"""From a prompt's text to the messages that promptfoo would send."""

import re
from collections.abc import Sequence
from typing import Any, get_args

from stillgood.core.chat import Message, Role
from stillgood.core.errors import SuiteError, Where
from stillgood.core.model_spec import ModelSpec
from stillgood.store.yaml_tree import as_json, parse_yaml
from stillgood.text.json_text import NotJson, parse_json
from stillgood.text.strings import as_text, quoted
from stillgood.text.syntax.nunjucks import stringified


def takes_text(spec: ModelSpec) -> bool:
    """Whether the model is sent the prompt as it stands, even if that spells out messages."""
    return spec.service == "echo" or spec.dialect == "promptfoo-generate"


def messages_in(text: str, spec: ModelSpec) -> list[Message]:
    if takes_text(spec):
        return [Message("user", text)]
    if (listed := _listed_in(text)) is not None:
        return [_message(item, keep=spec.dialect not in (None, "promptfoo-converse")) for item in listed]
    if spec.dialect == "promptfoo-converse" and re.search(r"(?im)^\s*(?:system|user|assistant):", text):
        raise SuiteError("lines like `user:` are not supported for Converse. Write a list of messages.")
    is_claude = spec.service in ("anthropic", "bedrock") and spec.dialect == "promptfoo"
    return _by_lines(text) if is_claude else [Message("user", text)]


def spelt_out(messages: Sequence[Message]) -> str:
    """As the text of a prompt."""
    return stringified([{"role": one.role, "content": one.content} for one in messages], 2)


def is_plain(item: Any) -> bool:
    """Whether it is a message with just a role and a text."""
    is_pair = isinstance(item, dict) and item.keys() == {"role", "content"}
    return is_pair and item["role"] in get_args(Role) and isinstance(item["content"], str)


def _listed_in(text: str) -> list[Any] | None:
    stripped = text.strip()
    if stripped.startswith("- role:"):
        listed = as_json(parse_yaml(text, Where("the filled-in prompt")))
    elif re.match(r"\[\s*\{", stripped) and stripped.endswith("]"):
        try:
            listed = parse_json(stripped)
        except NotJson as error:
            raise SuiteError(
                f"once filled in, the prompt {error}. Write a variable in JSON like {{{{ name | dump }}}}."
            ) from None
    else:
        return None
    if not all(isinstance(item, dict) and item.keys() & {"role", "parts", "type"} for item in listed):
        raise SuiteError(f"the prompt is a list, but not of messages with a `role`: {quoted(listed)}")
    return list(listed)


def _message(item: dict[str, Any], *, keep: bool) -> Message:
    """With `keep`, it is sent as it was written."""
    if not (keep or is_plain(item)):
        raise SuiteError(f"{quoted(item)} is in one service's format, so it cannot go to another.")
    role: Any = (
        item["role"] if item.get("role") in get_args(Role) else "assistant" if "role" in item else "user"
    )
    return Message(role, as_text(item.get("content", item)), raw=item if keep else None)


def _by_lines(text: str) -> list[Message]:
    """For Anthropic, promptfoo trims lines, drops blank ones, and begins a turn at `user:` or the like."""
    system, turns = [], list[Message]()
    for line in filter(None, map(str.strip, text.split("\n"))):
        role, colon, rest = line.partition(":")
        if colon and role == "system":
            blocks = [{"type": "text", "text": rest.strip()}]
            system = [Message("system", rest.strip(), raw={"role": "system", "content": blocks})]
        elif colon and role in ("user", "assistant"):
            turns.append(Message("user" if role == "user" else "assistant", rest.strip()))
        elif turns:
            turns[-1].content += f"\n{line}"
        else:
            turns.append(Message("user", line))
    return [*system, *turns] or [Message("user")]
