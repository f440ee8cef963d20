"""Personal data and secrets: finding them, and keeping them out of what is shown or written.

A key is hidden everywhere. Whatever else is private is masked in what gets posted or committed.
"""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast, get_args

import msgspec
from msgspec import Struct, structs

from stillgood.core.run import Deferred, encodable
from stillgood.text.privacy import personal, secrets
from stillgood.text.privacy.escapes import through_escapes
from stillgood.text.privacy.known import HIDDEN, keys, learn_variables, private_values
from stillgood.text.privacy.spans import Kind, Span, in_order

__all__ = [
    "HIDDEN",
    "MASKS",
    "NEVER_COMMITTED",
    "Kind",
    "Span",
    "find_personal_data",
    "find_private",
    "find_secrets",
    "hide_data",
    "keys",
    "learn_variables",
    "mask",
    "mask_by_looks",
    "mask_data",
    "mask_known",
    "private_values",
    "uncommittable",
]

T = TypeVar("T")

_SHORTEST = 6
MASKS = rf"\[(?:{'|'.join(get_args(Kind))}|masked)\]"
"""What `mask` leaves in a text, as a pattern."""
NEVER_COMMITTED = ("secret", "card", "iban", "ssn")
_CUT_SHORT = (
    r"(?a)(?:(?<![\w.+-])[\w.+-]++@[\w.-]*+|(?<![\w-])(?:sk[-_]|gh[pousr]_|AKIA|AIza|xox|eyJ|hf_)[\w.-]{4,}+"
    r"|(?<![\d-])\d[\d ()-]{5,30}+)(?=…)|(?<=…)\d[\d ()-]{5,30}\d"
)
_encode = msgspec.json.Encoder(enc_hook=encodable).encode


def find_personal_data(text: str) -> list[Span]:
    return through_escapes(personal.find_personal_data, text)


def find_secrets(text: str) -> list[Span]:
    """Those that look like one, and the keys that this process has."""
    return through_escapes(_secrets if keys else secrets.find_secrets, text)


def find_private(text: str) -> list[Span]:
    """Personal data and secrets, known or not, in order and without overlaps."""
    return through_escapes(_private, text)


def _secrets(text: str) -> list[Span]:
    return in_order(secrets.find_secrets(text) + keys.find(text))


def _private(text: str) -> list[Span]:
    return in_order(_by_looks(text) + _known(text))


def _by_looks(text: str) -> list[Span]:
    return in_order(secrets.find_secrets(text) + personal.find_personal_data(text))


def _known(text: str) -> list[Span]:
    return in_order(keys.find(text) + private_values.find(text))


def uncommittable(text: str, allowed: Collection[str]) -> Span | None:
    """The first secret, card, IBAN or SSN in `text` whose kind is not `allowed`."""
    found = (*find_secrets(text), *find_personal_data(text))
    return next((each for each in found if each.kind in NEVER_COMMITTED and each.kind not in allowed), None)


def mask(text: str, name: str = "") -> str:
    """`text` with `[email]`, `[phone]`, `[card]`, `[iban]`, `[ssn]` or `[secret]` in place of each.

    A `name` such as `phone` or `password` says what the text is.
    """
    return _mask(keys.hide(text), find_private, name and f"{name}: ")


def mask_by_looks(text: str) -> str:
    """The same in any environment, as the name of a file must be."""
    return _mask(text, _by_looks)


def mask_known(text: str) -> str:
    """For text that is not ours, where an address may be the very thing that a test is about."""
    return _replaced(text := keys.hide(text), _known(text))


def mask_data(value: Any, key: str = "") -> Any:
    """A masked copy of JSON-like data, or of a result."""
    return _with_texts(value, mask, key)


def hide_data(value: T) -> T:
    """JSON-like data or a result, less every key."""
    if not (keys and keys.are_in(_encode(value))):
        return value
    return cast(T, _with_texts(value, lambda text, _: keys.hide(text), ""))


def _with_texts(value: Any, change: Callable[[str, str], str], name: str) -> Any:
    """A copy in which each text has been through `change`, with the name that it goes by."""
    if isinstance(value, str):
        return change(value, name)
    if isinstance(value, Deferred):
        return _with_texts(value.fetch(), change, name)
    if isinstance(value, list | tuple):
        items = [_with_texts(item, change, name) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, dict):
        changed: dict[Any, Any] = {}
        for key, item in value.items():
            shown = _with_texts(key, change, "")
            unique = f"{shown} {len(changed) + 1}" if shown in changed else shown
            changed[unique] = _with_texts(item, change, str(key))
        return changed
    if isinstance(value, Struct):
        # A check's key is a digest, and a struct's own numbers are counts.
        fields = {k: v for k, v in structs.asdict(value).items() if k != "key" and not isinstance(v, int)}
        return structs.replace(value, **{k: _with_texts(v, change, "") for k, v in fields.items()})
    if isinstance(value, int) and 10**_SHORTEST <= value < 10**19:
        text = change(str(value), name)
        return value if text.isdigit() else text
    return value


def _mask(text: str, find: Callable[[str], list[Span]], label: str = "") -> str:
    if len(text) < _SHORTEST:
        return text
    text = _replaced(text, find(label + text), len(label))
    # A reason may quote only the start of an address or a key, which no detector would then know.
    return re.sub(_CUT_SHORT, "[masked]", text) if "…" in text else text


def _replaced(text: str, spans: list[Span], offset: int = 0) -> str:
    pieces, end = [], 0
    for span in spans:
        if span.end > offset:
            pieces += [text[end : max(0, span.start - offset)], f"[{span.kind}]"]
            end = span.end - offset
    return "".join([*pieces, text[end:]])
