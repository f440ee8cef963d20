"""A prompt's template, in whichever style it is written."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, structs

from stillgood.core.chat import Role
from stillgood.core.errors import SuiteError, Where
from stillgood.text import jinja
from stillgood.text.strings import plain_name
from stillgood.text.syntax import fields, marks
from stillgood.text.templates import Template, is_template

if TYPE_CHECKING:
    from stillgood.text.syntax.nunjucks import Nunjucks

Placeholders = Literal["jinja", "python", "dollar", "none"]
Style = Literal[Placeholders, "handlebars", "nunjucks", "promptfoo"]
"""`nunjucks` is one message of a promptfoo prompt, and `promptfoo` a whole one."""

_ARGUMENTS = "ARGUMENTS"
"""A slash command's placeholder, which is one whatever the cases have."""
_KERNEL = r"\{\{\s*\$(\w+)\s*\}\}"
_KERNEL_CALL = r"\{\{\s*[\w.]+ +(?:\w+=)?\$\w[^{}]*+\}\}"
_STYLES = (
    "say how placeholders are written, with `placeholders: jinja` for {{ name }}, "
    "`python` for {name}, `dollar` for $name, or `none`."
)


class Syntax(Struct, frozen=True, kw_only=True):
    """What a prompt's file and its suite say of how its text is read."""

    style: Style | None = None
    """None leaves it to the text and the cases' variables."""
    declared: bool = False
    """The user gave the style, so whatever only looks like a placeholder is meant as text."""
    may_quote_code: bool = False
    """Its own tool knows no Jinja, so tags in code that name no variable of the cases are text."""
    role: Role | None = None
    """That of the first message, in a format whose text may be a whole conversation."""
    role_lines: bool = False
    has_parts: bool = False
    """It was written as content parts, so it may end on attachments."""
    folder: str = ""
    included: Mapping[str, str] = {}
    """The text of the files that it includes. Their paths and `folder` are from the suite's folder."""

    def as_jinja(self, source: str, where: Where | None) -> str:
        if self.style == "handlebars":
            from stillgood.text.syntax.handlebars import to_jinja

            return to_jinja(source, where)
        if "$" not in source:
            return source

        def without_dollar(tag: re.Match[str]) -> str:
            if re.fullmatch(_KERNEL_CALL, tag[0]):
                raise SuiteError(
                    f"Semantic Kernel's function call `{tag[0]}` cannot be run here. Use a variable.",
                    where and where.below(source.count("\n", 0, tag.start())),
                )
            return re.sub(rf"\A{_KERNEL}", r"{{ \1 }}", tag[0])

        return re.sub(jinja.TAG, without_dollar, source)


class PromptTemplate:
    """One template. Where `syntax` gives no style, it is Jinja until it is `fitted` to the cases."""

    def __init__(
        self,
        source: str,
        where: Where | None = None,
        syntax: Syntax | None = None,
        guess: Style | None = None,
        left: Collection[str] = (),
    ) -> None:
        self.source, self.where, self.syntax = source, where, syntax or Syntax()
        self.guess, self._left = guess, left
        self._not_jinja: SuiteError | None = None
        try:
            self._compiled = self._compile(self.syntax.style or guess or "jinja")
        except SuiteError as error:
            if self.syntax.style or not self._may_be_other_than_jinja():
                raise
            self._not_jinja, self._compiled = error, self._compile("none")
        self.variables, self.render = self._compiled.variables, self._compiled.render
        self.lone_variable = name if {name := source.strip("{}$ \n")} == self.variables else None
        """The variable whose placeholder is all of the text."""
        self.roles = marks.roles_in(self._compiled.source)
        """Those that its text gives to messages, as they are written."""

    def edited(self, source: str, included: Mapping[str, str] | None = None) -> "PromptTemplate":
        """Other text in the same style."""
        syntax = self.syntax if included is None else structs.replace(self.syntax, included=included)
        edited = PromptTemplate(source, self.where, syntax, self.guess, self._left)
        if edited._not_jinja:
            raise edited._not_jinja
        return edited

    @property
    def possible_variables(self) -> frozenset[str]:
        """Its variables in any style that it may turn out to have."""
        if self.syntax.style or self.guess:
            return self.variables
        return self.variables | self._names(fields.BRACED) | self._names(fields.DOLLAR)

    def fitted(self, names: Collection[str], likely: Style | None = None) -> "PromptTemplate":
        """In the style whose placeholders are among `names`. `likely` is that of the rest of its file."""
        if self.syntax.style or self.guess:
            return self
        known = {plain_name(name) for name in names}

        def any_known(found: Collection[str]) -> bool:
            return _ARGUMENTS in found or not known.isdisjoint(map(plain_name, found))

        is_code = self.syntax.may_quote_code and not (
            any_known(self._named_in_tags()) or _in_prose(self.source)
        )
        if self.variables and not is_code:
            return self
        is_plain = is_code or not _has_jinja(self.source)
        braced, dollar = self._names(fields.BRACED), self._names(fields.DOLLAR)
        if (any_known(braced) or likely == "python") and (is_plain or fields.is_format_string(self.source)):
            return PromptTemplate(self.source, self.where, self.syntax, "python")
        if any_known(dollar) and is_plain:
            others = {name for name in dollar if not any_known([name])}
            left = {name for name in others if self.syntax.may_quote_code or name.isupper()}
            return PromptTemplate(self.source, self.where, self.syntax, "dollar", left)
        if is_code and (self.variables or self._not_jinja):
            return PromptTemplate(self.source, self.where, self.syntax, "none")
        return self

    def refuse_unfilled(self, names: Collection[str], sent: Collection[str]) -> None:
        """Raise `SuiteError` if a placeholder for one of `names` would be sent as it is written.

        `sent` are the variables of the whole prompt.
        """
        if self._not_jinja:
            raise SuiteError(
                f"{self._not_jinja.message} If it is not Jinja, {_STYLES}", self._not_jinja.where
            )
        if self.syntax.declared:
            return
        known, filled = ({plain_name(name) for name in some} for some in (names, sent))
        for text, where in self._plain_texts():
            rare = (one for one in fields.rare_lookalikes(text) if plain_name(one[0]) not in filled)
            for name, found in chain(fields.lookalikes(text), rare):
                if plain_name(name) in known:
                    raise SuiteError(
                        f"`{found[0]}` would be sent as it is, though the cases have `{name.strip()}`. "
                        f"Keep to one style of placeholder. If it is meant as text, {_STYLES}",
                        where and where.below(text.count("\n", 0, found.start())),
                    )

    def unfilled(self) -> Iterator[tuple[str, str, Where | None]]:
        """Each `{name}` or `${name}` that is sent though no style was declared: its name, text and place."""
        for text, where in () if self.syntax.declared else self._plain_texts():
            for found in re.finditer(r"(?<!\{)\$?\{(\w+)\}", text):
                yield found[1], found[0], where and where.below(text.count("\n", 0, found.start()))

    def without_syntax(self, filler: str) -> str:
        """The source at the same length, with `filler` over its placeholders, logic and role lines."""

        def hidden(found: re.Match[str]) -> str:
            return filler * len(found[0])

        def hidden_tag(tag: re.Match[str]) -> str:
            return re.sub(jinja.RAW_EDGE, hidden, tag[0]) if tag["raw"] else hidden(tag)

        text = re.sub(marks.ROLE_LINE, hidden, self.source) if self.syntax.role_lines else self.source
        if isinstance(self._compiled, fields.Fields):
            return self._compiled.blanked(text, filler)
        return re.sub(jinja.TAG, hidden_tag, text) if _has_jinja(text) else text

    def _compile(self, style: Style) -> "Template | fields.Fields | Nunjucks":
        source, syntax = self.source, self.syntax
        text = marks.with_role_marks(source) if syntax.role_lines else source
        text = marks.with_attachment_marks(text) if syntax.has_parts else text
        if style == "python":
            return fields.Fields.python(text, self.where)
        if style == "dollar":
            return fields.Fields.dollar(text, self.where, self._left)
        if style in ("nunjucks", "promptfoo"):
            from stillgood.text.syntax.nunjucks import Nunjucks, WholePrompt

            return (Nunjucks if style == "nunjucks" else WholePrompt)(text, self.where)
        if style == "none":
            return fields.Fields(text, "(?P<name>(?!))", self.where)
        # Jinja drops the last line break of each file, which in an included one would move the text.
        included = {
            posixpath.relpath(path, syntax.folder or "."): syntax.as_jinja(each, None).removesuffix(
                "" if style == "handlebars" else "\n"
            )
            for path, each in syntax.included.items()
        }
        filters: dict[str, Any] = {}
        if style == "handlebars":
            from stillgood.text.syntax.handlebars import FILTERS

            filters = FILTERS
        return Template(syntax.as_jinja(text, self.where), self.where, included=included, filters=filters)

    def _names(self, pattern: str) -> set[str]:
        return fields.names_in(pattern, self.source) if re.search(r"\{\w|\$", self.source) else set()

    def _named_in_tags(self) -> Collection[str]:
        return re.findall(r"\{\{\s*(\w+)", self.source) if self._not_jinja else self.variables

    def _may_be_other_than_jinja(self) -> bool:
        doubles_json = re.search(r"""\{\{\s*["']""", self.source)
        is_python = (doubles_json or self._names(fields.BRACED)) and fields.is_format_string(self.source)
        return bool(is_python) or self.syntax.may_quote_code

    def _plain_texts(self) -> Iterator[tuple[str, Where | None]]:
        """What is sent as it is written, line for line. Raw blocks are left out, being meant so."""
        if isinstance(self._compiled, fields.Fields):
            yield self._compiled.blanked(self.source, "\0"), self.where
            return
        files = ((text, Where(path, 1)) for path, text in self.syntax.included.items())
        for text, where in ((self.source, self.where), *files):
            if _has_jinja(text):
                text = re.sub(jinja.TAG, lambda tag: "\0" + "\n" * tag[0].count("\n"), text)
            yield text, where


def _has_jinja(text: str) -> bool:
    return is_template(text) or jinja.has_comment(text)


def _in_prose(text: str) -> bool:
    """Whether Markdown has a plain Jinja tag outside its code."""
    prose = re.sub(r"(?s)(?<!`)(`{3,}+).*?\1|`[^`\n]*`", "", text)
    return re.search(r"(?<![$=])\{\{\s*\w+\s*\}\}|\{%", prose) is not None
