"""From a suite's keys to its target."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, structs

from stillgood.calls.tap.settings import Swap, Tapping, split_model_flag
from stillgood.checks.base import Check, Setup
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.core.model_spec import ModelSpec
from stillgood.core.settings import Budget
from stillgood.loading.prompts.file import PromptFile
from stillgood.loading.prompts.files import read_prompt
from stillgood.loading.prompts.message_lists import read_inline
from stillgood.loading.prompts.model import opens, with_file_settings
from stillgood.loading.suite_keys import TargetKeys, as_list
from stillgood.models.registry import open_model, with_environment
from stillgood.store.files import Folder
from stillgood.store.yaml_tree import place
from stillgood.targets.base import Target
from stillgood.targets.messages import Prompt
from stillgood.targets.prompt import PromptTarget, Settings
from stillgood.text.templates import Template

if TYPE_CHECKING:
    from stillgood.targets.app.earlier.export import Export
    from stillgood.targets.app.earlier.target import Exported

_SAMPLING_SETTINGS = ("temperature", "top_p", "seed")
"""Some services have no such setting."""
_GENERAL_SETTINGS = (
    *_SAMPLING_SETTINGS,
    "max_tokens",
    "max_completion_tokens",
    "stop",
    "reasoning_effort",
    "response_schema",
)
_AGENT_KEYS = ("tools", "mocks", "max_turns", "calling")
_MODEL_KEYS = ("model", "system", "placeholders", *_AGENT_KEYS)
_APPLICATION_KEYS = ("cache", "model", "model_calls")
_OWN_KEYS = {
    "prompt": _MODEL_KEYS,
    "messages": _MODEL_KEYS,
    "output": (),
    "python": ("fails_on", *_APPLICATION_KEYS),
    "javascript": ("fails_on", *_APPLICATION_KEYS),
    "http": ("cache",),
    "command": _APPLICATION_KEYS,
    "chain": ("model",),
}
TARGET_KINDS = tuple(_OWN_KEYS)
"""The keys that say what is tested."""
APPLICATION_KINDS = ("python", "javascript", "command")


class Context(Struct, kw_only=True):
    """What a target needs of the suite around it."""

    setup: Setup
    checks: Sequence[Check] = ()
    budget: Budget = Budget()
    model_id: str | None = None
    """From `--model`."""
    default_model: ModelSpec | None = None
    """For a step of a chain that names none."""
    export: "Export | None" = None
    """Where an application's code comes from, if not from the work tree."""
    variables: frozenset[str] = frozenset()
    """Those of today's target. They stand in for an exported function's, which is not loaded yet."""


def tests_any(keys: TargetKeys, *kinds: str) -> bool:
    """Whether the target, or a step of its chain, is of one of these kinds."""
    every = getattr(keys, "chain", None) or [keys]
    return any(getattr(one, kind) is not None for one in every for kind in kinds)


def kind_of(keys: TargetKeys, written: Any, where: Where) -> str:
    """The one key that says what is tested."""
    kinds = [kind for kind in _OWN_KEYS if getattr(keys, kind, None) is not None]
    if not kinds:
        choices = ", ".join(f"`{kind}`" for kind in _OWN_KEYS if hasattr(keys, kind))
        raise SuiteError(f"nothing is tested. Add one of {choices}.", where)
    if len(kinds) > 1:
        raise SuiteError(
            f"`{kinds[0]}` and `{kinds[1]}` both say what is tested. Keep one.",
            place(written, kinds[1], where),
        )
    for key in TargetKeys.__struct_fields__:
        if getattr(keys, key) is not None and key not in (kinds[0], *_OWN_KEYS[kinds[0]]):
            raise SuiteError(
                f"`{key}` has no effect with `{kinds[0]}`. Remove it.", place(written, key, where)
            )
    return kinds[0]


def read_target(keys: TargetKeys, written: Any, where: Where, context: Context) -> Target:
    """Any target but a chain, whose steps are read with this."""
    kind = kind_of(keys, written, where)

    def at(key: str) -> Where:
        return place(written, key if key in written else kind, where)

    if context.model_id and kind in ("output", "http"):
        raise SuiteError(f"--model has no effect with `{kind}`. Name only the other suites.", at(kind))
    with errors_at(at("model")):
        tapping = None
        if kind in APPLICATION_KINDS:
            tapping = tapping_for(
                keys.model_calls, as_spec(keys.model), context.model_id, context.setup.folder
            )
    with errors_at(at(kind)):
        if keys.output is not None:
            from stillgood.targets.recorded import RecordedTarget

            return RecordedTarget(Template(keys.output, at("output")))
        if context.export and kind in APPLICATION_KINDS:
            return _exported(keys, context.export, context).tapped(tapping)
        if keys.python is not None:
            return _function(keys.python, keys, tapping, context)
        if keys.javascript is not None:
            from stillgood.targets.app.javascript import JavaScriptTarget

            script = JavaScriptTarget(
                keys.javascript, context.setup.folder, fails_on=as_list(keys.fails_on), cache=bool(keys.cache)
            )
            return script.tapped(tapping).loaded(context.budget)
        if keys.http is not None:
            from stillgood.targets.app.http import HttpTarget

            return HttpTarget(keys.http, cache=bool(keys.cache))
        if keys.command is not None:
            from stillgood.targets.app.command import CommandTarget

            return CommandTarget(keys.command, context.setup.folder, cache=bool(keys.cache)).tapped(tapping)
        return _prompt_target(keys, at, context)


def _function(reference: str, keys: TargetKeys, tapping: Tapping | None, context: Context) -> Target:
    from stillgood.calls.data_files import DataFiles
    from stillgood.calls.tap.importing import while_importing
    from stillgood.store.user_code import load_function
    from stillgood.targets.app.function import FunctionTarget

    folder = context.setup.folder
    files = DataFiles(folder.path) if keys.cache else None
    with while_importing(tapping, folder.path, context.budget), files.watching() if files else nullcontext():
        function = load_function(reference, folder)
    return FunctionTarget(
        function,
        fails_on=as_list(keys.fails_on),
        cache=bool(keys.cache),
        name=reference,
        folder=folder,
        data_files=files,
    ).tapped(tapping)


def _exported(keys: TargetKeys, export: "Export", context: Context) -> "Exported":
    from stillgood.targets.app.earlier.target import ExportedCommand, ExportedFunction, ExportedJavaScript

    folder = context.setup.folder
    if spec := as_spec(keys.model):
        _use_files_of(spec, folder)
    if keys.javascript is not None:
        return ExportedJavaScript(keys.javascript, folder, as_list(keys.fails_on), export, context.variables)
    if keys.python is None:
        return ExportedCommand(keys.command or [], folder, export)
    return ExportedFunction(keys.python, folder, as_list(keys.fails_on), export, context.variables)


def _use_files_of(spec: ModelSpec, folder: Folder) -> None:
    for file in filter(None, [spec.chat_template, spec.name if spec.service == "local" else None]):
        folder.use_as_it_is(file)


def tapping_for(
    mode: Literal["cache", "live", "off"] | None, own: ModelSpec | None, flag: str | None, folder: Folder
) -> Tapping | None:
    """From an application's `model_calls` and `model`, and from `--model`."""
    old, new = split_model_flag(flag or "")
    spec = with_model_id(own, new) if new else own
    if mode == "off":
        if spec:
            raise SuiteError("with `model_calls: off` no request can be sent to another model. Remove one.")
        return None
    if spec:
        # Where it has no address of its own, the application's serves.
        open_model(
            ModelSpec(spec.id, base_url=None if spec.service == "local" else "http://any"), folder.path
        )
    return Tapping(mode or "cache", Swap(spec, folder.path, old) if spec else None)


def as_spec(model: str | ModelSpec | None) -> ModelSpec | None:
    spec = ModelSpec(model) if isinstance(model, str) else model
    return spec and with_environment(spec)


def with_model_id(spec: ModelSpec | None, model_id: str) -> ModelSpec:
    """Another model with the same settings. What belongs to one model or service does not carry over."""
    old, model_id = split_model_flag(model_id)
    if old and spec and old not in (spec.id, spec.name):
        raise SuiteError(f"--model replaces `{old}`, and the suite's model is {spec.id}. Name that one.")
    if spec is None or spec.id == model_id:
        return spec or ModelSpec(model_id)
    if spec.service == ModelSpec(model_id).service:
        return structs.replace(spec, id=model_id, price=None)
    kept = {name: getattr(spec, name) for name in _GENERAL_SETTINGS}
    for name in _SAMPLING_SETTINGS:
        if not opens(ModelSpec(model_id, **{name: kept[name]})):
            del kept[name]
    return ModelSpec(model_id, **kept)


def _prompt_target(keys: TargetKeys, at: Callable[[str], Where], context: Context) -> PromptTarget:
    folder = context.setup.folder
    files = []
    if keys.system is not None:
        with errors_at(at("system")):
            files.append(read_prompt(keys.system, folder, "system", keys.placeholders))
    if keys.prompt is not None:
        files.append(read_prompt(keys.prompt, folder, None, keys.placeholders))
    else:
        files.append(read_inline(keys, folder, at("messages")))

    own = as_spec(keys.model or next((file.model for file in reversed(files) if file.model), None))
    own = own or context.default_model
    spec = with_model_id(own, context.model_id) if context.model_id else own
    if spec is None:
        raise SuiteError("the prompt needs a model. Add one, like `model: anthropic:claude-haiku-5-5`.")
    if keys.tools is None:
        refuse_tools(files)
    dropped = [name for name in _SAMPLING_SETTINGS if own and getattr(own, name) != getattr(spec, name)]
    settings = Settings(spec, files[0].settings if keys.system else {}, files[-1].settings)
    with errors_at(at("model")):
        of_files = [settings.system, settings.prompt]
        spec, notes = with_file_settings(spec, of_files, is_stand_in=bool(context.model_id))
        model = open_model(spec, folder.path)
        _use_files_of(spec, folder)
    prompt, agent = prompt_of(files, context.checks, context.setup), None
    if any(getattr(keys, key) is not None for key in _AGENT_KEYS):
        from stillgood.loading.agents import read_agent

        agent = read_agent(keys, at, prompt, folder, context.checks)
    target = PromptTarget(prompt, model, folder, agent)
    if dropped:
        notes.append(f"{spec.id} takes no {' or '.join(dropped)}, so the suite's was not sent.")
    target.notes, target.settings = notes, settings
    return target


def refuse_tools(files: Sequence[PromptFile]) -> None:
    """For a suite that has none."""
    if any(file.has_tools for file in files):
        raise SuiteError("the prompt's file lists tools, which would not be offered. Give the suite `tools`.")


def prompt_of(files: Sequence[PromptFile], checks: Sequence[Check], setup: Setup) -> Prompt:
    parts = [part for file in files for part in file.parts]
    contract = None
    if any("contract" in part.template.variables for part in parts):
        from stillgood.checks.contract import contract_of

        contract = contract_of(checks, setup)
    return Prompt(parts, [entry for file in files for entry in file.changelog], contract)
