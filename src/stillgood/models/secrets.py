"""Secrets on their way into a request."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

from stillgood.core.errors import CallError, SuiteError
from stillgood.text.privacy import keys
from stillgood.text.templates import is_template

_VARIABLE = re.compile(r"\$\{env:([^{}]*)\}")
_ONLY_A_CREDENTIAL = (
    r"auth(?!ority|or$)|(?:^|api|access|account|subscription|functions|license)[-_]?key$|token(?!s)|secret|passw"
    r"|cookie|credential|^sig|signature|^code$"
)


def is_only_a_credential(name: str) -> bool:
    """Whether a header or query parameter stays out of the cache's key. `x-routing-key` does not."""
    return re.search(_ONLY_A_CREDENTIAL, name, re.IGNORECASE) is not None


def expand_env(text: str) -> str:
    """`text` with each `${env:NAME}` filled in.

    An unset variable is a fatal `CallError`, so call this no sooner than a request is really sent.
    """

    def fill(match: re.Match[str]) -> str:
        name = match[1].strip()
        if not (value := os.environ.get(name, "").strip()):
            raise CallError(f"{name} is not set. Set it in the environment or in .env.", fatal=True)
        keys.add_setting(value)
        return value

    return _VARIABLE.sub(fill, text)


def expanded_if_set(text: str) -> str:
    with suppress(CallError):
        return expand_env(text)
    return text


def learn_keys(url: str, fields: Iterable[tuple[str, str]]) -> None:
    """Those in an address, and in its headers or the fields of its body, as a suite writes them.

    They are learnt before any call, since an answer that holds one is replayed only where it is known.
    """
    try:
        parts = urlsplit(expanded_if_set(url))
    except ValueError:  # Its message may quote a password.
        raise SuiteError("the address has a bracket or an odd character in its host. Mend it.") from None
    fixed = [(name, text) for name, text in (*fields, *parse_qsl(parts.query)) if not is_template(text)]
    filled = [(name, expanded_if_set(text)) for name, text in fixed]
    keys.add_credentials((name, text) for name, text in filled if not _VARIABLE.search(text))
    if parts.username:
        from base64 import b64encode

        user, password = unquote(parts.username), unquote(parts.password or "")
        keys.add(password or user)
        keys.add(b64encode(f"{user}:{password}".encode()).decode())
