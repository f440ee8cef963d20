"""A prompt, sent to a model."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct, structs

from stillgood.checks.base import Setup
from stillgood.core import limits
from stillgood.core.case import Case
from stillgood.core.chat import Message, Request
from stillgood.core.model_spec import ModelSpec
from stillgood.core.run import Version
from stillgood.models.base import Model
from stillgood.store.files import Folder
from stillgood.targets.base import Attempt, Outline, Target, Variant
from stillgood.targets.messages import Prompt
from stillgood.text.strings import as_text, fingerprint, public_url

if TYPE_CHECKING:
    from stillgood.calls.caller import Caller
    from stillgood.targets.agent.loop import Agent


_RENDERED_BYTES = 16 * limits.MEGABYTE
_BYTES_BESIDE_TEXT = 400


def describe_model(model: Model) -> dict[str, Any]:
    return describe_spec(model.spec)


def describe_spec(spec: ModelSpec) -> dict[str, Any]:
    """The settings that shape a model's answers. Headers stay out, since they may hold a key."""
    settings: dict[str, Any] = msgspec.to_builtins(structs.replace(spec, price=None, headers={}))
    if "base_url" in settings:
        settings["base_url"] = public_url(settings["base_url"])
    return settings


class Settings(Struct):
    """What a model's settings were put together from: the suite's, and those of each prompt file."""

    model: ModelSpec
    system: dict[str, Any]
    prompt: dict[str, Any]


class PromptTarget(Target):
    """With an `agent`, or on a case with steps or mocks, the prompt opens a conversation."""

    from_model = has_prompt = True
    settings: Settings | None = None
    """None unless it is a suite file's own."""

    def __init__(self, prompt: Prompt, model: Model, folder: Folder, agent: "Agent | None" = None) -> None:
        if agent:
            prompt = Prompt(prompt.parts, prompt.changelog, prompt.contract, agent.toolbox.variables)
        self.prompt = prompt
        self.model = model
        self.models = [model]
        self.variant = Variant(prompt, model)
        self.variables = prompt.variables
        self.optional_variables = prompt.optional_variables
        self.guessed = prompt.guessed
        self.folder = folder
        self.agent = agent
        self._toolless: Agent | None = None
        self._rendered: dict[int, tuple[Case, list[Message]]] = {}
        """The messages of the cases admitted first, by `id`. The others' are rendered on each use."""
        self._room = _RENDERED_BYTES

    @property
    def possible_variables(self) -> frozenset[str]:
        return self.prompt.possible_variables

    @property
    def own_rules(self) -> Any:
        return self.agent and self.agent.mocks_as_written

    def fitted(self, names: Collection[str]) -> Target:
        other = self.varied(Variant(self.prompt.fitted(names), self.model))
        other.notes, other.settings = self.notes, self.settings
        return other

    def varied(self, variant: Variant) -> "PromptTarget":
        other = PromptTarget(variant.prompt, variant.model, self.folder, self.agent)
        other._toolless = self._toolless
        return other

    def as_of(self, earlier: Target) -> Target:
        if not (self.agent and isinstance(earlier, PromptTarget)):
            return earlier
        agent = self.agent.as_of(earlier.agent)
        return PromptTarget(earlier.prompt, earlier.model, earlier.folder, agent)

    def version(self) -> Version:
        texts = self.prompt.texts
        if self.prompt.contract is not None:
            texts["{{ contract }}"] = self.prompt.contract
        if self.agent and (tools := self.agent.toolbox.tools):
            texts["{{ tools }}"] = msgspec.json.format(as_text(tools), indent=2) + "\n"
        return Version(texts, describe_model(self.model), self.prompt.changelog)

    def admit(self, case: Case, setup: Setup) -> Outline:
        agent = self._agent_for(case)
        outline = agent.admit(case, setup, opens=bool(self._left_to_a_step(case))) if agent else self.outline
        self._rendered.pop(id(case), None)
        messages = self._opening(case)
        for message in messages:
            self._room -= _RENDERED_BYTES if message.images else len(message.content) + _BYTES_BESIDE_TEXT
        if self._room > 0 and not agent:
            self._rendered[id(case)] = case, messages
        return outline

    def check_keys(self, case: Case, setup: Setup) -> frozenset[str]:
        agent = self._agent_for(case)
        return agent.check_keys(case, setup, opens=bool(self._left_to_a_step(case))) if agent else frozenset()

    def first_request(self, case: Case) -> Request:
        agent = self._agent_for(case)
        return agent.request(case, self._opening(case)) if agent else Request(self._opening(case))

    def request_key(self, case: Case) -> str | None:
        return self._key(case, self.model.body(self.first_request(case), 0))

    def is_cacheable(self, case: Case) -> bool:
        return self._agent_for(case) is None or super().is_cacheable(case)

    def recipe(self, case: Case) -> str | None:
        return self._key(case, (self.version().prompts, describe_model(self.model), case.vars))

    async def answer(self, case: Case, caller: "Caller") -> Attempt:
        messages = self._opening(case)
        if agent := self._agent_for(case):
            opens = bool(self._left_to_a_step(case))
            return await agent.run(self.model, messages, self.variables, case, caller, opens=opens)
        return Attempt(await caller.ask(self.model, Request(messages)), messages)

    def _key(self, case: Case, sent: Any) -> str | None:
        if (agent := self._agent_for(case)) is None:
            return fingerprint(self.model.endpoint, sent)
        later_inputs = agent.later_inputs(case)
        return None if later_inputs is None else fingerprint(self.model.endpoint, sent, later_inputs)

    def _agent_for(self, case: Case) -> "Agent | None":
        if self.agent or not (case.steps or case.mocks):
            return self.agent
        if self._toolless is None:
            from stillgood.targets.agent.loop import Agent

            self._toolless = Agent(self.folder)
        return self._toolless

    def _opening(self, case: Case) -> list[Message]:
        if kept := self._rendered.get(id(case)):
            return kept[1]
        if name := self._left_to_a_step(case):
            return self.prompt.render(case.vars | {name: "?"}, (), self.folder)[:-1]
        return self.prompt.render(case.vars, case.images, self.folder)

    def _left_to_a_step(self, case: Case) -> str | None:
        """The variable for the user's first message, where the case lacks it and its first step speaks."""
        if not case.steps or case.images or (name := self.prompt.user_variable) in case.vars:
            return None
        from stillgood.targets.agent.steps import only_speaks

        return name if only_speaks(case.steps[0]) else None
