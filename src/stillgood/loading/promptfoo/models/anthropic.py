"""Claude."""

import re

from stillgood.core.errors import SuiteError
from stillgood.loading.promptfoo.models.kind import Config, Kind, or_default, picked
from stillgood.loading.promptfoo.reading import Reading
from stillgood.models.wire.turns import given

_CLAUDE_WITHOUT_SAMPLING = r"(?i)claude-(?:(?:fable|mythos|opus|sonnet)-5|opus-4-[78])(?!\d)"
_CLAUDE_THAT_THINKS = r"(?i)claude-(?:fable|mythos|opus)-5(?!\d)"
_OF_ANTHROPIC = "top_k cache_control service_tier stop_sequences metadata tools tool_choice thinking"


def _anthropic(name: str, config: Config, reading: Reading) -> Config:
    thinks = config.get("thinking", {}).get("type") in ("enabled", "adaptive")
    room = 2048 if thinks or re.search(_CLAUDE_THAT_THINKS, name) else 1024
    cap = or_default(config, "max_tokens", reading, "ANTHROPIC_MAX_TOKENS", room)
    settings: Config = {"max_tokens": cap, "api_version": "2023-06-01"}
    extra = picked(config, _OF_ANTHROPIC) | config.get("extra_body", {})
    if any("function" in tool for tool in extra.get("tools", ())) or isinstance(
        extra.get("tool_choice"), str
    ):
        raise SuiteError("tools in OpenAI's format are not supported for Anthropic. Write them in its own.")
    if thinks or re.search(_CLAUDE_WITHOUT_SAMPLING, name):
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


_ANTHROPIC = Kind(
    "anthropic",
    _anthropic,
    f"{_OF_ANTHROPIC} temperature max_tokens top_p extra_body output_format effort beta",
    key_variables="ANTHROPIC_API_KEY",
)
KINDS = {"anthropic:messages:": _ANTHROPIC, "anthropic:": _ANTHROPIC}
