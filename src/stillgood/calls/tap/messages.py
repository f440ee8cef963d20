"""HTTP requests and replies, apart from the library that carries them, and which are model calls."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from http import HTTPStatus
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import msgspec
from msgspec import Struct

SHARED, OPAQUE = "shared", "opaque"
"""In place of a codec: a call whose result is the same for every sample, and one that we cannot read."""

_FILE_UPLOAD = r"/(audio/(transcriptions|translations)|images/edits)$"
_BEDROCK = r"/model/(.+)/(converse|converse-stream|invoke|invoke-with-response-stream)$"
_CALLS: dict[str, tuple[str, str]] = {
    # The end of the path: its codec, and the fields of which the request has at least one.
    r"/chat/completions$": ("chat", "model messages"),
    r"/completions$": ("chat", "model prompt"),
    r"/responses$": ("responses", "model prompt input"),
    r"/messages$|:(stream)?rawPredict$": ("anthropic", "max_tokens"),
    r":(stream)?generateContent$": ("gemini", "contents"),
    r"/interactions$": ("interactions", "model agent"),
    r"/api/(chat|generate)$": ("ollama", "model"),
    r"/(embeddings|embed|rerank|moderations|count_tokens)$": (SHARED, "model input"),
    r":(embedContent|batchEmbedContents|countTokens)$": (SHARED, "content contents requests"),
    r"embed[^/]*:predict$": (SHARED, "instances"),
    r"/model/.*(embed|rerank).*/invoke$": (SHARED, ""),
    _BEDROCK: ("bedrock", ""),
    r":predict$": (OPAQUE, "instances"),
    r"/(responses/compact|images/generations|audio/speech|v[12]/chat)$": (OPAQUE, "model prompt"),
    _FILE_UPLOAD: (OPAQUE, ""),
}
CALL_MARKS = [(end, marks.split()) for end, (_, marks) in _CALLS.items()]
"""The same for Node, which must be able to read each pattern."""
_OF_ONE_CONNECTION = ("connection", "content-length", "keep-alive", "transfer-encoding")

Headers = list[tuple[str, str]]


class Reply(Struct):
    """A whole reply."""

    status: int
    content_type: str
    body: bytes

    @property
    def headers(self) -> Headers:
        return [("content-type", self.content_type)]


class ModelRequest(Struct, frozen=True):
    """A POST that is a call to a model. Its headers' names are in lower case."""

    codec: str
    url: str
    headers: dict[str, str]
    body: bytes
    fields: dict[str, Any]
    """The body, read. Empty for a file's upload."""

    @property
    def parts(self) -> SplitResult:
        return urlsplit(self.url)

    @property
    def model(self) -> str:
        path = self.parts.path
        named = re.search(_BEDROCK, path) or re.search(r"/(?:models|deployments)/([^/:]+)", path)
        return unquote(named[1]) if named else str(self.fields.get("model") or self.fields.get("agent") or "")

    @property
    def streams(self) -> bool:
        asked = self.fields.get("stream", self.codec == "ollama")
        return bool(asked) or "stream" in self.parts.path.rpartition("/")[2].rpartition(":")[2]


def may_be_a_call(method: str, url: str) -> bool:
    """Whether to read the body. Other traffic is left untouched."""
    return method.upper() == "POST" and _call_at(urlsplit(url).path) is not None


def model_request(url: str, headers: Iterable[tuple[str, str]], body: bytes) -> ModelRequest | None:
    """None unless a POST of `body` is a call to a model."""
    path = urlsplit(url).path
    if (found := _call_at(path)) is None:
        return None
    codec, marks = found
    try:
        fields = {} if re.search(_FILE_UPLOAD, path) else msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    if marks and fields.keys().isdisjoint(marks.split()):
        return None
    if codec == "bedrock" and "anthropic_version" in fields:
        codec = "anthropic"
    elif codec == "bedrock" and path.rpartition("/")[2].startswith("invoke"):
        codec = OPAQUE  # Each maker's models have a format of their own.
    return ModelRequest(codec, url, {name.lower(): value for name, value in headers}, body, fields)


@lru_cache(maxsize=256)
def _call_at(path: str) -> tuple[str, str] | None:
    return next((call for end, call in _CALLS.items() if re.search(end, path, re.IGNORECASE)), None)


def refusal(reason: str) -> Reply:
    """The SDKs would retry an exception, but not this."""
    error = {"error": {"message": f"stillgood: {reason}", "code": 400}, "message": f"stillgood: {reason}"}
    return Reply(400, "application/json", msgspec.json.encode(error))


def passed_on(headers: Iterable[tuple[str, str]]) -> Headers:
    """Those that still hold where the message goes on over another connection."""
    return [(name, value) for name, value in headers if name.lower() not in _OF_ONE_CONNECTION]


def on_the_wire(status: int, headers: Headers, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A reply as HTTP/1.1 sends it, chunk by chunk."""
    phrase = next((known.phrase for known in HTTPStatus if known == status), "Unknown")
    lines = [f"{name}: {value}" for name, value in (*passed_on(headers), ("transfer-encoding", "chunked"))]
    yield "\r\n".join([f"HTTP/1.1 {status} {phrase}", *lines, "", ""]).encode("latin-1")
    for chunk in filter(None, chunks):
        yield b"%x\r\n%b\r\n" % (len(chunk), chunk)
    yield b"0\r\n\r\n"
