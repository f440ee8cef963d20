"""The JSON report: the whole `Run`, one case a line."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import structs

from stillgood.core import limits
from stillgood.core.errors import SuiteError, Where
from stillgood.core.run import REPORT_FORMAT, Run, encodable
from stillgood.store.files import format_of, read_bytes, shown
from stillgood.text.privacy import private_values

# JSON never holds this byte, so it marks where a list that is written piece by piece belongs.
_GAP = b"\0"
_encode = msgspec.json.Encoder(enc_hook=encodable).encode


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


def read_report(path: Path) -> Run:
    data, where = read_bytes(path, most=limits.REPORT_BYTES), Where(shown(path))
    try:
        if (found := format_of(data)) > REPORT_FORMAT:
            raise SuiteError(f"this report has format {found}. Upgrade stillgood to read it.", where)
        run = msgspec.json.decode(data, type=Run)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise SuiteError(
            f"this is no JSON report ({error}). Write one with `run --report FILE.json`.", where
        ) from None
    private_values.add_columns([case.vars for suite in run.suites for case in suite.cases])
    return run
