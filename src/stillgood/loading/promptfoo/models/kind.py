"""A kind of model, and what the kinds share in reading a `config`."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from stillgood.core.errors import SuiteError
from stillgood.loading.promptfoo.reading import Reading

Config = dict[str, Any]


class Kind(NamedTuple):
    service: str
    settings: Callable[[str, Config, Reading], Config]
    keys: str
    unsupported: str = ""
    key_variables: str = ""


def picked(config: Config, names: str) -> Config:
    return {name: config[name] for name in names.split() if config.get(name) not in (None, [], "")}


def or_default(config: Config, name: str, reading: Reading, variable: str, default: Any = None) -> Any:
    """The setting; or else the number in its environment variable; or else promptfoo's default."""
    if config.get(name) is not None:
        return config[name]
    if text := reading.setting(variable):
        try:
            return int(text) if text.isdecimal() else float(text)
        except ValueError:
            raise SuiteError(f"{variable} must be a number.") from None
    return None if config.get("omitDefaults") else default


def https(host: str) -> str:
    return "https://" + re.sub(r"^https?://", "", host)
