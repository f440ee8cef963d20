"""`load_prompt`. Applications import this in production, so it leaves the engine alone."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from stillgood.checks.base import Check, Setup
from stillgood.core.chat import Message
from stillgood.core.errors import SuiteError, Where
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.conversion import build
from stillgood.loading.prompts import PromptFile, message_parts, read_prompt
from stillgood.loading.suite_keys import SuiteKeys
from stillgood.loading.suites.discovery import is_suite_file
from stillgood.loading.suites.extends import Lineage
from stillgood.loading.targets import as_spec, prompt_of
from stillgood.models.registry import open_model
from stillgood.models.wire.turns import split_system
from stillgood.store.files import Folder, shown
from stillgood.targets.base import Target
from stillgood.targets.prompt import PromptTarget

StrPath = str | PathLike[str]


class LoadedPrompt:
    """A prompt, rendered just as a suite renders it. Each method takes its variables as keywords."""

    def __init__(
        self, files: list[PromptFile], model: ModelSpec | None, checks: Sequence[Check], setup: Setup
    ) -> None:
        self._files = files
        self._prompt = prompt_of(files, checks, setup) if checks or not _has_contract(files) else None
        self.model = model or as_spec(next((file.model for file in reversed(files) if file.model), None))
        """The suite's model, or else the front matter's. `model.name` is what the service calls it."""

    def render(self, /, **variables: Any) -> str:
        """The text of a prompt that is one message."""
        # A text with no placeholder is a system message, which the application follows with its own input.
        alone = self._prompt is not None and not self._prompt.placeholders and "input" not in variables
        messages = self._render({"input": ""} if alone else variables)
        if sum(len(file.parts) for file in self._files) > 1 or (len(messages) > 1 and not alone):
            raise SuiteError("this prompt is several messages. Use `messages(...)`.")
        return messages[0].content

    def messages(self, /, **variables: Any) -> list[Any]:
        """`[{"role": ..., "content": ...}]`, as the openai and ollama SDKs take them."""
        return [{"role": message.role, "content": message.content} for message in self._render(variables)]

    def for_anthropic(self, /, **variables: Any) -> dict[str, Any]:
        """`system` and `messages`, for `client.messages.create(**...)`."""
        system, turns = split_system(self._render(variables))
        messages = [{"role": turn.role, "content": turn.content} for turn in turns]
        return {"system": system, "messages": messages} if system else {"messages": messages}

    def for_gemini(self, /, **variables: Any) -> dict[str, Any]:
        """`contents` and `config`, for `client.models.generate_content(**...)`."""
        system, turns = split_system(self._render(variables))
        contents = [
            {"role": "model" if turn.role == "assistant" else "user", "parts": [{"text": turn.content}]}
            for turn in turns
        ]
        return {"contents": contents, "config": {"system_instruction": system} if system else {}}

    def as_target(self, model: ModelSpec | None, checks: Sequence[Check], setup: Setup) -> Target:
        """For `Suite`, whose checks are the `{{ contract }}` unless a suite file gave one."""
        if (spec := model or self.model) is None:
            raise SuiteError('the prompt needs a model. Add one, like `model="anthropic:claude-haiku-5-5"`.')
        prompt = self._prompt or prompt_of(self._files, checks, setup)
        return PromptTarget(prompt, open_model(spec, setup.folder.path), setup.folder)

    def _render(self, variables: dict[str, Any]) -> list[Message]:
        if self._prompt is None:
            raise SuiteError(
                "{{ contract }} is made from a suite's checks. Name the suite: "
                '`load_prompt(..., suite="NAME.stillgood.yaml")`.'
            )
        return self._prompt.render(variables)


def load_prompt(
    path: StrPath, *, system: StrPath | None = None, suite: StrPath | None = None
) -> LoadedPrompt:
    """The prompt in a file, or the one that a suite file tests.

    `suite` lends its `system`, its model, and its checks for `{{ contract }}`. Its cases are not read.
    """
    here, own = Folder(Path.cwd()), is_suite_file(Path(path).name)
    suite = path if own else suite
    files = [] if system is None else [read_prompt(str(system), here, "system")]
    if suite is None:
        return LoadedPrompt([*files, read_prompt(str(path), here)], None, (), Setup(here))

    folder, where = Folder(Path(suite).parent), Where(shown(Path(suite)), 1)
    keys = build(SuiteKeys, Lineage(folder, Path(suite).name).merged(), where, "the suite")
    if system is None and keys.system is not None:
        files.append(read_prompt(keys.system, folder, "system"))
    if not own:
        files.append(read_prompt(str(path), here))
    elif keys.prompt is not None:
        files.append(read_prompt(keys.prompt, folder))
    elif keys.messages is not None:
        files.append(PromptFile(message_parts(keys.messages, "messages", where)))
    else:
        raise SuiteError("this suite has no `prompt` or `messages`. Name the prompt's own file.", where)
    return LoadedPrompt(files, as_spec(keys.model), keys.checks, Setup(folder, as_spec(keys.judge_model)))


def _has_contract(files: list[PromptFile]) -> bool:
    return any("contract" in part.template.variables for file in files for part in file.parts)
