"""A list of messages, in a suite or in a file."""

from collections.abc import Sequence
from typing import Any

from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.loading.conversion import convert
from stillgood.loading.prompts.file import PromptFile, Source
from stillgood.loading.suite_keys import MessageKeys, TargetKeys
from stillgood.store.files import Folder
from stillgood.store.yaml_tree import place
from stillgood.targets.conversations import ROLES, content_text
from stillgood.targets.messages import MessageTemplate, placeholder_template
from stillgood.text.templates import is_template


def read_message_list(written: Any, source: Source) -> list[MessageTemplate]:
    """One that may be in another tool's words."""
    if not isinstance(written, list):
        raise SuiteError("`messages` must be a list, of `role` and `content`.", source.where)
    places = (place(written, index, source.where) for index in range(len(written)))
    messages = [_message(item, where) for item, where in zip(written, places, strict=True)]
    return message_parts(messages, source)


def message_parts(
    messages: Sequence[MessageKeys], source: Source, sources: Sequence[Source] = ()
) -> list[MessageTemplate]:
    """`sources` has one for each message, where their styles differ."""
    if not messages:
        raise SuiteError("the message list is empty. Add a message with `role` and `content`.", source.where)
    pairs = zip(messages, sources or [source] * len(messages), strict=True)
    return [_part(index, message, own.at(message.where)) for index, (message, own) in enumerate(pairs)]


def read_inline(keys: TargetKeys, folder: Folder, where: Where) -> PromptFile:
    """A suite's `messages`. Beside a `system` file in another style, they may keep to {{ name }}."""
    messages, style = keys.messages or [], keys.placeholders
    if keys.system and style != "jinja" and any(is_template(str(one.content)) for one in messages):
        style = None
    return PromptFile(message_parts(messages, Source("messages", where, folder).declaring(style)))


def _message(item: Any, where: Where) -> MessageKeys:
    if isinstance(item, list) and len(item) == 2:
        item = {"role": item[0], "content": item[1]}
    if isinstance(item, dict):
        role, content = str(item.get("role")), item.get("content")
        if role == "placeholder":
            item = {"type": role, "name": str(content).strip("{ }")}
        elif ROLES.get(role, role) != role:
            item = {**item, "role": ROLES[role]}
    message: MessageKeys = convert(item, MessageKeys, where, "a message")
    return message


def _part(index: int, message: MessageKeys, source: Source) -> MessageTemplate:
    name = f"{source.name}[{index}] {message.role or message.type}"
    if message.type == "placeholder":
        if message.role or message.content or not (message.name or "").isidentifier():
            raise SuiteError("a placeholder has just `type` and a variable's `name`.", source.where)
        return MessageTemplate(name, "placeholder", placeholder_template(f"{{{message.name}}}", source.where))
    if message.role is None or message.content is None:
        raise SuiteError(f"a message needs `{'content' if message.role else 'role'}`. Add it.", source.where)
    if message.name is not None:
        raise SuiteError(
            "a message's `name` cannot be sent. Remove it, or put it in the `content`.", source.where
        )
    if isinstance(message.content, list):
        source = source.written(source.syntax.style, has_parts=True)
    with errors_at(source.where):
        return MessageTemplate(name, message.role, source.template(content_text(message.content)))
