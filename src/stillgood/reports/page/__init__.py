"""The HTML report: one file, with its data, style and script inside, that may load nothing."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any

import msgspec

from stillgood.core.run import Run
from stillgood.reports.page.cases import CaseViews
from stillgood.reports.page.overview import overview
from stillgood.store.environment import in_ci

_STYLES = "page findings cases answers"
_SCRIPTS = (
    "dom data direction json markdown diff answers conversation case compare list "
    "verdict suites coverage confusion trend views theme"
)


class Extension(msgspec.Struct):
    """What a server adds to the page, which may then send requests to that server."""

    scripts: Sequence[str]
    """Their source. They run before the page is drawn, and add to its `views` and `caseActions`."""
    styles: Sequence[str] = ()
    data: Any = None
    """What the scripts find in `data.extension`."""


def render(run: Run, extension: Extension | None = None) -> Iterator[bytes]:
    masked = in_ci()
    before, after = _frame(extension)
    views = CaseViews(run, masked=masked)
    yield before + b'{"run":' + _encode(overview(run, masked=masked)) + b',"cases":['
    for number, view in enumerate(views):
        yield (b",\n" if number else b"\n") + _encode(view)
    yield b'],"verdicts":' + _encode(views.verdicts) + b',"messages":' + _encode(views.messages)
    yield b',"extension":' + _encode(extension and extension.data) + b"}" + after


def _frame(extension: Extension | None) -> list[bytes]:
    """The page before its data, and after it."""
    added = extension or Extension(())
    styles = [_source("styles", f"{name}.css") for name in _STYLES.split()]
    scripts = [_source("scripts", f"{name}.js") for name in _SCRIPTS.split()]
    style = "\n".join([*styles, *added.styles])
    script = "\n".join(['"use strict";', *scripts, *added.scripts, _source("scripts", "main.js")])
    parts = {"STYLE": style, "STYLE_HASH": _digest(style), "SCRIPT": script, "SCRIPT_HASH": _digest(script)}
    parts["CONNECT"] = "self" if extension else "none"
    halves = _source("page.html").split("@DATA@")
    return [re.sub("@([A-Z_]+)@", lambda name: parts[name[1]], half).encode() for half in halves]


def _source(*path: str) -> str:
    return files(__name__).joinpath(*path).read_text("utf-8")


def _digest(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()


def _encode(data: Any) -> bytes:
    """JSON with no `<`, so that no text can end the element that holds it."""
    return msgspec.json.encode(data).replace(b"<", b"\\u003c")
