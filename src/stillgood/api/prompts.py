"""`load_prompt`. Applications import this in production, so it leaves the engine alone."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from stillgood.checks.base import Check, Setup
from stillgood.core.case import Case
from stillgood.core.chat import Message, Request
from stillgood.core.errors import SuiteError, Where
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.conversion import build, convert
from stillgood.loading.prompts.file import PromptFile
from stillgood.loading.prompts.files import read_prompt
from stillgood.loading.prompts.message_lists import read_inline
from stillgood.loading.prompts.model import with_file_settings
from stillgood.loading.suite_keys import SuiteKeys
from stillgood.loading.suites.discovery import is_suite_file
from stillgood.loading.suites.extends import Lineage
from stillgood.loading.targets import as_spec, prompt_of
from stillgood.models.registry import open_model
from stillgood.models.wire.turns import split_system, without_developer
from stillgood.store.files import Folder, shown
from stillgood.targets.base import Target
from stillgood.targets.messages import Prompt
from stillgood.targets.prompt import PromptTarget
from stillgood.targets.unsent import MUST_BE_SENT, why_lost
from stillgood.text.syntax.template import Placeholders

StrPath = str | PathLike[str]


class LoadedPrompt:
    """A prompt, rendered just as a suite renders it. Each method takes its variables as keywords."""

    def __init__(
        self, files: list[PromptFile], model: ModelSpec | None, checks: Sequence[Check], setup: Setup
    ) -> None:
        self._files, self._folder = files, setup.folder
        self._fitted: dict[frozenset[str], Prompt] = {}
        self._prompt = prompt_of(files, checks, setup) if checks or not _has_contract(files) else None
        self.model = model or as_spec(next((file.model for file in reversed(files) if file.model), None))
        """The suite's model, or else the front matter's. `model.name` is what the service calls it."""

    def render(self, /, **variables: Any) -> str:
        """The text of a prompt that is one message."""
        # A text with no placeholder is a system message, which the application follows with its own input.
        alone = not self._fitted_to(variables).placeholders and "input" not in variables
        messages = self._render({"input": ""} if alone else variables)
        parts = [part for file in self._files for part in file.parts]
        if len(parts) > 1 or len(parts[0].template.roles) > 1 or (len(messages) > 1 and not alone):
            raise SuiteError("this prompt is several messages. Use `messages(...)`.")
        return messages[0].content

    def messages(self, /, **variables: Any) -> list[Any]:
        """`[{"role": ..., "content": ...}]`, as the openai and ollama SDKs take them."""
        from stillgood.models.wire.chat import write_request

        return list(write_request(ModelSpec(""), Request(self._render(variables)), 0)["messages"])

    def for_anthropic(self, /, **variables: Any) -> dict[str, Any]:
        """`system` and `messages`, for `client.messages.create(**...)`."""
        from stillgood.models.wire.anthropic import write_turns

        system, turns = self._split(variables)
        messages = write_turns(turns)
        return {"system": system, "messages": messages} if system else {"messages": messages}

    def for_gemini(self, /, **variables: Any) -> dict[str, Any]:
        """`contents` and `config`, for `client.models.generate_content(**...)`."""
        from stillgood.models.wire.gemini import write_contents

        system, turns = self._split(variables)
        return {"contents": write_contents(turns), "config": {"system_instruction": system} if system else {}}

    def as_target(self, model: ModelSpec | None, checks: Sequence[Check], setup: Setup) -> Target:
        """For `Suite`, whose checks are the `{{ contract }}` unless a suite file gave one."""
        if (spec := model or self.model) is None:
            raise SuiteError('the prompt needs a model. Add one, like `model="anthropic:claude-haiku-5-5"`.')
        if any(file.has_tools for file in self._files):
            raise SuiteError("the prompt's file lists tools. Test it from a suite file that has `tools`.")
        prompt = self._prompt or prompt_of(self._files, checks, setup)
        spec, _ = with_file_settings(spec, [file.settings for file in self._files])
        return PromptTarget(prompt, open_model(spec, setup.folder.path), setup.folder)

    def _render(self, variables: dict[str, Any]) -> list[Message]:
        prompt = self._fitted_to(variables)
        messages = prompt.render(variables, (), self._folder)
        for name in MUST_BE_SENT:
            if why := why_lost(name, Case(vars=variables), prompt.variables):
                raise SuiteError(why, prompt.parts[-1].template.where)
        return messages

    def _fitted_to(self, variables: dict[str, Any]) -> Prompt:
        if self._prompt is None:
            raise SuiteError(
                "{{ contract }} is made from a suite's checks. Name the suite: "
                '`load_prompt(..., suite="NAME.stillgood.yaml")`.'
            )
        if (names := frozenset(variables)) not in self._fitted:
            self._fitted[names] = self._prompt.fitted(names)
        return self._fitted[names]

    def _split(self, variables: dict[str, Any]) -> tuple[str, list[Message]]:
        return split_system(without_developer(self._render(variables)))


def load_prompt(
    path: StrPath,
    *,
    system: StrPath | None = None,
    suite: StrPath | None = None,
    placeholders: Placeholders | None = None,
) -> LoadedPrompt:
    """The prompt in a file, or the one that a suite file tests.

    `suite` lends its `system`, `placeholders` and model, and its checks for `{{ contract }}`.
    Its cases are not read.
    """
    here, own = Folder(Path.cwd()), is_suite_file(Path(path).name)
    suite = path if own else suite
    placeholders = convert(placeholders, Placeholders | None, None, "`placeholders`")
    if suite is None:
        files = [] if system is None else [read_prompt(str(system), here, "system", placeholders)]
        return LoadedPrompt([*files, read_prompt(str(path), here, None, placeholders)], None, (), Setup(here))

    folder, where = Folder(Path(suite).parent), Where(shown(Path(suite)), 1)
    keys = build(SuiteKeys, Lineage(folder, Path(suite).name).merged(), where, "the suite")
    keys.placeholders = style = placeholders or keys.placeholders
    files = []
    if system is not None:
        files.append(read_prompt(str(system), here, "system", style))
    elif keys.system is not None:
        files.append(read_prompt(keys.system, folder, "system", style))
    if not own:
        files.append(read_prompt(str(path), here, None, style))
    elif keys.prompt is not None:
        files.append(read_prompt(keys.prompt, folder, None, style))
    elif keys.messages is not None:
        files.append(read_inline(keys, folder, where))
    else:
        raise SuiteError("this suite has no `prompt` or `messages`. Name the prompt's own file.", where)
    return LoadedPrompt(files, as_spec(keys.model), keys.checks, Setup(folder, as_spec(keys.judge_model)))


def _has_contract(files: list[PromptFile]) -> bool:
    return any("contract" in part.template.variables for file in files for part in file.parts)
