"""The providers that are models: from an id and a `config` to the settings that promptfoo would send."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.conversion import convert
from stillgood.loading.promptfoo.nodes import Node, Reading
from stillgood.models.wire.turns import given
from stillgood.text.templates import has_template

Config = dict[str, Any]

_REASONS = r"(?:^|/)(?:ft:)?(?:o[134]|gpt-5)"
_REASONS_AT_AZURE = (
    r"(?i)(?:^|-)(?:o[134]|gpt-5)|deepseek[-_]r1|phi-4(?:-mini)?-reasoning|mai-(?:thinking|ds-r1|reasoning)"
    r"|grok.*reasoning"
)
_CLAUDE_WITHOUT_SAMPLING = r"(?i)claude-(?:(?:fable|mythos|opus|sonnet)-5|opus-4-[78])(?!\d)"
_CLAUDE_THAT_THINKS = r"(?i)claude-(?:fable|mythos|opus)-5(?!\d)"
_NO_CHAT = (
    "agents assistant chatkit claude-agent-sdk claude-code codex codex-app-server codex-desktop codex-sdk "
    "completion embedding embeddings foundry-agent image live moderation realtime responses speech "
    "transcription tts video"
)
_OF_EVERY_MODEL = "apiKey apiKeyEnvar apiKeyRequired apiBaseUrl apiHost headers showThinking maxRetries model"
_NEVER = "mcp functionToolCallbacks stream cost inputCost outputCost modalities audio"
_AS_THEY_ARE = (
    "seed stop functions function_call tools tool_choice response_format service_tier user metadata store "
    "prompt_cache_key prompt_cache_options prompt_cache_retention"
)
_OF_CHAT = (
    f"{_AS_THEY_ARE} temperature max_tokens max_completion_tokens top_p presence_penalty frequency_penalty "
    "reasoning_effort verbosity passthrough omitDefaults organization"
)
_OF_OPENROUTER = "transforms models route provider"
_OF_GROQ = "reasoning_format include_reasoning compound_custom search_settings"
_OF_ANTHROPIC = "top_k cache_control service_tier stop_sequences metadata tools tool_choice thinking"
_OF_RESPONSES = "instructions truncation metadata store user include reasoning"
_OLLAMA_OPTIONS = (
    "top_k tfs_z seed useNUMA num_keep num_batch num_gqa num_gpu main_gpu low_vram f16_kv logits_all "
    "vocab_only use_mmap use_mlock embedding_only rope_frequency_base rope_frequency_scale typical_p "
    "repeat_last_n repeat_penalty presence_penalty frequency_penalty mirostat mirostat_tau mirostat_eta "
    "penalize_newline stop num_thread"
)


def _picked(config: Config, names: str) -> Config:
    return {name: config[name] for name in names.split() if config.get(name) not in (None, [], "")}


def _or_default(config: Config, name: str, reading: Reading, variable: str, default: Any = None) -> Any:
    """The setting; or else the number in its environment variable; or else promptfoo's default."""
    if config.get(name) is not None:
        return config[name]
    if text := reading.setting(variable):
        try:
            return int(text) if text.isdecimal() else float(text)
        except ValueError:
            raise SuiteError(f"{variable} must be a number.") from None
    return None if config.get("omitDefaults") else default


def _sampling(config: Config, reading: Reading, top_p: Any = None, penalty: Any = None) -> Config:
    """What OpenAI's format has, for a model that does not reason."""
    names = {"temperature": 0, "max_tokens": 1024, "top_p": top_p}
    names |= {"presence_penalty": penalty, "frequency_penalty": penalty}
    return {
        name: _or_default(config, name, reading, f"OPENAI_{name.upper()}", it) for name, it in names.items()
    }


def _with_extra(settings: Config, extra: Config, config: Config) -> Config:
    penalties = given(**{name: settings.pop(name) for name in ("presence_penalty", "frequency_penalty")})
    return settings | {"extra": penalties | extra | config.get("passthrough", {})}


def _chat(name: str, config: Config, reading: Reading, own: str = "", reasons: bool = False) -> Config:
    """With `reasons`, it is a model that reasons and yet takes a temperature."""
    settings, extra = _sampling(config, reading), _picked(config, f"{_AS_THEY_ARE} {own}")
    if reasons or re.search(_REASONS, name):
        cap = _or_default(config, "max_completion_tokens", reading, "OPENAI_MAX_COMPLETION_TOKENS")
        temperature = settings["temperature"] if reasons else None
        settings |= {"max_tokens": None, "max_completion_tokens": cap, "temperature": temperature}
    if reasons or re.search(f"{_REASONS}|gpt-oss", name):
        settings |= _picked(config, "reasoning_effort")
    extra |= _picked(config, "verbosity" if "gpt-5" in name else "")
    extra |= _picked(config, "reasoning" if re.search(r"(?:^|/)o[134]", name) else "")
    return _with_extra(settings, extra, config)


def _openai(name: str, config: Config, reading: Reading) -> Config:
    host = reading.setting("OPENAI_API_HOST")
    url = (
        f"https://{host}/v1"
        if host
        else reading.setting("OPENAI_API_BASE_URL") or reading.env.get("OPENAI_BASE_URL")
    )
    owner = config.get("organization") or reading.setting("OPENAI_ORGANIZATION")
    return _chat(name, config, reading) | {
        "base_url": url,
        "headers": given(**{"openai-organization": owner}),
    }


def _responses(name: str, config: Config, reading: Reading) -> Config:
    settings = _openai(name, config | {"max_tokens": config.get("max_output_tokens")}, reading)
    cap = config.get("max_output_tokens") or settings.pop("max_tokens")
    wanted = config.get("response_format") or {"type": "text"}
    if wanted.get("type") == "json_schema":
        named = wanted.get("json_schema") or wanted
        title, schema = named.get("name", "response_schema"), named.get("schema")
        wanted = {"type": "json_schema", "name": title, "schema": schema, "strict": True}
    text = {"format": wanted} | _picked(config, "verbosity" if "gpt-5" in name else "")
    extra = _picked(config, _OF_RESPONSES) | {"text": text} | config.get("passthrough", {})
    own = {"max_tokens": cap, "max_completion_tokens": None, "extra": extra}
    return settings | own | {"dialect": "promptfoo-responses"}


def _azure(name: str, config: Config, reading: Reading) -> Config:
    settings = _sampling(config, reading, top_p=1, penalty=0)
    if config.get("isReasoningModel") or config.get("o1") or re.search(_REASONS_AT_AZURE, name):
        cap = _or_default(config, "max_completion_tokens", reading, "OPENAI_MAX_COMPLETION_TOKENS")
        effort = config.get("reasoning_effort", None if config.get("omitDefaults") else "medium")
        settings |= {"max_completion_tokens": cap or settings["max_tokens"], "reasoning_effort": effort}
        settings |= {"max_tokens": None, "temperature": None}
    host = reading.setting("AZURE_API_HOST", "AZURE_OPENAI_API_HOST")
    url = reading.setting("AZURE_API_BASE_URL", "AZURE_OPENAI_API_BASE_URL", "AZURE_OPENAI_BASE_URL")
    settings |= {"base_url": url or (host and _https(host))}
    settings |= {"api_version": config.get("apiVersion", "2024-12-01-preview")}
    extra = _picked(
        config, "seed stop functions function_call tools tool_choice response_format data_sources"
    )
    return _with_extra(settings, extra, config)


def _anthropic(name: str, config: Config, reading: Reading) -> Config:
    thinks = config.get("thinking", {}).get("type") in ("enabled", "adaptive")
    room = 2048 if thinks or re.search(_CLAUDE_THAT_THINKS, name) else 1024
    cap = _or_default(config, "max_tokens", reading, "ANTHROPIC_MAX_TOKENS", room)
    settings: Config = {"max_tokens": cap, "api_version": "2023-06-01"}
    extra = _picked(config, _OF_ANTHROPIC) | config.get("extra_body", {})
    if any("function" in tool for tool in extra.get("tools", ())) or isinstance(
        extra.get("tool_choice"), str
    ):
        raise SuiteError("tools in OpenAI's format are not supported for Anthropic. Write them in its own.")
    if thinks or re.search(_CLAUDE_WITHOUT_SAMPLING, name):
        extra.pop("top_k", None)
    elif config.get("top_p") is not None:
        settings["top_p"] = config["top_p"]
    else:
        settings["temperature"] = _or_default(config, "temperature", reading, "ANTHROPIC_TEMPERATURE", 0)
    extra |= given(output_config=given(format=config.get("output_format"), effort=config.get("effort")))
    betas = [
        *config.get("beta", ()),
        *(["structured-outputs-2025-11-13"] if "output_format" in config else []),
    ]
    headers = given(**{"anthropic-beta": ",".join(dict.fromkeys(betas))})
    return settings | {"extra": extra, "headers": headers, "base_url": reading.env.get("ANTHROPIC_BASE_URL")}


def _google(name: str, config: Config, reading: Reading) -> Config:
    generation = _picked(config, "topK stopSequences") | config.get("generationConfig", {})
    if schema := config.get("responseSchema"):
        generation |= {"response_schema": schema, "response_mime_type": "application/json"}
    system = config.get("systemInstruction")
    system = system if isinstance(system, dict | None) else {"parts": [{"text": str(system)}]}
    extra = given(generationConfig=generation, system_instruction=system) | _picked(config, "safetySettings")
    host = reading.setting("GOOGLE_API_HOST", "PALM_API_HOST")
    return {
        "temperature": config.get("temperature"),
        "top_p": config.get("topP"),
        "max_tokens": config.get("maxOutputTokens"),
        "api_version": config.get("apiVersion", "v1beta"),
        "base_url": _https(host) if host else reading.setting("GOOGLE_API_BASE_URL"),
        "extra": extra | config.get("passthrough", {}),
    }


def _ollama(name: str, config: Config, reading: Reading) -> Config:
    extra = given(options=_picked(config, _OLLAMA_OPTIONS), think=config.get("think"))
    return _picked(config, "temperature top_p") | {
        "max_tokens": cap if (cap := config.get("num_predict")) is None or cap > 0 else None,
        "context_tokens": config.get("num_ctx"),
        "base_url": reading.setting("OLLAMA_BASE_URL"),
        "extra": extra | config.get("passthrough", {}),
    }


def _generate(name: str, config: Config, reading: Reading) -> Config:
    return _ollama(name, config, reading) | {"dialect": "promptfoo-generate"}


def _groq(name: str, config: Config, reading: Reading) -> Config:
    return _chat(name, config, reading, _OF_GROQ, reasons="gpt-oss" in name or "qwen" in name)


def _https(host: str) -> str:
    return "https://" + re.sub(r"^https?://", "", host)


class _Kind(NamedTuple):
    service: str
    settings: Callable[[str, Config, Reading], Config]
    keys: str
    unsupported: str = ""
    key_variables: str = ""


_OPENAI = _Kind("openai", _openai, f"{_OF_CHAT} reasoning", "tool_resources", "OPENAI_API_KEY")
_ANTHROPIC = _Kind(
    "anthropic",
    _anthropic,
    f"{_OF_ANTHROPIC} temperature max_tokens top_p extra_body output_format effort beta",
    key_variables="ANTHROPIC_API_KEY",
)
_AZURE = _Kind(
    "azure",
    _azure,
    f"{_OF_CHAT} apiVersion isReasoningModel o1 data_sources",
    "systemPrompt deployment_id dataSources azureClientId azureClientSecret azureTenantId",
    "AZURE_API_KEY AZURE_OPENAI_API_KEY",
)
_OLLAMA = _Kind(
    "ollama", _ollama, f"{_OLLAMA_OPTIONS} temperature top_p num_predict num_ctx think passthrough", "tools"
)
_GENERATE = _OLLAMA._replace(settings=_generate)
_KINDS = {
    "openai:chat:": _OPENAI,
    "openai:responses:": _OPENAI._replace(
        settings=_responses,
        keys=f"{_OF_RESPONSES} temperature top_p max_output_tokens reasoning_effort response_format "
        "verbosity passthrough omitDefaults organization",
        unsupported="tools tool_choice max_tool_calls previous_response_id parallel_tool_calls background",
    ),
    "openai:": _OPENAI,
    "anthropic:messages:": _ANTHROPIC,
    "anthropic:": _ANTHROPIC,
    "azure:chat:": _AZURE,
    "azureopenai:chat:": _AZURE,
    "google:": _Kind(
        "gemini",
        _google,
        "temperature topP topK maxOutputTokens stopSequences generationConfig responseSchema "
        "systemInstruction safetySettings apiVersion passthrough",
        "tools toolConfig tool_choice useAssistantRole service_tier vertexai",
        "GOOGLE_API_KEY GEMINI_API_KEY",
    ),
    "openrouter:": _Kind(
        "openrouter",
        partial(_chat, own=_OF_OPENROUTER),
        f"{_OF_CHAT} reasoning {_OF_OPENROUTER}",
        key_variables="OPENROUTER_API_KEY",
    ),
    "groq:": _Kind("groq", _groq, f"{_OF_CHAT} {_OF_GROQ}", key_variables="GROQ_API_KEY"),
    "deepseek:": _Kind("deepseek", _chat, _OF_CHAT, key_variables="DEEPSEEK_API_KEY"),
    "ollama:chat:": _OLLAMA,
    "ollama:completion:": _GENERATE,
    "ollama:": _GENERATE,
}


def read_model(provider: str, written: Node, reading: Reading) -> ModelSpec:
    """Raises `SuiteError` if `provider` is no model that is supported."""
    if provider == "echo":
        reading.check_keys(written, "`config`", (), strict=False)
        return ModelSpec("echo:prompt", dialect="promptfoo")
    prefix = next((prefix for prefix in _KINDS if f"{provider}:".startswith(prefix)), "")
    name = provider[len(prefix) :] or written.get("model").text("`model`") or ""
    if not (prefix and name) or name.partition(":")[0] in _NO_CHAT.split():
        raise SuiteError(f"the provider `{provider}` is not supported.")
    kind = _KINDS[prefix]
    known, unsupported = f"{_OF_EVERY_MODEL} {kind.keys}".split(), f"{_NEVER} {kind.unsupported}".split()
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


def _address(kind: _Kind, config: Config, settings: Config, reading: Reading) -> Config:
    """promptfoo sends the service's usual key to whatever address a config gives."""
    host = config.get("apiHost") and _https(config["apiHost"]) + ("/v1" if kind.service == "openai" else "")
    url = host or config.get("apiBaseUrl") or settings.get("base_url")
    headers = settings.get("headers", {}) | {
        name: str(text) for name, text in config.get("headers", {}).items()
    }
    names = [*filter(None, [config.get("apiKeyEnvar")]), *kind.key_variables.split()]
    if key := config.get("apiKey") or next(filter(None, map(reading.env.get, names)), None):
        name = {"anthropic": "x-api-key", "azure": "api-key", "gemini": "x-goog-api-key"}.get(kind.service)
        return {
            "base_url": url,
            "headers": ({name: key} if name else {"authorization": f"Bearer {key}"}) | headers,
        }
    variable = config.get("apiKeyEnvar") or next(filter(reading.setting, names), None)
    if not variable and names and config.get("apiKeyRequired", True):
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
