"""Prompt files: text or a message list, with optional front matter."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from msgspec import Struct

from stillgood.core.chat import Role
from stillgood.core.errors import SuiteError, Where
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.conversion import build, convert
from stillgood.loading.json_data import parse_json_file
from stillgood.loading.suite_keys import MessageKeys
from stillgood.store.files import Folder, shown
from stillgood.store.yaml_tree import parse_yaml
from stillgood.targets.messages import MessageTemplate
from stillgood.text.strings import as_text
from stillgood.text.templates import Template

_FRONT_MATTER = re.compile(
    r"\A---[ \t]*\n((?:[ \t]*(?:#[^\n]*)?\n)*+[\w-]+:.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL
)
_DATED_LINE = re.compile(r"#+ *(.{0,20}?\b\d{4}-\d\d-\d\d\b.*)\n+")


class _FrontMatter(Struct):
    model: str | ModelSpec | None = None
    changelog: Any = None
    name: str | None = None
    description: str | None = None
    version: str | None = None


class PromptFile(Struct):
    parts: list[MessageTemplate]
    model: str | ModelSpec | None = None
    changelog: list[str] = []


def read_prompt(relative: str, folder: Folder, role: Role | None = None) -> PromptFile:
    """A text file's one part gets `role`."""
    if "\n" in relative or "{{" in relative:
        raise SuiteError("this key takes a file's path. To write the prompt in the suite, use `messages`.")
    text, name = folder.read(relative), PurePath(relative).as_posix()
    where = Where(shown(folder.path / relative), 1)
    front, first_line = _FrontMatter(), 1
    if found := _FRONT_MATTER.match(text):
        written = parse_yaml(found[1], Where(where.file, 2))
        front = build(_FrontMatter, written, where, "the front matter")
        text, first_line = text[found.end() :], found[0].count("\n") + 1
    if not text.strip():
        raise SuiteError("the prompt is empty. Write it, or name another file.", where)

    start = Where(where.file, first_line)
    suffix = PurePath(relative).suffix.lower()
    if role is None and suffix in (".yaml", ".yml", ".json"):
        written = parse_json_file(text, start) if suffix == ".json" else parse_yaml(text, start)
        parts = message_parts(convert(written, list[MessageKeys], start, "a message list"), name, start)
    else:
        parts = [MessageTemplate(name, role, Template(text, start))]
    return PromptFile(parts, front.model, _entries(front.changelog) + _dated_lines(text))


def message_parts(messages: Sequence[MessageKeys], name: str, where: Where) -> list[MessageTemplate]:
    if not messages:
        raise SuiteError("the message list is empty. Add a message with `role` and `content`.", where)
    return [
        MessageTemplate(
            f"{name}[{index}] {message.role}", message.role, Template(message.content, message.where)
        )
        for index, message in enumerate(messages)
    ]


def _entries(changelog: Any) -> list[str]:
    if isinstance(changelog, dict):
        return [f"{key}: {as_text(value)}" for key, value in changelog.items()]
    if isinstance(changelog, list):
        return [", ".join(_entries(item)) for item in changelog]
    return [] if changelog is None else as_text(changelog).strip().splitlines()


def _dated_lines(text: str) -> list[str]:
    """Changelog lines at the top of a text prompt. They stay in it, as the application sends them too."""
    lines, position = [], 0
    while found := _DATED_LINE.match(text, position):
        lines.append(found[1].strip())
        position = found.end()
    return lines
