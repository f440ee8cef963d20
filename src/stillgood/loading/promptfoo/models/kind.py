"""A kind of model, and what the kinds share in reading a `config`."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from stillgood.core.errors import SuiteError
from stillgood.loading.promptfoo.reading import Reading

Config = dict[str, Any]

OF_ADDRESS = "apiKey apiKeyEnvar apiKeyRequired apiBaseUrl apiHost headers"


class Kind(NamedTuple):
    """`keys`, `unsupported` and `of_address` are those of its `config`."""

    service: str
    settings: Callable[[str, Config, Reading], Config]
    keys: str
    unsupported: str = ""
    key_variables: str = ""
    of_address: str = OF_ADDRESS
    names: str = "."
    """How the names of its models begin, as a pattern."""
    needs_key: bool = True
    key_header: str = ""
    """Where its key goes, unless that is a bearer token."""
    host_path: str = ""
    """What follows an `apiHost`."""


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


def region_named(region: str) -> str:
    """It becomes part of a host's name."""
    if not re.fullmatch(r"[a-z0-9-]+", region):
        raise SuiteError("`region` must be a region's id, of small letters, digits and hyphens.")
    return region


def https(host: str) -> str:
    return "https://" + re.sub(r"^https?://", "", host)
