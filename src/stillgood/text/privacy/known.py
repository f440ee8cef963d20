"""The values that this process knows to be secret or personal, whatever they look like."""

import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from stillgood.text.privacy.escapes import spellings
from stillgood.text.privacy.names import is_a_credential, looks_random, words_of
from stillgood.text.privacy.personal import find_personal_data
from stillgood.text.privacy.secrets import find_secrets, is_a_placeholder
from stillgood.text.privacy.spans import Kind, Span, plain

HIDDEN = "[hidden]"

_SHORTEST_KEY, _SHORTEST_IN_ERRORS, _SHORTEST_VALUE = 8, 4, 6
_SCHEME = r"(?i)^(?:bearer|basic|token|api-?key) +"
_NO_SECRET_SETTING = r"[a-z]{,11}|[/~.].*/.*|\w:\\.*|\w+://.*|\S+\.(?:json|pem|key)"
_PRIVATE_COLUMN = r"phone|mobile|\b(?:tel|cell|fax)\b|ssn|social security|passw|secret|(?:token|key)$"
_JSON_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_SEAL = rb"\x00sealed:(.{3})"


class Keys:
    """Credentials, which no file and no stream may hold."""

    def __init__(self) -> None:
        self._credentials: set[str] = set()
        self._sent: set[str] = set()
        self._spellings: dict[str, bytes] = {}
        """All that is hidden, the longest first."""
        self._read: set[tuple[str, str]] = set()

    def add(self, key: str) -> None:
        """A credential. Servers that check none are given words such as "none", which answers may hold."""
        key = re.sub(_SCHEME, "", key.strip())
        self._sent.add(key)
        if len(key) >= _SHORTEST_KEY and key not in self._credentials and not is_a_placeholder(key):
            self._credentials = self._credentials | {key}
            self._hide(key)

    def add_credentials(self, fields: Iterable[tuple[str, str]]) -> None:
        """Of these headers or query parameters, those that prove who is calling."""
        for name, value in fields:
            if is_a_credential(name, value):
                self.add(value)

    def add_setting(self, value: str) -> None:
        """A value from `${env:}`. One that looks like a key is hidden, but no check holds it for one."""
        if value not in self._sent:
            self._sent.add(value)
            if looks_random(value):
                self._hide(value)

    def add_variables(self, variables: Mapping[str, str]) -> None:
        """The credentials among environment variables. A word or a path under such a name is none."""
        for name, value in variables.items() - self._read:
            self._read.add((name, value))
            if len(value) < _SHORTEST_KEY or not value.isprintable():
                continue
            if is_a_credential(name, value) and not re.fullmatch(_NO_SECRET_SETTING, value):
                self.add(value)
            for span in find_secrets(value):
                if not re.fullmatch(_NO_SECRET_SETTING, part := value[span.start : span.end]):
                    self.add(part)

    def _hide(self, value: str) -> None:
        every = sorted({*self._spellings, *spellings(value)}, key=len, reverse=True)
        self._spellings = {spelling: spelling.encode() for spelling in every}

    def find(self, text: str) -> list[Span]:
        return [
            Span("secret", *match.span(), "a key from the suite or its environment")
            for key in self._credentials
            if key in text
            for match in re.finditer(re.escape(key), text)
        ]

    def are_in(self, encoded: bytes) -> bool:
        return any(map(encoded.__contains__, self._spellings.values()))

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def hide(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, HIDDEN)
        return text

    def hide_in_error(self, text: str) -> str:
        """A server's error may quote whatever it was sent, so here short values are hidden too."""
        for value in sorted(self._sent, key=len, reverse=True):
            for spelling in spellings(value) if len(value) >= _SHORTEST_IN_ERRORS else ():
                text = text.replace(spelling, HIDDEN)
        return self.hide(text)

    def hide_in_file(self, content: bytes, *, is_json: bool) -> bytes:
        """In JSON only strings change, so that a key of digits breaks no number."""
        if not self.are_in(content):
            return content
        if is_json:
            return re.sub(_JSON_STRING, lambda text: self.hide_in_file(text[0], is_json=False), content)
        return self._replace(content, lambda _: HIDDEN.encode())

    def seal(self, content: bytes, salt: bytes) -> bytes:
        """`content` with a mark for each key, which only a process that has the key can undo."""
        return self._replace(content, lambda key: b"\x00sealed:" + _mark(key, salt))

    def unseal(self, content: bytes, salt: bytes) -> bytes | None:
        """None where it held a key that is unknown here."""
        if b"\x00sealed:" not in content:
            return content
        marked = {_mark(key, salt): key for key in self._spellings.values()}
        try:
            return re.sub(_SEAL, lambda seal: marked[seal[1]], content, flags=re.DOTALL)
        except KeyError:
            return None

    def _replace(self, content: bytes, by: Callable[[bytes], bytes]) -> bytes:
        for key in self._spellings.values():
            if key in content:
                content = content.replace(key, by(key))
        return content


def _mark(key: bytes, salt: bytes) -> bytes:
    """Long enough to tell a few keys apart, and too short to confirm a guess at one."""
    return blake2b(salt + key, digest_size=3).digest()


class PrivateValues:
    """Values that a name or a check has shown to be private. They are masked wherever they recur."""

    def __init__(self) -> None:
        self.any_caught = False
        """A check has found one, in whichever answer: the reference's and a variant's count too."""
        self._unread: set[tuple[str, str]] = set()
        """Named values, which are looked at only once something is to be masked."""
        self._reading = threading.Lock()
        self._kinds: dict[str, Kind] = {}
        self._lengths: dict[str, list[int]] = {}
        """By their first characters, so that a search is as quick among thousands as among few."""

    def add(self, value: str, kind: Kind) -> None:
        bare = value if kind in ("secret", "email") else re.sub(r"[\W_]", "", value)
        for spelling in {*spellings(value), bare}:
            if len(spelling) >= _SHORTEST_VALUE and spelling not in self._kinds:
                self._kinds[spelling] = kind
                start = spelling[:_SHORTEST_VALUE]
                self._lengths[start] = sorted({len(spelling), *self._lengths.get(start, ())}, reverse=True)

    def add_columns(self, data: Any, name: str = "") -> None:
        """The values in JSON-like data whose names, such as `phone` or `password`, say what they are."""
        if isinstance(data, dict):
            for key, value in data.items():
                if type(value) is not str or _may_be_private(key):
                    self.add_columns(value, key)
        elif isinstance(data, list | tuple):
            for value in data:
                self.add_columns(value, name)
        elif isinstance(data, str | int) and _may_be_private(name) and len(str(data)) >= _SHORTEST_VALUE:
            self._unread.add((name, str(data).strip()))

    def find(self, text: str) -> list[Span]:
        if self._unread:
            with self._reading:
                for named in list(self._unread):
                    self._read(*named)
                    self._unread.discard(named)
        return list(self._spans(text)) if self._kinds else []

    def _spans(self, text: str) -> Iterator[Span]:
        for word in re.finditer(r"(?a)\d+|[A-Za-z]+|\S", plain(text)):
            start = word.start()
            for length in self._lengths.get(text[start : start + _SHORTEST_VALUE], ()):
                end = start + length
                kind = self._kinds.get(text[start:end])
                if (
                    kind
                    and end <= len(text)
                    and not (text[end - 1].isdigit() and text[end : end + 1].isdigit())
                ):
                    yield Span(kind, start, end, "a private value")
                    break

    def _read(self, name: str, value: str) -> None:
        words = words_of(name)
        if re.search(r"passw(?:or)?d$", words) and not is_a_placeholder(value):
            self.add(value, "secret")
            return
        text = f"{words}: {value}"
        for span in (*find_secrets(text), *find_personal_data(text)):
            self.add(text[max(span.start, len(words) + 2) : span.end], span.kind)


@lru_cache(maxsize=4096)
def _may_be_private(name: object) -> bool:
    return isinstance(name, str) and re.search(_PRIVATE_COLUMN, words_of(name)) is not None


keys, private_values = Keys(), PrivateValues()


def learn_variables(variables: Mapping[str, str] = os.environ) -> None:
    """Learn what is secret or personal in the environment, or in a `.env` file."""
    keys.add_variables(variables)
    # A word such as "postgres" is a common password in CI, and would be masked in every sentence.
    private_values.add_columns({name: value for name, value in variables.items() if not value.isalpha()})
