"""The `http` provider."""

import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from stillgood.calls.caller import Caller
from stillgood.checks.promptfoo.scripts import open_expression
from stillgood.core import limits
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import NoVerdict, SuiteError, Where
from stillgood.core.run import Version
from stillgood.models.http import Http, Reply
from stillgood.models.retry import error_for
from stillgood.models.secrets import learn_keys
from stillgood.store.files import Folder
from stillgood.targets.app.turns import TurnTarget
from stillgood.targets.base import Attempt
from stillgood.targets.promptfoo.applications import Application
from stillgood.targets.promptfoo.asking import output_of_response
from stillgood.text.json_text import NotJson, parse_json, unpacked
from stillgood.text.privacy import keys
from stillgood.text.strings import fingerprint, public_url, quoted, shorten
from stillgood.text.syntax.nunjucks import filled, printed, stringified
from stillgood.text.templates import map_texts

_STEP = r"\??\.(?!length\b)([A-Za-z_]\w*)|\[(\d+)\]"
_PLAIN_PATH = rf"json(?:{_STEP})*"
"""Followed here, so that it needs no Node."""


class _Request(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None


class _Endpoint(TurnTarget):
    def __init__(self, config: dict[str, Any], folder: Folder, where: Where) -> None:
        self._url, self._where = str(config["url"]), where
        if not re.match(r"https?://|\$\{env:|\{\{", self._url):
            raise SuiteError("`url` must begin with http:// or https://.")
        if config.get("body") is None and config.get("method") != "GET":
            raise SuiteError("an `http` provider needs a `body`, or `method: GET`.")
        if config.get("body") is not None and config.get("method", "GET") == "GET":
            raise SuiteError("promptfoo would send a GET, and leave out the `body`. Add `method: POST`.")
        learn_keys(self._url, [(name, printed(text)) for name, text in (config.get("headers") or {}).items()])
        self._reading = str(config.get("transformResponse") or config.get("responseParser") or "").strip()
        is_plain = not self._reading or re.fullmatch(_PLAIN_PATH, self._reading)
        script = partial(open_expression, folder=folder, where=where)
        self._transform = None if is_plain else script(self._reading, ("json", "text", "context"))
        self._validate = (code := config.get("validateStatus")) and script(str(code), ("status",))

    def version(self) -> Version:
        return Version(model={"http": public_url(self._url)})

    def reply_key(self, case: Case) -> str:
        return fingerprint(case.vars)

    async def reply(self, case: Case, caller: Caller) -> Attempt:
        async def send(http: Http) -> Output:
            keys.add_credentials(request.headers.items())
            return await self._read(await http.fetch(*request), caller)

        request = self.request(case)
        return Attempt(await caller.call(self._url, send, None))

    def request(self, case: Case) -> _Request:
        config = case.vars["options"]["config"]
        known = case.vars["context"]["vars"] | {"prompt": case.vars["prompt"]}
        fill = partial(filled, variables=known, where=self._where)
        body, headers = config.get("body"), {}
        if body is not None:
            form = "x-www-form-urlencoded" if isinstance(body, str) else "json"
            headers["content-type"] = f"application/{form}"
        headers |= {name.lower(): printed(text) for name, text in fill(config.get("headers") or {}).items()}
        headers |= _authorization(fill(config.get("auth")))
        if not all(text.isprintable() for text in headers.values()):
            raise SuiteError("a header would hold a line break. Send that variable in the body.", self._where)
        url = fill(config["url"])
        if query := fill(config.get("queryParams")):
            url += ("&" if "?" in url else "?") + urlencode(
                {name: printed(one) for name, one in query.items()}
            )
        if body is not None:
            is_json = "application/json" in headers["content-type"]
            body = (_json_body(body, fill, known) if is_json else printed(fill(body)).strip()).encode()
        return _Request(str(fill(config["method"])).upper(), url, headers, body)

    async def _read(self, reply: Reply, caller: Caller) -> Output:
        is_valid = await self._validate.call(caller, reply.status) if self._validate else reply.status < 300
        if not is_valid:
            error = error_for(reply.status, reply.headers, reply.body, "Check `headers`.")
            if not self._validate:
                error.args = (f"{error} (promptfoo would judge this reply; to do so, set `validateStatus`)",)
            raise error
        if len(reply.body) > limits.ANSWER_BYTES:
            raise NoVerdict(f"the reply is larger than {limits.ANSWER_BYTES // limits.MEGABYTE} MB")
        text, data = reply.body.decode("utf-8-sig", "replace"), None
        with suppress(NotJson):
            data = parse_json(text)
        about = {"status": reply.status, "headers": dict(reply.headers)}
        if (value := await self._transformed(data, text, about, caller)) is None:
            raise NoVerdict(f"`{shorten(self._reading, 60)}` finds nothing in the reply {quoted(text)}")
        is_response = self._reading and isinstance(value, dict) and value.keys() & {"output", "error"}
        response = value if is_response else {"output": value}
        about["headers"] = {name: one for name, one in reply.headers.items() if name != "set-cookie"}
        return output_of_response({"metadata": {"http": about}} | response, "the endpoint")

    async def _transformed(self, data: Any, text: str, about: dict[str, Any], caller: Caller) -> Any:
        if self._transform:
            try:
                return await self._transform.call(caller, data, text, {"response": about | {"data": text}})
            except NoVerdict as error:
                raise NoVerdict(f"`transformResponse` {error}, on the reply {quoted(text)}") from None
        if not self._reading:
            return data if data or isinstance(data, list | dict) else text
        with suppress(LookupError, TypeError):
            for name, index in re.findall(_STEP, self._reading):
                data = data[name or int(index)]
            return data
        return None


class HttpProvider(Application, _Endpoint):
    def require(self, case: Case) -> None:
        self.request(self._call_for(case))


def _authorization(auth: dict[str, Any] | None) -> dict[str, str]:
    match auth:
        case None:
            return {}
        case {"type": "bearer", "token": token}:
            return {"authorization": f"Bearer {token}"}
        case {"type": "basic", "username": user, "password": password}:
            return {"authorization": f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"}
        case {"type": "api_key", "placement": "header", "keyName": name, "value": value}:
            keys.add(str(value))
            return {str(name).lower(): str(value)}
    raise SuiteError("of `auth`, only `bearer`, `basic` and an `api_key` in a header are supported.")


def _json_body(body: Any, fill: Callable[..., Any], known: dict[str, Any]) -> str:
    """A value that spells an object or a list is sent as one. Text that a quote breaks is filled in again."""
    if not isinstance(body := unpacked(body), str):
        return stringified(map_texts(fill(body), unpacked))
    escaped = {name: stringified(one)[1:-1] if isinstance(one, str) else one for name, one in known.items()}
    for variables in (known, escaped):
        with suppress(NotJson):
            return stringified(parse_json(fill(body, variables=variables)))
    return str(fill(body))
