"""Plain text and Markdown, which covers skills, agents, slash commands and Prompt flow's templates."""

import re

from stillgood.core.chat import Role
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.prompts.file import PromptFile, Source
from stillgood.loading.prompts.front_matter import FrontMatter
from stillgood.text.syntax.marks import ROLE_LINE

_DATED_LINE = re.compile(r"#+ *(.{0,20}?\b\d{4}-\d\d-\d\d\b.*)\n+")
_KEYS_OF_AN_AGENT = ("tools", "allowed-tools", "argument-hint", "color", "applyTo", "globs")
_PLACE_OF_AN_AGENT = r"(?:^|/)(?:SKILL\.md$|(?:agents|commands|skills)/)"
_JINJA_SUFFIXES = (".jinja2", ".jinja", ".j2")


def read_text_prompt(front: FrontMatter, source: Source, role: Role | None) -> PromptFile:
    text = front.body
    refuse_message_tags(text, source.where)
    if _has_role_lines(text, source.name):
        source = source.written(role="system", role_lines=True)
    elif any(key in front.keys for key in _KEYS_OF_AN_AGENT) or re.search(_PLACE_OF_AN_AGENT, source.name):
        source = source.written(may_quote_code=source.name.endswith((".md", ".mdc")))
    return PromptFile([source.part(text, role)], changelog=_dated_lines(text))


def refuse_message_tags(text: str, where: Where) -> None:
    if re.match(r"\s*<message\s+role=", text):
        raise SuiteError(
            "Semantic Kernel's <message> tags cannot be rendered here. Write a list of `role` and `content`.",
            where,
        )


def _has_role_lines(text: str, name: str) -> bool:
    """A script of `User:` and `Assistant:` lines is a usual way to write one message, so it has none."""
    lines = list(re.finditer(ROLE_LINE, text))
    if not lines:
        return False
    first, opens = (
        lines[0][0].strip(),
        not re.sub(r"(?s)\{#.*?(?:#\}|\Z)", "", text[: lines[0].start()]).strip(),
    )
    is_system = lines[0][1].lower() == "system"
    if name.endswith(_JINJA_SUFFIXES):
        return (opens and is_system) or (first.islower() and (opens or first.startswith("#")))
    return opens and is_system and first.islower() and len(lines) > 1


def _dated_lines(text: str) -> list[str]:
    """Changelog lines at the top of a text prompt. They stay in it, as the application sends them too."""
    lines, position = [], 0
    while found := _DATED_LINE.match(text, position):
        lines.append(found[1].strip())
        position = found.end()
    return lines
