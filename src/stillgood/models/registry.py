"""From a model id to the class that speaks its service's format."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from msgspec import structs

from stillgood.core.errors import CallError, SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.base import Model
from stillgood.models.encoders import Encoder, Purpose, ServiceEmbedder
from stillgood.models.secrets import expand_env
from stillgood.text.strings import describe, suggest

SERVICES = {
    "anthropic": "services.anthropic:Anthropic",
    "azure": "services.openai:Azure",
    "bedrock": "services.bedrock:Bedrock",
    "gemini": "services.gemini:Gemini",
    "local": "local.model:Local",
    "ollama": "services.ollama:Ollama",
    "openai": "services.openai:OpenAI",
    "openai-compatible": "services.openai:Compatible",
    "openrouter": "services.openai:OpenRouter",
    "vertex": "services.vertex:open_vertex",
}
ENTRY_POINTS = "stillgood.models"


def open_model(spec: ModelSpec, folder: Path) -> Model:
    """The model that `spec` describes. Its paths are relative to `folder`."""
    spec = with_environment(spec)
    if None not in (spec.max_tokens, spec.max_completion_tokens):
        raise SuiteError("`max_tokens` and `max_completion_tokens` are one limit. Keep one of them.")
    if not spec.service or not spec.name.strip():
        raise SuiteError(
            f"the model id `{spec.id}` must be SERVICE:NAME, such as `anthropic:claude-haiku-5-5`. "
            f"The services are: {', '.join(SERVICES)}."
        )
    if spec.dialect:
        from stillgood.models.services.promptfoo.classes import class_for

        return class_for(spec)(spec, folder)
    return _class_for(spec.service)(spec, folder)


def with_environment(spec: ModelSpec) -> ModelSpec:
    """With each `${env:NAME}` in its id filled in."""
    try:
        return structs.replace(spec, id=expand_env(spec.id)) if "${env:" in spec.id else spec
    except CallError as error:
        raise SuiteError(f"the model id `{spec.id}` cannot be filled in: {error}") from None


def open_encoder(purpose: Purpose, model: str | ModelSpec | None, folder: Path) -> Encoder:
    """With no `model`, the small local one for the purpose."""
    spec = ModelSpec(model) if isinstance(model, str) else model
    spec = spec and with_environment(spec)
    if spec is None or spec.service == "local":
        from stillgood.models.local.encoder import LocalEncoder

        return LocalEncoder(purpose, spec, folder)
    if purpose == "entailment":
        raise SuiteError("`model` must be a `local:` entailment model. For a chat model, use `by: judge`.")
    # Only Ollama takes it as a setting. For the others it just sizes the pieces.
    sent = spec if spec.service == "ollama" else structs.replace(spec, context_tokens=None)
    return ServiceEmbedder(open_model(sent, folder), spec.context_tokens)


def _class_for(service: str) -> Callable[[ModelSpec, Path], Model]:
    if service in SERVICES:
        module, _, name = SERVICES[service].partition(":")
        built_in: Callable[[ModelSpec, Path], Model] = getattr(
            import_module(f"stillgood.models.{module}"), name
        )
        return built_in

    from importlib.metadata import entry_points

    plugins = entry_points(group=ENTRY_POINTS)
    if service not in plugins.names:
        raise SuiteError(
            f"there is no model service `{service}`. {suggest(service, {*SERVICES, *plugins.names})}"
        )
    try:
        found = plugins[service].load()
    except Exception as error:
        raise SuiteError(f"the plugin for `{service}:` models did not load: {describe(error)}") from None
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise SuiteError(f"the plugin for `{service}:` models must name a subclass of `Model`.")
    return found
