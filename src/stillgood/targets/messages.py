"""A prompt: the templates of the messages that a model is sent."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, structs

from stillgood.core.chat import Message, Role
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.store.files import Folder
from stillgood.targets.attachments import read_attachment
from stillgood.targets.conversations import ROLES, as_conversation, read_turns
from stillgood.text.syntax import marks
from stillgood.text.syntax.template import PromptTemplate, Syntax
from stillgood.text.templates import no_variable, printed

INCLUDED = " (included)"
"""Follows the path of an included file, among a prompt's `texts`."""
HISTORY = "history"
"""The variable that has the earlier turns, for a format that names none."""


class MessageTemplate(Struct, frozen=True):
    """One message's template; or, where it marks roles, that of several."""

    name: str
    """Its file, or its place in a message list."""
    role: Role | Literal["placeholder"] | None
    """None for a text prompt, whose role depends on whether it has a placeholder.

    A `placeholder` stands for the messages in its one variable.
    """
    template: PromptTemplate
    defaults: Mapping[str, Any] = {}
    """Values that its file gives for the variables which a case leaves out."""

    @property
    def takes_history(self) -> bool:
        """Whether its format sends `history` as the earlier turns, and its text makes no other use of it."""
        return self.template.syntax.role is not None and HISTORY not in self.template.variables

    @property
    def variables(self) -> frozenset[str]:
        return self.template.variables | {HISTORY} if self.takes_history else self.template.variables

    def edited(self, source: str, included: Mapping[str, str] | None = None) -> "MessageTemplate":
        return structs.replace(self, template=self.template.edited(source, included))


def placeholder_template(source: str, where: Where | None = None) -> PromptTemplate:
    """That of a `placeholder`, which is written `{name}` whatever the style of the other messages."""
    return PromptTemplate(source, where, Syntax(style="python", declared=True))


class Prompt:
    """Message templates, rendered as they are sent. `given` holds variables that no case need supply."""

    def __init__(
        self,
        parts: Sequence[MessageTemplate],
        changelog: Sequence[str] = (),
        contract: str | None = None,
        given: Mapping[str, str] | None = None,
    ) -> None:
        self.parts = parts
        self.changelog = list(changelog)
        self.contract = contract
        self._given = given
        self._fixed = dict(given or {}) | ({} if contract is None else {"contract": contract})
        named = frozenset[str]().union(*(p.template.variables for p in parts if p.role != "placeholder"))
        self.placeholders = named - self._fixed.keys()
        """Those in its text."""
        self.variables = self.placeholders.union(*(part.variables - self._fixed.keys() for part in parts))
        self._takes_input = not (self.placeholders or "input" in self.variables or _ends_on_user(parts[-1]))
        if self._takes_input:
            self.variables |= {"input"}

    @property
    def included(self) -> dict[str, str]:
        """The text of each file that it includes, by path."""
        return {path: text for part in self.parts for path, text in part.template.syntax.included.items()}

    @property
    def texts(self) -> dict[str, str]:
        own = {part.name: part.template.source for part in self.parts}
        return own | {path + INCLUDED: text for path, text in self.included.items()}

    @property
    def possible_variables(self) -> frozenset[str]:
        """Those that it may have once it is `fitted`."""
        return self.variables.union(*(part.template.possible_variables for part in self.parts))

    @property
    def optional_variables(self) -> frozenset[str]:
        optional = ([*part.defaults, *([HISTORY] if part.takes_history else [])] for part in self.parts)
        return self.variables.intersection(name for names in optional for name in names)

    @property
    def user_variable(self) -> str | None:
        """The variable that is the whole of the last message, the user's, if there is one."""
        if self._takes_input:
            return None if self.parts[-1].role == "placeholder" else "input"
        last = self.parts[-1]
        return last.template.lone_variable if last.role in ("user", None) and not last.defaults else None

    @property
    def guessed(self) -> frozenset[str]:
        """The variables whose placeholders are taken for such only because the cases have them."""
        templates = (part.template for part in self.parts if part.template.guess)
        return frozenset[str]().union(*(template.variables for template in templates))

    def fitted(self, names: Collection[str]) -> "Prompt":
        """With each style of placeholder settled by the cases' variables. None is left unfilled."""
        known = {*names, *self._fixed}
        templates = [part.template.fitted(known) for part in self.parts]
        styles = {one.where.file: one.guess for one in templates if one.guess and one.where}
        templates = [one.fitted(known, styles.get(one.where.file)) if one.where else one for one in templates]
        sent = frozenset[str]().union(*(template.variables for template in templates))
        for template in templates:
            template.refuse_unfilled(known, sent)
        pairs = zip(self.parts, templates, strict=True)
        return self.with_parts([structs.replace(part, template=one) for part, one in pairs], self.contract)

    def edited(self, texts: Mapping[str, str]) -> "Prompt":
        """This prompt with other text in the parts and included files that `texts` names."""
        included = {path: texts.get(path + INCLUDED, text) for path, text in self.included.items()}
        parts = [part.edited(texts.get(part.name, part.template.source), included) for part in self.parts]
        return self.with_parts(parts, self.contract)

    def with_parts(self, parts: Sequence[MessageTemplate], contract: str | None) -> "Prompt":
        """This prompt with other messages, and another text for `{{ contract }}`."""
        return Prompt(parts, self.changelog, contract, self._given)

    def render(
        self, variables: Mapping[str, Any], files: Sequence[str] = (), folder: Folder | None = None
    ) -> list[Message]:
        """`files` go with the last user message. Their paths are from `folder`."""
        known = {**self._fixed, **variables} if self._fixed else variables
        has_a_turn = files or self.parts[-1].role == "placeholder"
        takes_input = self._takes_input and ("input" in variables or not has_a_turn)
        messages: list[Message] = []
        for part in self.parts:
            messages += _render(part, known, "system" if takes_input else "user")
        if takes_input:
            messages += self._input(variables)
        if not messages:
            raise SuiteError("the prompt has no message to send. Add one.", self.parts[0].template.where)
        if files:
            if messages[-1].role != "user":
                messages.append(Message("user"))
            messages[-1].content += "".join(marks.mark("file", path) for path in files)
        for message in messages:
            if marks.has_marks(message.content):
                _attach_files(message, folder or Folder(Path.cwd()))
        return messages

    def _input(self, variables: Mapping[str, Any]) -> list[Message]:
        if "input" not in variables:
            name = next(iter(variables), "text")
            raise SuiteError(
                "the prompt has no placeholder, and there is no `input` to send after it. "
                f"Write a placeholder such as {{{{ {name} }}}}, or name the variable `input`.",
                self.parts[-1].template.where,
            )
        return _turns_in("input", variables) or [Message("user", printed(variables["input"]))]


def _ends_on_user(part: MessageTemplate) -> bool:
    """As far as it is known before the part is rendered."""
    written = part.template.roles
    return (ROLES.get(written[-1].lower()) if written else part.role or part.template.syntax.role) == "user"


def _render(part: MessageTemplate, variables: Mapping[str, Any], usual: Role) -> list[Message]:
    template = part.template
    known = {**part.defaults, **variables} if part.defaults else variables
    if part.role == "placeholder":
        (name,) = template.variables
        with errors_at(template.where):
            if name not in known:
                raise SuiteError(no_variable(name, known))
            return read_turns(name, known[name])
    role = part.role or template.syntax.role or usual
    alone = template.lone_variable
    if role == "user" and alone in ("input", "messages") and (turns := _turns_in(alone, known)):
        return turns
    text = template.render(known)
    if not (template.syntax.role or template.roles):
        return [Message(role, text)]
    with errors_at(template.where):
        history = read_turns(HISTORY, known.get(HISTORY)) if part.takes_history else []
        return _split(text, role, history, strip=template.syntax.role_lines)


def _turns_in(name: str, variables: Mapping[str, Any]) -> list[Message]:
    """The messages in a variable that stands for the user's turn; none if it is no conversation."""
    if not as_conversation(variables.get(name)):
        return []
    turns = read_turns(name, variables[name])
    if turns[-1].role not in ("user", "tool"):
        raise SuiteError(
            f"the conversation in `{name}` does not end on the user's turn, so there is nothing to answer. "
            f"Remove its last turn; or, to send it as text, write {{{{ {name} | tojson }}}} in the prompt."
        )
    return turns


def _split(text: str, role: Role, history: list[Message], *, strip: bool) -> list[Message]:
    """The messages between the marks. With no mark for it, `history` goes before the user's last turn."""
    messages = [Message(role)]
    for kind, value in marks.pieces(text):
        if kind == "role":
            if ROLES.get(value.lower(), "tool") == "tool":
                raise SuiteError(f"`{value}` cannot begin a message. Use system, user or assistant.")
            messages.append(Message(ROLES[value.lower()]))
        elif kind == "history":
            messages += [*history, Message("assistant")]
            history = []
        else:
            messages[-1].content += marks.mark(kind, value) if kind else value
    kept = [one for one in messages if one.content.strip() or one.calls or one.answers]
    for message in kept if strip else ():
        message.content = message.content.strip()
    place = len(kept) - (bool(kept) and kept[-1].role == "user")
    return [*kept[:place], *history, *kept[place:]]


def _attach_files(message: Message, folder: Folder) -> None:
    pieces = list(marks.pieces(message.content))
    if message.role != "user":
        raise SuiteError(
            f"only a user's message can have an image or a PDF, not the {message.role}'s. Move it."
        )
    message.content = "".join(value for kind, value in pieces if kind is None)
    message.images = tuple(read_attachment(value, folder) for kind, value in pieces if kind and value)
