"""An application's model calls, saved for one test so that it can run without them."""

from base64 import b64decode, b64encode
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct

from stillgood.core.errors import SuiteError, Where
from stillgood.store.files import read_text, shown, write_atomically

FORMAT = 1


class Exchange(Struct, omit_defaults=True):
    """No header or query is kept, since keys travel in those."""

    sample: int
    request: str
    """The fingerprint of its path and body."""
    about: str
    """The start of its last message, masked, for whoever reads a diff."""
    content_type: str
    reply: str
    answer: str = ""
    """The fingerprint of what the reply says, without its ids and times."""
    base64: bool = False
    """The reply is no text, and is written so."""
    status: int = 200

    @classmethod
    def of(cls, sample: int, request: str, about: str, content_type: str, body: bytes, answer: str) -> Self:
        try:
            return cls(sample, request, about, content_type, body.decode(), answer)
        except UnicodeDecodeError:
            return cls(sample, request, about, content_type, b64encode(body).decode(), answer, base64=True)

    def __post_init__(self) -> None:
        if self.base64:
            b64decode(self.reply, validate=True)

    @property
    def body(self) -> bytes:
        return b64decode(self.reply) if self.base64 else self.reply.encode()


class _Recording(Struct):
    format: int
    calls: msgspec.Raw


def read_recording(path: Path) -> list[Exchange]:
    if not path.exists():
        return []
    where = Where(shown(path))
    try:
        recording = msgspec.json.decode(read_text(path), type=_Recording)
        if recording.format > FORMAT:
            raise SuiteError(f"this recording has format {recording.format}. Upgrade stillgood.", where)
        return msgspec.json.decode(recording.calls, type=list[Exchange])
    except (msgspec.DecodeError, RecursionError) as error:
        raise SuiteError(f"the recording is unreadable ({error}). Record it again.", where) from None


def write_recording(path: Path, calls: list[Exchange]) -> None:
    encoded = msgspec.json.encode({"format": FORMAT, "calls": calls})
    write_atomically(path, [msgspec.json.format(encoded, indent=2), b"\n"], durable=False)
