"""The JSON report: the whole `Run`, one case a line."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import structs

from stillgood.core.run import Deferred, Run

# JSON never holds this byte, so it marks where a list that is written piece by piece belongs.
_GAP = b"\0"


def _plain(value: Any) -> Any:
    return value.fetch() if isinstance(value, Deferred) else str(value)


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


def render(run: Run) -> Iterator[bytes]:
    before, after = _around(run, "suites")
    yield before
    for place, suite in enumerate(run.suites):
        head, tail = _around(suite, "cases")
        yield (b",\n" if place else b"\n") + head
        for number, case in enumerate(suite.cases):
            yield (b",\n" if number else b"\n") + _encode(case)
        yield tail
    yield after + b"\n"


def _around(struct: msgspec.Struct, field: str) -> list[bytes]:
    return _encode(structs.replace(struct, **{field: [msgspec.Raw(_GAP)]})).split(_GAP)
