"""What the name of a header, an environment variable or a column says of its value."""

import re
from functools import lru_cache

_CREDENTIAL = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|cookie|signature|authori[sz]ation|authentication"
    r"|(?:api|access|account|admin|app|auth|functions|license|master|private|secret|subscription) ?key"
    r"|\b(?:auth|bearer|jwt|sig)| (?:pass|pwd|pat))(?: \d+)?$|^(?:key|code)$"
)
_NO_SECRET_KEY = (
    r"\b(?:cache|foreign|gpg|idempotency|object|partition|primary|project|public|publishable|routing|row|s 3"
    r"|session|shard|sort|tenant) key$|\b(?:page|next|continuation|csrf|xsrf) token$"
    r"|^(?:use|skip|enable|disable|require|max|min) "
)


@lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    """`X-Api-Key`, `X_API_KEY` and `xApiKey` as `x api key`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


def names_a_credential(name: str) -> bool:
    """Whether a value of this name proves who is calling. `x-routing-key` does not."""
    words = words_of(name)
    return bool(re.search(_CREDENTIAL, words)) and not re.search(_NO_SECRET_KEY, words)


@lru_cache(maxsize=1024)
def is_a_credential(name: str, value: str) -> bool:
    """By its name; or, under a name such as `STRIPE_KEY`, by its looks."""
    words = words_of(name)
    may_be = words.endswith("key") and not re.search(_NO_SECRET_KEY, words)
    return names_a_credential(name) or (may_be and looks_random(value))


def looks_random(value: str) -> bool:
    """Unlike words, a region or a model's name, it has a long run in which letters and digits alternate."""
    runs = re.findall(r"[A-Za-z\d]{10,}", value) if len(value) >= 16 else ()
    return any(re.search(r"\d[A-Za-z]+\d|(?:[a-z][A-Z].*){5}", run) for run in runs)
