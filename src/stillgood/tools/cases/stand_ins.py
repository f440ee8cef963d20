"""Made-up values in place of personal data and secrets."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from stillgood.text.privacy import Kind, find_private

_NAMES = ("alex", "sam", "maria", "chen", "priya", "omar", "lena", "kofi")
_FAMILIES = ("morgan", "rivera", "okafor", "tanaka", "novak", "singh", "weber")
_AREA_CODES = (202, 212, 303, 312, 404, 415, 503, 617, 702, 808)
_MOST_PASSES = 4


class Uncleanable(Exception):
    """Replacing what was found kept uncovering more."""


class StandIns:
    """Replaces private values, equal ones alike. Stand-ins come in turn, so none tells of its original."""

    def __init__(self, may_stay: Callable[[Kind, str], bool] = lambda _kind, _text: False) -> None:
        self._may_stay = may_stay
        self.replaced: Counter[Kind] = Counter()
        """How many different values of each kind."""
        self._given: dict[tuple[Kind, str], str] = {}
        self._ours: set[str] = set()

    def clean(self, value: Any, key: str = "") -> Any:
        """A copy of JSON-like data. A key such as `phone` or `password` says what its value is."""
        if isinstance(value, str):
            return self._clean(self._clean(value, ""), f"{key}: ") if key else self._clean(value, "")
        if isinstance(value, list):
            return [self.clean(item, key) for item in value]
        if isinstance(value, dict):
            return {self._clean(name, ""): self.clean(item, name) for name, item in value.items()}
        if isinstance(value, int | float):
            digits = str(value).removesuffix(".0")
            return value if (text := self.clean(digits, key)) == digits else text
        return value

    def _clean(self, text: str, label: str) -> str:
        for _ in range(_MOST_PASSES):
            pieces, end = [], 0
            for span in find_private(label + text):
                start, stop = max(0, span.start - len(label)), span.end - len(label)
                value = text[start:stop]
                if stop > 0 and value not in self._ours and not self._may_stay(span.kind, value):
                    pieces += [text[end:start], self._for(span.kind, value)]
                    end = stop
            if not pieces:
                return text
            text = "".join([*pieces, text[end:]])
        raise Uncleanable

    def _for(self, kind: Kind, original: str) -> str:
        bare = original.lower() if kind == "email" else re.sub(r"\W", "", original).upper()
        identity = kind, original if kind == "secret" else bare
        if identity not in self._given:
            self._given[identity] = _made_up(kind, self.replaced[kind], original)
            self._ours.add(self._given[identity])
            self.replaced[kind] += 1
        return self._given[identity]


def _made_up(kind: Kind, number: int, original: str = "") -> str:
    """From the ranges that are set aside for examples and tests, where there are such."""
    match kind:
        case "email":
            name, family = _NAMES[number % len(_NAMES)], _FAMILIES[number % len(_FAMILIES)]
            return f"{name}.{family}{number // (len(_NAMES) * len(_FAMILIES)) or ''}@example.com"
        case "phone":
            extension = f" x{number // 1000}" if number >= 1000 else ""
            area = _AREA_CODES[number % 10]
            return f"{'+1 ' * original.startswith('+')}{area}-555-01{number // 10 % 100:02}{extension}"
        case "card":
            digits = f"4111111{number:08}"
            doubled = digits[::-2].translate(str.maketrans("0123456789", "0246813579"))
            digits += str(-sum(map(int, doubled + digits[-2::-2])) % 10)
            return digits if original.isdigit() else " ".join(re.findall("....", digits))
        case "iban":
            account = f"TEST{number + 12345600000001:014}"
            check = 98 - int("".join(str(int(char, 36)) for char in f"{account}GB00")) % 97
            return f"GB{check:02}{account}"
        case "ssn":
            return f"9{number // 9999 % 100:02}-12-{number % 9999 + 1:04}"
        case "secret":
            prefix = re.match(r"sk-|gh[pousr]_|hf_|xox[abeprs]-|", original)
            return f"{prefix[0] if prefix else ''}EXAMPLE-{number + 1:04}"
