"""Other tools' words for models, their settings and styles of template."""

import re
from collections.abc import Mapping
from typing import Any

from stillgood.core.errors import SuiteError, Where
from stillgood.store.yaml_tree import as_json
from stillgood.text.syntax.template import Style

_STYLES: dict[str, Style] = {"jinja2": "jinja", "jinja": "jinja", "semantic-kernel": "jinja"}
_STYLES |= {"f-string": "python", "mustache": "handlebars", "handlebars": "handlebars"}
_SERVICES = {"googleai": "gemini", "openai": "openai", "anthropic": "anthropic", "ollama": "ollama"}
_OURS = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "seed", "stop", "reasoning_effort")
_SETTINGS = {name: name for name in (*_OURS, "response_schema")}
_SETTINGS |= {"max_output_tokens": "max_tokens", "max_new_tokens": "max_tokens", "stop_sequences": "stop"}
_OTHERS = ("frequency_penalty", "presence_penalty", "top_k", "logit_bias", "response_format")
HOLDERS = (
    "config",
    "parameters",
    "modelParameters",
    "model_parameters",
    "model_config",
    "settings",
    "params",
)
"""The keys under which front matter may group a model's settings."""


def style_named(name: Any, where: Where) -> Style:
    if str(name) not in _STYLES:
        raise SuiteError(
            f"`{name}` templates cannot be rendered here. Use one of {', '.join(_STYLES)}.", where
        )
    return _STYLES[name]


def model_id(written: Any) -> str | None:
    """Ours for `openai/gpt-5`, say. Any other is left as it is, for the suite's `model` to replace."""
    if not isinstance(written, str):
        return None
    maker, slash, name = written.partition("/")
    return f"{_SERVICES[maker]}:{name}" if slash and maker in _SERVICES else written


def our_name(setting: str) -> str | None:
    """The field of `ModelSpec` that a setting is."""
    return _SETTINGS.get(snake_case(setting))


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def settings_among(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: as_json(value) for key, value in keys.items() if our_name(key) or snake_case(key) in _OTHERS}
