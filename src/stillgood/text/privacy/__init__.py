"""Personal data and secrets: finding them, and masking them in what gets posted or committed."""

import re
from typing import Any

from stillgood.text.privacy.personal import find_personal_data
from stillgood.text.privacy.secrets import find_secrets
from stillgood.text.privacy.spans import Kind, Span, in_order

__all__ = ["Kind", "Span", "find_personal_data", "find_private", "find_secrets", "mask", "mask_data"]

_SHORTEST = 6
_CUT_SHORT = (
    r"(?a)(?:(?<![\w.+-])[\w.+-]++@[\w.-]*+|(?<![\w-])(?:sk[-_]|gh[pousr]_|AKIA|AIza|xox|eyJ|hf_)[\w.-]{4,}+"
    r"|(?<![\d-])\d[\d ()-]{5,30}+)(?=…)|(?<=…)\d[\d ()-]{5,30}\d"
)


def find_private(text: str) -> list[Span]:
    """Personal data and secrets, in order and without overlaps."""
    spans = find_secrets(text) + find_personal_data(text)
    return in_order(spans) if len(spans) > 1 else spans


def mask(text: str) -> str:
    """`text` with `[email]`, `[phone]`, `[card]`, `[iban]`, `[ssn]` or `[secret]` in place of each."""
    return _mask(text, "")


def mask_data(value: Any, key: str = "") -> Any:
    """A masked copy of JSON-like data. A key such as `phone` or `password` says what its value is."""
    if isinstance(value, str):
        return _mask(value, key and f"{key}: ")
    if isinstance(value, list | tuple):
        return [mask_data(item, key) for item in value]
    if isinstance(value, dict):
        masked: dict[Any, Any] = {}
        for name, item in value.items():
            shown = mask_data(name)
            masked[f"{shown} {len(masked) + 1}" if shown in masked else shown] = mask_data(item, str(name))
        return masked
    if isinstance(value, int) and 10**_SHORTEST <= value < 10**19:
        text = mask_data(str(value), key)
        return value if text.isdigit() else text
    return value


def _mask(text: str, label: str) -> str:
    if len(text) < _SHORTEST:
        return text
    pieces, end = [], 0
    for span in find_private(label + text):
        if span.end > len(label):
            pieces += [text[end : max(0, span.start - len(label))], f"[{span.kind}]"]
            end = span.end - len(label)
    if pieces:
        text = "".join([*pieces, text[end:]])
    # A reason may quote only the start of an address or a key, which no detector would then know.
    return re.sub(_CUT_SHORT, "[masked]", text) if "…" in text else text
