"""A prompt: the templates of the messages that a model is sent."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, structs

from stillgood.core.chat import Image, Message, Role
from stillgood.core.errors import SuiteError
from stillgood.text.strings import as_text
from stillgood.text.templates import Template


class MessageTemplate(Struct, frozen=True):
    """One message's template."""

    name: str
    """Its file, or its place in a message list."""
    role: Role | None
    """None for a text prompt, whose role depends on whether it has a placeholder."""
    template: Template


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
        self.placeholders = (
            frozenset[str]().union(*(p.template.variables for p in parts)) - self._fixed.keys()
        )
        self._takes_input = not self.placeholders and parts[-1].role != "user"

    @property
    def variables(self) -> frozenset[str]:
        return frozenset({"input"}) if self._takes_input else self.placeholders

    @property
    def texts(self) -> dict[str, str]:
        return {part.name: part.template.source for part in self.parts}

    def edited(self, texts: Mapping[str, str]) -> "Prompt":
        """This prompt with other text in the parts that `texts` names."""
        parts = [
            structs.replace(part, template=Template(texts[part.name], part.template.where))
            if part.name in texts
            else part
            for part in self.parts
        ]
        return self.with_parts(parts, self.contract)

    def with_parts(self, parts: Sequence[MessageTemplate], contract: str | None) -> "Prompt":
        """This prompt with other messages, and another text for `{{ contract }}`."""
        return Prompt(parts, self.changelog, contract, self._given)

    def render(self, variables: Mapping[str, Any], images: tuple[Image, ...] = ()) -> list[Message]:
        known = {**self._fixed, **variables} if self._fixed else variables
        takes_input = self._takes_input and ("input" in variables or not images)
        default: Role = "system" if takes_input else "user"
        messages = [Message(part.role or default, part.template.render(known)) for part in self.parts]
        if takes_input:
            messages.append(Message("user", self._input(variables)))
        if images:
            if messages[-1].role != "user":
                messages.append(Message("user"))
            messages[-1].images = images
        return messages

    def _input(self, variables: Mapping[str, Any]) -> str:
        if "input" not in variables:
            name = next(iter(variables), "text")
            raise SuiteError(
                "the prompt has no placeholder, and there is no `input` to send after it. "
                f"Write a placeholder such as {{{{ {name} }}}}, or name the variable `input`.",
                self.parts[-1].template.where,
            )
        return as_text(variables["input"])
