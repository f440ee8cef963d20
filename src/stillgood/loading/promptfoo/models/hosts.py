"""The other services that speak Chat Completions."""

import re
from functools import partial

from stillgood.loading.promptfoo.models.kind import OF_ADDRESS, Config, Kind, https, picked
from stillgood.loading.promptfoo.models.openai import OF_CHAT, chat
from stillgood.loading.promptfoo.reading import Reading

_OF_OPENROUTER = "transforms models route provider"
_OF_GROQ = "reasoning_format include_reasoning compound_custom search_settings"
_OF_MISTRAL = (
    "frequency_penalty presence_penalty stop n safe_prompt random_seed prompt_mode reasoning_effort "
    "prompt_cache_key prediction metadata guardrails tools tool_choice parallel_tool_calls response_format"
)
_OF_OPEN_MODELS = (
    "temperature max_tokens max_completion_tokens top_p top_k min_p repetition_penalty presence_penalty "
    "frequency_penalty seed stop tools tool_choice parallel_tool_calls response_format reasoning_effort user"
)
_OF_FIXED_ADDRESS = "apiKey apiKeyRequired apiHost headers"
"""promptfoo ignores the `apiBaseUrl` and `apiKeyEnvar` of these."""
_GROK_THAT_REASONS = r"grok-(?!.*non-reasoning)(?:4|3-mini|latest|build|code)"
_GROK_WITH_EFFORT = r"grok-(?:4\.[35]|3-mini|latest|build-latest)"
_GROK_4 = r"grok-(?:4|latest|build-latest)"


def _groq(name: str, config: Config, reading: Reading) -> Config:
    return chat(name, config, reading, _OF_GROQ, reasons="gpt-oss" in name or "qwen" in name)


def _xai(name: str, config: Config, reading: Reading) -> Config:
    settings = chat(
        name, config, reading, "search_parameters", reasons=bool(re.match(_GROK_THAT_REASONS, name))
    )
    if not re.match(_GROK_WITH_EFFORT, name):
        settings.pop("reasoning_effort", None)
    if re.match(_GROK_4, name):
        settings["extra"] |= dict.fromkeys(("presence_penalty", "frequency_penalty", "stop"))
    return settings


def _mistral(name: str, config: Config, reading: Reading) -> Config:
    host = reading.setting("MISTRAL_API_HOST")
    settings = {"top_p": 1, "max_tokens": 1024} | picked(config, "temperature top_p max_tokens")
    url = f"{https(host)}/v1" if host else reading.env.get("MISTRAL_API_BASE_URL")
    return settings | {"extra": picked(config, _OF_MISTRAL), "base_url": url}


def _passed_through(name: str, config: Config, reading: Reading) -> Config:
    """The whole `config` is laid over the request, whatever the model."""
    settings = chat(name, {"passthrough": picked(config, _OF_OPEN_MODELS)}, reading)
    own = {key: settings["extra"].pop(key) for key in picked(config, "temperature top_p max_tokens")}
    return settings | own


def _cerebras(name: str, config: Config, reading: Reading) -> Config:
    no_cap = {"max_tokens": None} if "max_completion_tokens" in config else {}
    return _passed_through(name, config, reading) | no_cap


def _fireworks(name: str, config: Config, reading: Reading) -> Config:
    return chat(name, config, reading) | {"base_url": reading.env.get("FIREWORKS_API_BASE_URL")}


def _litellm(name: str, config: Config, reading: Reading) -> Config:
    url = reading.setting("LITELLM_API_BASE") or "http://0.0.0.0:4000"
    return chat(name, {"omitDefaults": True} | config, reading) | {"base_url": url}


_CHAT = Kind("", chat, OF_CHAT, host_path="/v1")
_FIXED = _CHAT._replace(of_address=_OF_FIXED_ADDRESS)
# promptfoo would put a key or an address in these two's request, and not use it.
_OPEN = Kind("", _passed_through, _OF_OPEN_MODELS, f"{OF_ADDRESS} passthrough", of_address="")
_TOGETHER = _OPEN._replace(service="togetherai", key_variables="TOGETHER_API_KEY")
_MISTRAL = Kind(
    "mistral",
    _mistral,
    f"{_OF_MISTRAL} temperature top_p max_tokens",
    key_variables="MISTRAL_API_KEY",
    of_address="apiKey apiKeyEnvar apiBaseUrl apiHost",
    host_path="/v1",
)
_LITELLM = _CHAT._replace(
    service="litellm", settings=_litellm, key_variables="LITELLM_API_KEY", needs_key=False
)
KINDS = {
    "openrouter:": Kind(
        "openrouter",
        partial(chat, own=_OF_OPENROUTER),
        f"{OF_CHAT} reasoning {_OF_OPENROUTER}",
        key_variables="OPENROUTER_API_KEY",
    ),
    "groq:": Kind("groq", _groq, f"{OF_CHAT} {_OF_GROQ}", key_variables="GROQ_API_KEY"),
    "deepseek:": Kind("deepseek", chat, OF_CHAT, key_variables="DEEPSEEK_API_KEY"),
    "cerebras:": _OPEN._replace(service="cerebras", settings=_cerebras, key_variables="CEREBRAS_API_KEY"),
    "fireworks:": _CHAT._replace(service="fireworks", settings=_fireworks, key_variables="FIREWORKS_API_KEY"),
    "github:": _FIXED._replace(service="github", key_variables="GITHUB_TOKEN"),
    "litellm:chat:": _LITELLM,
    "litellm:": _LITELLM,
    "mistral:chat:": _MISTRAL,
    "mistral:": _MISTRAL,
    "perplexity:": _FIXED._replace(service="perplexity", key_variables="PERPLEXITY_API_KEY"),
    "togetherai:chat:": _TOGETHER,
    "togetherai:": _TOGETHER,
    "xai:": _FIXED._replace(
        service="xai",
        settings=_xai,
        keys=f"{OF_CHAT} search_parameters",
        unsupported="region",
        key_variables="XAI_API_KEY",
    ),
}
