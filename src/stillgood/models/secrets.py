"""Secrets on their way into a request, and out of whatever comes back."""

import os
import re
from collections.abc import Iterable
from typing import Any, TypeVar, cast
from urllib.parse import quote

from msgspec import Struct, structs

from stillgood.core.errors import CallError

T = TypeVar("T")

HIDDEN = "[hidden]"
_VARIABLE = re.compile(r"\$\{env:([^{}]*)\}")
_CREDENTIAL = re.compile(
    r"auth|key|token(?!s)|secret|passw|cookie|credential|^sig|signature|^code$", re.IGNORECASE
)
_ONLY_A_CREDENTIAL = (
    r"auth(?!ority|or$)|(?:^|api|access|account|subscription|functions|license)[-_]?key$|token(?!s)|secret|passw"
    r"|cookie|credential|^sig|signature|^code$"
)
# Servers that check no key are given words such as "none", which answers may well contain.
_SHORTEST_IN_ANSWERS = 8
_SHORTEST_IN_ERRORS = 4


def names_a_credential(name: str) -> bool:
    """Whether a header or query parameter of this name proves who is calling."""
    return _CREDENTIAL.search(name) is not None


def is_only_a_credential(name: str) -> bool:
    """Whether a header or query parameter has no bearing on the answer. `x-routing-key` has some."""
    return re.search(_ONLY_A_CREDENTIAL, name, re.IGNORECASE) is not None


class Secrets:
    """What a run has sent that must not be shown or stored."""

    def __init__(self) -> None:
        self._added: set[str] = set()
        self._spellings: list[str] = []

    def add(self, secret: str) -> None:
        if secret in self._added:
            return
        self._added.add(secret)
        token = (
            secret.strip().partition(" ")[2] if secret.startswith(("Bearer ", "Basic ")) else secret.strip()
        )
        escaped = token.replace("\\", "\\\\").replace('"', '\\"')
        spellings = {token, quote(token, safe=""), escaped, escaped.replace("/", "\\/"), *self._spellings}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def add_credentials(self, fields: Iterable[tuple[str, str]]) -> None:
        """Of these headers or query parameters, those that prove who is calling."""
        for name, value in fields:
            if names_a_credential(name):
                self.add(value)

    def out_of_error(self, message: str) -> str:
        return self._replace(message, _SHORTEST_IN_ERRORS)

    def out_of(self, answer: T) -> T:
        """Text, JSON data or an `Output`, less every secret."""
        return cast(T, self._clean(answer)) if self._spellings else answer

    def _clean(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._replace(value, _SHORTEST_IN_ANSWERS)
        if isinstance(value, list | tuple):
            return type(value)(map(self._clean, value))
        if isinstance(value, dict):
            return {self._clean(key): self._clean(item) for key, item in value.items()}
        if isinstance(value, Struct):
            return type(value)(*[item and self._clean(item) for item in structs.astuple(value)])
        return value

    def _replace(self, text: str, shortest: int) -> str:
        for spelling in self._spellings:
            if len(spelling) >= shortest:
                text = text.replace(spelling, HIDDEN)
        return text


def expand_env(text: str, secrets: Secrets | None) -> str:
    """`text` with each `${env:NAME}` filled in, and its value added to `secrets`.

    An unset variable is a fatal `CallError`, so call this no sooner than a request is really sent.
    """

    def fill(match: re.Match[str]) -> str:
        name = match[1].strip()
        if not (value := os.environ.get(name, "").strip()):
            raise CallError(f"{name} is not set. Set it in the environment or in .env.", fatal=True)
        if secrets is not None:
            secrets.add(value)
        return value

    return _VARIABLE.sub(fill, text)
