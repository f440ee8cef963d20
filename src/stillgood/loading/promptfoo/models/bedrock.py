"""Amazon Bedrock: Claude in its own format, and any model through Converse."""

import re

from stillgood.loading.promptfoo.models.anthropic import CLAUDE_THAT_THINKS, CLAUDE_WITHOUT_SAMPLING
from stillgood.loading.promptfoo.models.kind import Config, Kind, or_default, picked, region_named
from stillgood.loading.promptfoo.reading import Reading
from stillgood.models.wire.turns import given

_NOT_OF_BEDROCK = (
    "accessKeyId secretAccessKey sessionToken profile thinking guardrailIdentifier guardrailVersion trace"
)


def _settings(name: str, config: Config, reading: Reading, sampling: Config, extra: Config) -> Config:
    region = region_named(config.get("region") or reading.setting("AWS_BEDROCK_REGION") or "us-east-1")
    return ({} if re.search(CLAUDE_WITHOUT_SAMPLING, name) else sampling) | {
        "base_url": config.get("endpoint"),
        "extra": extra | {"place": {"region": region}},
    }


def _claude(name: str, config: Config, reading: Reading) -> Config:
    room = 2048 if re.search(CLAUDE_THAT_THINKS, name) else 1024
    extra = {"anthropic_version": "bedrock-2023-05-31"} | picked(
        config, "anthropic_version tools tool_choice"
    )
    settings = _settings(name, config, reading, {"temperature": config.get("temperature", 0)}, extra)
    return settings | {
        "max_tokens": or_default(config, "max_tokens", reading, "AWS_BEDROCK_MAX_TOKENS", room)
    }


def _converse(name: str, config: Config, reading: Reading) -> Config:
    config = config | given(max_tokens=config.get("maxTokens"), top_p=config.get("topP"))
    cap, temperature, top_p = (
        or_default(config, key, reading, f"AWS_BEDROCK_{key.upper()}")
        for key in ("max_tokens", "temperature", "top_p")
    )
    extra = given(inferenceConfig=given(stopSequences=config.get("stopSequences") or config.get("stop")))
    settings = _settings(name, config, reading, {"temperature": temperature, "top_p": top_p}, extra)
    return settings | {"max_tokens": cap, "dialect": "promptfoo-converse"}


_CLAUDE = Kind(
    "bedrock",
    _claude,
    "temperature max_tokens anthropic_version tools tool_choice",
    _NOT_OF_BEDROCK,
    "AWS_BEARER_TOKEN_BEDROCK",
    of_address="apiKey region endpoint",
    names=r"(?:[a-z-]+\.)?anthropic\.claude-(?!mythos)",
)
KINDS = {
    "bedrock:converse:": _CLAUDE._replace(
        settings=_converse,
        keys="temperature max_tokens maxTokens top_p topP stop stopSequences",
        unsupported=f"{_NOT_OF_BEDROCK} tools toolChoice tool_choice reasoningConfig streaming serviceTier "
        "additionalModelRequestFields performanceConfig",
        names=".",
    ),
    "bedrock:completion:": _CLAUDE,
    "bedrock:": _CLAUDE,
}
