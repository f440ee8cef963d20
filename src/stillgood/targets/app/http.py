"""A deployed endpoint, plain or streamed."""

import os
import re
import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from stillgood.calls.caller import Caller
from stillgood.checks.parts import json_path
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import SuiteError
from stillgood.core.run import Version
from stillgood.models.http import Http, chunks_of
from stillgood.models.retry import error_for, error_in
from stillgood.models.secrets import expand_env, learn_keys
from stillgood.models.wire.formats import outcome_of
from stillgood.targets.app.endpoint import Endpoint
from stillgood.targets.app.http_replies import reader_for
from stillgood.targets.app.replier import unrepeated
from stillgood.targets.app.turns import TurnTarget
from stillgood.targets.base import Attempt
from stillgood.text.privacy import keys
from stillgood.text.strings import as_text, fingerprint, public_url
from stillgood.text.templates import Template, map_texts, texts_in

_ENVIRONMENT = re.compile(r"\$\{env:[^{}]*\}")
_LONE_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


class _Request(Struct):
    url: str
    headers: dict[str, str]
    body: bytes | None


def _from_environment(body: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """The fields of a body, by name, that `${env:}` fills."""
    if isinstance(body, dict):
        for key, value in body.items():
            yield from _from_environment(value, str(key))
    elif isinstance(body, list):
        for value in body:
            yield from _from_environment(value, name)
    elif isinstance(body, str):
        yield from ((name, variable) for variable in _ENVIRONMENT.findall(body))


class HttpTarget(TurnTarget):
    def __init__(self, endpoint: Endpoint, *, cache: bool) -> None:
        if not re.match(r"https?://|\$\{env:", endpoint.url):
            raise SuiteError("`url` must begin with http:// or https://.")
        self._endpoint = endpoint
        self.caches_answers = cache
        self._method = (endpoint.method or ("GET" if endpoint.body is None else "POST")).upper()
        if endpoint.at:
            json_path(endpoint.at)
        learn_keys(endpoint.url, [*endpoint.headers.items(), *_from_environment(endpoint.body)])
        # A marker that no case can hold stands for each secret until after rendering, so case data
        # cannot name a secret, and a secret is never read as a template.
        self._marker = f"env{os.urandom(12).hex()}"
        self._secrets: list[str] = []
        self._url = Template(
            self._marked(endpoint.url), finalizer=lambda value: quote(as_text(value), safe="")
        )
        texts = texts_in([endpoint.headers, endpoint.body])
        self._templates = {text: Template(self._marked(text)) for text in texts}
        self.variables = self._url.variables.union(*(each.variables for each in self._templates.values()))

    def version(self) -> Version:
        return Version(model={"http": f"{self._method} {public_url(self._endpoint.url)}"})

    def require(self, case: Case) -> None:
        for name, value in self._request(case, str).headers.items():
            if not value.isprintable():
                raise SuiteError(
                    f"the header `{name}` would hold a line break. Send that variable in the body."
                )

    def reply_key(self, case: Case) -> str:
        # Another address is another endpoint, but another key is not.
        url = _ENVIRONMENT.sub(lambda found: os.environ.get(found[0][6:-1], ""), self._endpoint.url)
        return fingerprint(self._method, url, self._request(case, str), self._endpoint.at)

    async def reply(self, case: Case, caller: Caller) -> Attempt:
        async def send(http: Http) -> Output:
            return await self._exchange(self._request(case, expand_env), http)

        return Attempt(await caller.call(self._endpoint.url, unrepeated(send, case), self.request_key(case)))

    async def _exchange(self, request: _Request, http: Http) -> Output:
        keys.add_credentials(request.headers.items())
        start = time.perf_counter()
        async with http.stream(self._method, request.url, request.headers, request.body) as reply:
            if reply.status >= 300:
                body = b"".join([chunk async for chunk in chunks_of(reply)])
                if outcome := outcome_of(error_in(body)):  # The endpoint passes on its model's error.
                    return outcome
                error = error_for(reply.status, reply.headers, body, "Check `headers`.")
                # An application may have no answer for one case's address, yet have one for the next.
                error.fatal = error.fatal and not (reply.status == 404 and self._url.variables)
                raise error
            reader, first_token = reader_for(self._endpoint.at, reply.headers), None
            async for chunk in chunks_of(reply):
                if reader.feed(chunk) and first_token is None:
                    first_token = round(time.perf_counter() - start, 4)
            output = reader.finish()
        output.first_token_seconds = first_token
        return output

    def _marked(self, text: str) -> str:
        def mark(found: re.Match[str]) -> str:
            self._secrets.append(found[0])
            return f"{self._marker}x{len(self._secrets) - 1}x"

        return _ENVIRONMENT.sub(mark, text)

    def _request(self, case: Case, fill: Callable[[str], str]) -> _Request:
        def text(template: Template) -> str:
            rendered = template.render(case.vars)
            return re.sub(
                rf"{self._marker}x(\d+)x", lambda found: fill(self._secrets[int(found[1])]), rendered
            )

        def data(value: str) -> Any:
            lone = _LONE_VARIABLE.fullmatch(value)
            return case.vars[lone[1]] if lone and lone[1] in case.vars else text(self._templates[value])

        headers = {
            name.lower(): text(self._templates[value]) for name, value in self._endpoint.headers.items()
        }
        if self._endpoint.body is None:
            return _Request(text(self._url), headers, None)
        body = map_texts(self._endpoint.body, data)
        kind = headers.setdefault(
            "content-type", "text/plain; charset=utf-8" if isinstance(body, str) else "application/json"
        )
        if isinstance(body, str) and "json" in kind and not _LONE_VARIABLE.fullmatch(self._endpoint.body):
            raise SuiteError(
                "a JSON `body` written as text would break on a quote in a case. Write it as a mapping."
            )
        return _Request(
            text(self._url), headers, body.encode() if isinstance(body, str) else msgspec.json.encode(body)
        )
