"""A prompt, sent to a model."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs

from stillgood.checks.base import Setup
from stillgood.core.case import Case
from stillgood.core.chat import Image, Message, Request, Role
from stillgood.core.errors import SuiteError
from stillgood.core.run import Version
from stillgood.core.templates import Template
from stillgood.core.text import as_text, fingerprint, public_url
from stillgood.models.base import Model
from stillgood.models.caller import Caller
from stillgood.store.files import Folder, read_bytes
from stillgood.targets.base import Attempt, Outline, Target

IMAGE_TYPES = {
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".webp": "image/webp",
}
_PLAIN = Outline()


class Part(Struct, frozen=True):
    """One message's template."""

    name: str
    """Its file, or its place in a message list."""
    role: Role | None
    """None for a text prompt, whose role depends on whether it has a placeholder."""
    template: Template


class Prompt:
    """Message templates, rendered as they are sent."""

    def __init__(
        self, parts: Sequence[Part], changelog: Sequence[str] = (), contract: str | None = None
    ) -> None:
        self.parts = parts
        self.changelog = list(changelog)
        self.contract = contract
        self._fixed = {} if contract is None else {"contract": contract}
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
        return Prompt(parts, self.changelog, self.contract)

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


def describe_model(model: Model) -> dict[str, Any]:
    """The settings that shape a model's answers. Headers stay out, since they may hold a key."""
    settings: dict[str, Any] = msgspec.to_builtins(structs.replace(model.spec, price=None, headers={}))
    if "base_url" in settings:
        settings["base_url"] = public_url(settings["base_url"])
    return settings


class PromptTarget(Target):
    from_model = True

    def __init__(self, prompt: Prompt, model: Model, folder: Folder) -> None:
        self.prompt = prompt
        self.model = model
        self.models = [model]
        self.variables = prompt.variables
        self.folder = folder

    def varied(self, prompt: Prompt | None = None, model: Model | None = None) -> "PromptTarget":
        """The same target with another prompt or model."""
        return PromptTarget(prompt or self.prompt, model or self.model, self.folder)

    def version(self) -> Version:
        texts = self.prompt.texts
        if self.prompt.contract is not None:
            texts["{{ contract }}"] = self.prompt.contract
        return Version(texts, describe_model(self.model), self.prompt.changelog)

    def admit(self, case: Case, setup: Setup) -> Outline:
        self.first_request(case)
        return _PLAIN

    def first_request(self, case: Case) -> Request:
        images = tuple(map(self._image, case.images)) if case.images else ()
        return Request(self.prompt.render(case.vars, images))

    def request_key(self, case: Case) -> str:
        return fingerprint(self.model.endpoint, self.model.body(self.first_request(case), 0))

    async def answer(self, case: Case, caller: Caller) -> Attempt:
        request = self.first_request(case)
        return Attempt(await caller.ask(self.model, request), request.messages)

    def _image(self, relative: str) -> Image:
        path = self.folder.locate(relative)
        if path.suffix.lower() not in IMAGE_TYPES:
            raise SuiteError(f"`{relative}` is not an image. Use one of {', '.join(IMAGE_TYPES)}.")
        return Image(IMAGE_TYPES[path.suffix.lower()], base64.b64encode(read_bytes(path)).decode())
