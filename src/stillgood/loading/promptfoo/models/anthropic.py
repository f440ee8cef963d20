"""Claude."""

import re

from stillgood.core.errors import SuiteError
from stillgood.loading.promptfoo.models.kind import Config, Kind, or_default, picked
from stillgood.loading.promptfoo.reading import Reading
from stillgood.models.wire.turns import given

CLAUDE_WITHOUT_SAMPLING = r"(?i)claude-(?:(?:fable|mythos|opus|sonnet)-5|opus-4-[78])(?!\d)"
CLAUDE_THAT_THINKS = r"(?i)claude-(?:fable|mythos|opus)-5(?!\d)"
_FORCING = ("any", "tool")
_OF_ANTHROPIC = "top_k cache_control service_tier stop_sequences metadata tools tool_choice thinking"


def _anthropic(name: str, config: Config, reading: Reading) -> Config:
    thinks = config.get("thinking", {}).get("type") in ("enabled", "adaptive")
    room = 2048 if thinks or re.search(CLAUDE_THAT_THINKS, name) else 1024
    cap = or_default(config, "max_tokens", reading, "ANTHROPIC_MAX_TOKENS", room)
    settings: Config = {"max_tokens": cap, "api_version": "2023-06-01"}
    extra = picked(config, _OF_ANTHROPIC) | config.get("extra_body", {})
    extra |= given(tools=list(map(_own_tool, extra.get("tools", ()))))
    if choice := extra.pop("tool_choice", None):
        extra["tool_choice"] = _own_choice(choice)
        if (
            config.get("thinking", {}).get("type") == "enabled"
            and extra["tool_choice"].get("type") in _FORCING
        ):
            raise SuiteError("a model that thinks cannot be made to call a tool. Remove `tool_choice`.")
    if thinks or re.search(CLAUDE_WITHOUT_SAMPLING, name):
        extra.pop("top_k", None)
    elif config.get("top_p") is not None:
        settings["top_p"] = config["top_p"]
    else:
        settings["temperature"] = or_default(config, "temperature", reading, "ANTHROPIC_TEMPERATURE", 0)
    extra |= given(output_config=given(format=config.get("output_format"), effort=config.get("effort")))
    betas = [
        *config.get("beta", ()),
        *(["structured-outputs-2025-11-13"] if "output_format" in config else []),
    ]
    headers = given(**{"anthropic-beta": ",".join(dict.fromkeys(betas))})
    return settings | {"extra": extra, "headers": headers, "base_url": reading.env.get("ANTHROPIC_BASE_URL")}


def _own_tool(tool: Config) -> Config:
    """One in OpenAI's format is put in Anthropic's."""
    if not (function := tool.get("function")):
        return tool
    schema = function.get("parameters") or {"type": "object", "properties": {}}
    return picked(function, "name description") | {"input_schema": schema}


def _own_choice(choice: str | Config) -> Config:
    if isinstance(choice, str):
        return {"type": "any" if choice == "required" else choice}
    return {"type": "tool", "name": choice["function"].get("name")} if "function" in choice else choice


_ANTHROPIC = Kind(
    "anthropic",
    _anthropic,
    f"{_OF_ANTHROPIC} temperature max_tokens top_p extra_body output_format effort beta",
    key_variables="ANTHROPIC_API_KEY",
    key_header="x-api-key",
)
KINDS = {"anthropic:messages:": _ANTHROPIC, "anthropic:": _ANTHROPIC}
