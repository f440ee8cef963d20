"""The HTML report: one file, with its data, style and script inside, that may load nothing."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from typing import Any

import msgspec

from stillgood.core.run import Run
from stillgood.reports.page.cases import CaseViews
from stillgood.reports.page.overview import overview
from stillgood.store.environment import in_ci

_STYLES = ("page.css", "cases.css")
_SCRIPTS = ("dom.js", "diff.js", "charts.js", "overview.js", "case.js", "list.js", "main.js")


def render(run: Run) -> Iterator[bytes]:
    masked = in_ci()
    style, script = _source(*_STYLES), '"use strict";\n' + _source(*_SCRIPTS)
    page = _source("page.html")
    parts = {"STYLE_HASH": _digest(style), "SCRIPT_HASH": _digest(script), "STYLE": style, "SCRIPT": script}
    for name, text in parts.items():
        page = page.replace(f"@{name}@", text)
    before, after = page.split("@DATA@")

    views = CaseViews(run, masked=masked)
    yield before.encode() + b'{"run":' + _encode(overview(run, masked=masked)) + b',"cases":['
    for number, view in enumerate(views):
        yield (b",\n" if number else b"\n") + _encode(view)
    yield b'],"verdicts":' + _encode(views.verdicts) + b',"messages":' + _encode(views.messages) + b"}"
    yield after.encode()


def _source(*names: str) -> str:
    return "\n".join(files(__name__).joinpath(name).read_text("utf-8") for name in names)


def _digest(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()


def _encode(data: Any) -> bytes:
    """JSON with no `<`, so that no text can end the element that holds it."""
    return msgspec.json.encode(data).replace(b"<", b"\\u003c")
