"""What each reader is given, and what it gives back."""

import posixpath
from collections.abc import Mapping
from typing import Any

from msgspec import Struct, structs

from stillgood.core.chat import Role
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.core.model_spec import ModelSpec
from stillgood.store.files import Folder, shown
from stillgood.targets.messages import MessageTemplate
from stillgood.text import jinja
from stillgood.text.syntax.template import Placeholders, PromptTemplate, Style, Syntax


class PromptFile(Struct):
    parts: list[MessageTemplate]
    model: str | ModelSpec | None = None
    changelog: list[str] = []
    settings: dict[str, Any] = {}
    """Its model's, in the words of the tool that it was written for."""
    has_tools: bool = False
    """It lists tools, which that tool would offer to the model."""


class Source(Struct, frozen=True):
    """A prompt's file or inline list, with what is known so far of how to read its text."""

    name: str
    where: Where
    folder: Folder
    syntax: Syntax = Syntax()

    def written(self, style: Style | None = None, **syntax: Any) -> "Source":
        """With what its format says. A style that the user declared stays, but for Handlebars as `jinja`."""
        declared = self.syntax.style if self.syntax.declared else None
        if declared and (style, declared) != ("handlebars", "jinja"):
            style = declared
        return structs.replace(self, syntax=structs.replace(self.syntax, style=style, **syntax))

    def declaring(self, style: Placeholders | None) -> "Source":
        syntax = structs.replace(self.syntax, style=style, declared=True)
        return structs.replace(self, syntax=syntax) if style else self

    def at(self, where: Where | None) -> "Source":
        return structs.replace(self, where=where or self.where)

    def beside(self, name: str) -> str:
        """The path, from the suite's folder, of a file that it names."""
        return posixpath.normpath(posixpath.join(self.syntax.folder, name))

    def template(self, text: str) -> PromptTemplate:
        included: dict[str, str] = {}
        if self.syntax.style in (None, "jinja", "handlebars"):
            self._read_includes(text, self.where, included)
        return PromptTemplate(text, self.where, structs.replace(self.syntax, included=included))

    def part(
        self, text: str, role: Role | None, defaults: Mapping[str, Any] | None = None
    ) -> MessageTemplate:
        """The whole of a prompt that is one text."""
        if not text.strip():
            raise SuiteError("the prompt is empty. Write it, or name another file.", self.where)
        return MessageTemplate(self.name, role, self.template(text), defaults or {})

    def _read_includes(self, text: str, where: Where, included: dict[str, str]) -> None:
        code = self.syntax.as_jinja(text, where)
        for name, tag in jinja.includes(code):
            here = where.below(code.count("\n", 0, tag.start()))
            is_inside = name and not posixpath.isabs(name) and posixpath.normpath(name).split("/")[0] != ".."
            path = self.beside(name) if name and is_inside else None
            if path in included:
                continue
            is_optional = self.syntax.may_quote_code or "ignore missing" in tag[0]
            if is_optional and not (path and self.folder.locate(path).exists()):
                continue
            if path is None:
                raise SuiteError(
                    f"`{tag[0]}` cannot be followed. Name one file, in quotes, within the prompt's folder.",
                    here,
                )
            with errors_at(here):
                included[path] = self.folder.read(path)
            self._read_includes(included[path], Where(shown(self.folder.path / path), 1), included)


def mapping_at(written: Any, *path: str) -> dict[str, Any]:
    """The mapping under these keys; an empty one where there is none."""
    for key in path:
        written = written.get(key) if isinstance(written, dict) else None
    return written if isinstance(written, dict) else {}
