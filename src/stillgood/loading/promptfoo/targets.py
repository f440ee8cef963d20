"""The target that a provider makes with a prompt."""

import re
from typing import TYPE_CHECKING, Any

from msgspec import structs

from stillgood.checks.promptfoo.messages import takes_text
from stillgood.checks.promptfoo.scripts import reference_in
from stillgood.checks.promptfoo.variables import CONVERSATION
from stillgood.core.errors import SuiteError
from stillgood.core.settings import Budget
from stillgood.loading.promptfoo.prompts import PromptSource
from stillgood.loading.promptfoo.providers import Provider
from stillgood.loading.promptfoo.reading import Reading
from stillgood.loading.targets import tapping_for, with_model_id
from stillgood.models.registry import open_model
from stillgood.targets.base import Target
from stillgood.targets.messages import Prompt
from stillgood.targets.prompt import Settings
from stillgood.targets.promptfoo.asking import Asking
from stillgood.targets.promptfoo.conversation import ConversingModel
from stillgood.targets.promptfoo.model import GivenOutputs, ModelProvider
from stillgood.text.strings import as_text

if TYPE_CHECKING:
    from stillgood.targets.app.earlier.export import Export


def make_target(
    provider: Provider,
    source: PromptSource,
    asking: Asking,
    reading: Reading,
    flag: str | None,
    export: "Export | None",
) -> Target:
    """`flag` is from `--model`. With an `export`, the provider's code comes from there."""
    if provider.spec:
        spec = with_model_id(provider.spec, flag) if flag else provider.spec
        prompt = source.as_prompt(by_message=not takes_text(spec))
        kind = ConversingModel if CONVERSATION in prompt.variables else ModelProvider
        target = kind(prompt, open_model(spec, reading.folder.path), asking)
        target.settings = Settings(spec, {}, {})
        return target
    config = reading.with_env(provider.config.data or {})
    if source.is_implied and not re.search(r"\{\{[^}]*\bprompt\b", as_text([provider.id, config])):
        source = structs.replace(source, text='{{ prompt | default("") }}')  # It goes by the other variables.
    prompt = source.as_prompt(by_message=False)
    if provider.runs_code:
        config = reading.with_files(config) if provider.kind == "python" else config
        return _application(provider, {"config": config, "env": reading.env}, prompt, asking, flag, export)
    if flag:
        raise SuiteError(f"--model has no effect on `{provider.title}`. Leave it out.")
    if provider.kind == "given":
        return GivenOutputs(prompt, asking)
    from stillgood.targets.promptfoo.http import HttpProvider

    config = {"url": provider.id} | config | {"body": reading.with_files(config.get("body"))}
    return HttpProvider(config, reading.folder, provider.config.where).asked(
        prompt, asking, {"config": config}
    )


def _application(
    provider: Provider,
    options: dict[str, Any],
    prompt: Prompt,
    asking: Asking,
    flag: str | None,
    export: "Export | None",
) -> Target:
    from stillgood.calls.tap.importing import while_importing
    from stillgood.store.user_code import load_function
    from stillgood.targets.promptfoo import applications as apps

    folder, no_variables = asking.variables.folder, frozenset[str]()
    tapping, home = (
        tapping_for(None, None, flag, folder),
        export.place(folder.path) if export else folder.path,
    )
    options |= {"id": provider.id, "config": options["config"] | {"basePath": str(home)}}
    given = prompt, asking, options
    if provider.kind == "exec":
        words = _words(provider.id.removeprefix("exec:"))
        if export:
            return apps.ExportedExecProvider(words, folder, export).asked(*given).tapped(tapping)
        return apps.ExecProvider(words, folder, cache=False).asked(*given).tapped(tapping)
    script = reference_in(provider.id.removeprefix("python:"), bare=True)
    assert script
    if provider.kind == "python":
        name = f"{script.file}:{script.name or 'call_api'}"
        if export:
            return (
                apps.ExportedPythonProvider(name, folder, (), export, no_variables)
                .asked(*given)
                .tapped(tapping)
            )
        with while_importing(tapping, folder.path, Budget()):
            function = load_function(name, folder)
        return apps.PythonProvider(function, name=name, folder=folder).asked(*given).tapped(tapping)
    name = ":".join(filter(None, script))
    if export:
        return (
            apps.ExportedJavaScriptProvider(name, folder, (), export, no_variables)
            .asked(*given)
            .tapped(tapping)
        )
    return apps.JavaScriptProvider(name, folder).asked(*given).tapped(tapping).loaded(Budget())


def _words(command: str) -> list[str]:
    """Quotes group words, and a backslash is no escape."""
    return ["".join(word) for word in re.findall(r""""([^"]*)"|'([^']*)'|([^\s"']+)""", command)]
