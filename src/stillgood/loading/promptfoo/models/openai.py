"""OpenAI, and Azure's deployments of its models."""

import re
from typing import Any

from stillgood.loading.promptfoo.models.kind import Config, Kind, https, or_default, picked
from stillgood.loading.promptfoo.reading import Reading
from stillgood.models.wire.turns import given

_REASONS = r"(?:^|/)(?:ft:)?(?:o[134]|gpt-5)"
_REASONS_AT_AZURE = (
    r"(?i)(?:^|-)(?:o[134]|gpt-5)|deepseek[-_]r1|phi-4(?:-mini)?-reasoning|mai-(?:thinking|ds-r1|reasoning)"
    r"|grok.*reasoning"
)
_AS_THEY_ARE = (
    "seed stop functions function_call tools tool_choice response_format service_tier user metadata store "
    "prompt_cache_key prompt_cache_options prompt_cache_retention"
)
OF_CHAT = (
    f"{_AS_THEY_ARE} temperature max_tokens max_completion_tokens top_p presence_penalty frequency_penalty "
    "reasoning_effort verbosity passthrough omitDefaults organization"
)
_OF_RESPONSES = "instructions truncation metadata store user include reasoning"


def _sampling(config: Config, reading: Reading, top_p: Any = None, penalty: Any = None) -> Config:
    """What OpenAI's format has, for a model that does not reason."""
    names = {"temperature": 0, "max_tokens": 1024, "top_p": top_p}
    names |= {"presence_penalty": penalty, "frequency_penalty": penalty}
    return {
        name: or_default(config, name, reading, f"OPENAI_{name.upper()}", it) for name, it in names.items()
    }


def _with_extra(settings: Config, extra: Config, config: Config) -> Config:
    penalties = given(**{name: settings.pop(name) for name in ("presence_penalty", "frequency_penalty")})
    return settings | {"extra": penalties | extra | config.get("passthrough", {})}


def chat(name: str, config: Config, reading: Reading, own: str = "", reasons: bool = False) -> Config:
    """With `reasons`, it is a model that reasons and yet takes a temperature."""
    settings, extra = _sampling(config, reading), picked(config, f"{_AS_THEY_ARE} {own}")
    if reasons or re.search(_REASONS, name):
        cap = or_default(config, "max_completion_tokens", reading, "OPENAI_MAX_COMPLETION_TOKENS")
        temperature = settings["temperature"] if reasons else None
        settings |= {"max_tokens": None, "max_completion_tokens": cap, "temperature": temperature}
    if reasons or re.search(f"{_REASONS}|gpt-oss", name):
        settings |= picked(config, "reasoning_effort")
    extra |= picked(config, "verbosity" if "gpt-5" in name else "")
    extra |= picked(config, "reasoning" if re.search(r"(?:^|/)o[134]", name) else "")
    return _with_extra(settings, extra, config)


def _openai(name: str, config: Config, reading: Reading) -> Config:
    host = reading.setting("OPENAI_API_HOST")
    url = (
        f"https://{host}/v1"
        if host
        else reading.setting("OPENAI_API_BASE_URL") or reading.env.get("OPENAI_BASE_URL")
    )
    owner = config.get("organization") or reading.setting("OPENAI_ORGANIZATION")
    return chat(name, config, reading) | {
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
    text = {"format": wanted} | picked(config, "verbosity" if "gpt-5" in name else "")
    extra = picked(config, _OF_RESPONSES) | {"text": text} | config.get("passthrough", {})
    own = {"max_tokens": cap, "max_completion_tokens": None, "extra": extra}
    return settings | own | {"dialect": "promptfoo-responses"}


def _azure(name: str, config: Config, reading: Reading) -> Config:
    settings = _sampling(config, reading, top_p=1, penalty=0)
    if config.get("isReasoningModel") or config.get("o1") or re.search(_REASONS_AT_AZURE, name):
        cap = or_default(config, "max_completion_tokens", reading, "OPENAI_MAX_COMPLETION_TOKENS")
        effort = config.get("reasoning_effort", None if config.get("omitDefaults") else "medium")
        settings |= {"max_completion_tokens": cap or settings["max_tokens"], "reasoning_effort": effort}
        settings |= {"max_tokens": None, "temperature": None}
    host = reading.setting("AZURE_API_HOST", "AZURE_OPENAI_API_HOST")
    url = reading.setting("AZURE_API_BASE_URL", "AZURE_OPENAI_API_BASE_URL", "AZURE_OPENAI_BASE_URL")
    settings |= {"base_url": url or (host and https(host))}
    settings |= {"api_version": config.get("apiVersion", "2024-12-01-preview")}
    extra = picked(config, "seed stop functions function_call tools tool_choice response_format data_sources")
    return _with_extra(settings, extra, config)


_OPENAI = Kind("openai", _openai, f"{OF_CHAT} reasoning", "tool_resources", "OPENAI_API_KEY", host_path="/v1")
_AZURE = Kind(
    "azure",
    _azure,
    f"{OF_CHAT} apiVersion isReasoningModel o1 data_sources",
    "systemPrompt deployment_id dataSources azureClientId azureClientSecret azureTenantId",
    "AZURE_API_KEY AZURE_OPENAI_API_KEY",
    key_header="api-key",
)
KINDS = {
    "openai:chat:": _OPENAI,
    "openai:responses:": _OPENAI._replace(
        settings=_responses,
        keys=f"{_OF_RESPONSES} temperature top_p max_output_tokens reasoning_effort response_format "
        "verbosity passthrough omitDefaults organization",
        unsupported="tools tool_choice max_tool_calls previous_response_id parallel_tool_calls background",
    ),
    "openai:": _OPENAI,
    "azure:chat:": _AZURE,
    "azureopenai:chat:": _AZURE,
}
