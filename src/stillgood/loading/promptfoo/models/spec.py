"""From a provider to the settings of its model."""

import re

from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.conversion import convert
from stillgood.loading.promptfoo.models import anthropic, bedrock, google, hosts, hugging_face, ollama, openai
from stillgood.loading.promptfoo.models.kind import Config, Kind, https
from stillgood.loading.promptfoo.nodes import Node
from stillgood.loading.promptfoo.reading import Reading
from stillgood.models.wire.turns import given
from stillgood.text.templates import has_template

_NO_CHAT = (
    "agents assistant chatkit claude-agent-sdk claude-code codex codex-app-server codex-desktop codex-sdk "
    "completion embedding embeddings foundry-agent image live moderation realtime responses speech "
    "transcription tts video voice"
)
_OF_EVERY_MODEL = "showThinking maxRetries model"
_NEVER = "mcp functionToolCallbacks stream cost inputCost outputCost modalities audio"
KINDS = {
    prefix: kind
    for family in (openai, anthropic, google, bedrock, hosts, hugging_face, ollama)
    for prefix, kind in family.KINDS.items()
}
"""By prefix. The first that fits is taken."""


def read_model(provider: str, written: Node, reading: Reading) -> ModelSpec:
    """Raises `SuiteError` if `provider` is no model that is supported."""
    if provider == "echo":
        reading.check_keys(written, "`config`", (), strict=False)
        return ModelSpec("echo:prompt", dialect="promptfoo")
    prefix = next((prefix for prefix in KINDS if f"{provider}:".startswith(prefix)), "")
    name = provider[len(prefix) :] or written.get("model").text("`model`") or ""
    if not (prefix and re.match(KINDS[prefix].names, name)) or name.partition(":")[0] in _NO_CHAT.split():
        raise SuiteError(f"the provider `{provider}` is not supported.")
    kind = KINDS[prefix]
    known = f"{_OF_EVERY_MODEL} {kind.of_address} {kind.keys}".split()
    unsupported = f"{_NEVER} {kind.unsupported}".split()
    reading.check_keys(written, f"the `config` of `{prefix}`", known, unsupported, strict=False)
    config = {key: entry.data for key, entry in written.entries("`config`").items() if key in known}
    if has_template(config := reading.with_files(reading.with_env(config))):
        raise SuiteError("a test's variable in a model's `config` is not supported. Put it in the prompt.")
    try:
        settings = kind.settings(name, config, reading)
        settings |= _address(kind, config, settings, reading)
    except (AttributeError, TypeError, ValueError):
        raise SuiteError(f"a value in the `config` of `{provider}` is of the wrong kind.") from None
    settings = {"id": f"{kind.service}:{name}", "dialect": "promptfoo"} | given(**settings)
    spec: ModelSpec = convert(settings, ModelSpec, written.where, "a provider's `config`")
    return spec


def read_embedder(provider: str, written: Node, reading: Reading) -> ModelSpec:
    if not (found := re.fullmatch(r"(openai|ollama):embeddings?:(.+)", provider)):
        raise SuiteError(f"embeddings from `{provider}` are not supported. Use `openai:` or `ollama:` ones.")
    spec = read_model(f"{found[1]}:chat:{found[2]}", written, reading)
    return ModelSpec(spec.id, spec.base_url, spec.api_key_env, headers=spec.headers)


def _address(kind: Kind, config: Config, settings: Config, reading: Reading) -> Config:
    """promptfoo sends the service's usual key to whatever address a config gives."""
    host = config.get("apiHost") and https(config["apiHost"]) + kind.host_path
    url = host or config.get("apiBaseUrl") or settings.get("base_url")
    headers = settings.get("headers", {}) | {
        name: str(text) for name, text in config.get("headers", {}).items()
    }
    names = [*filter(None, [config.get("apiKeyEnvar")]), *kind.key_variables.split()]
    if key := config.get("apiKey") or next(filter(None, map(reading.env.get, names)), None):
        proof = {kind.key_header: key} if kind.key_header else {"authorization": f"Bearer {key}"}
        return {"base_url": url, "headers": proof | headers}
    variable = config.get("apiKeyEnvar") or next(filter(reading.setting, names), None)
    if not variable and names and config.get("apiKeyRequired", kind.needs_key):
        variable = names[0]
    return {
        "base_url": url,
        "headers": headers,
        "api_key_env": variable if url or "apiKeyEnvar" in config else None,
    }


def default_judge(reading: Reading) -> str:
    """promptfoo goes by which keys are set."""
    if not reading.setting("OPENAI_API_KEY"):
        if reading.setting("ANTHROPIC_API_KEY"):
            return "anthropic:messages:claude-sonnet-4-6"
        if reading.setting("GEMINI_API_KEY", "GOOGLE_API_KEY"):
            return "google:gemini-2.5-pro"
    return "openai:chat:gpt-5.5-2026-04-23"
