"""What the models behind an HTTP API share: address, key, errors, stop sequences and price."""

from abc import abstractmethod
from collections.abc import Awaitable
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import msgspec

from stillgood.core.chat import Output, Request, Usage
from stillgood.core.errors import CallError, SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models import prices
from stillgood.models.base import Model
from stillgood.models.http import Http, Reply
from stillgood.models.retry import error_for, error_in
from stillgood.models.secrets import expand_env, expanded_if_set, is_only_a_credential, learn_keys
from stillgood.models.services.address import Address, Key, NoAddress, first_set
from stillgood.models.services.endpoints import last_endpoint, remember_endpoint
from stillgood.models.wire.reader import SHAPE_ERRORS, ErrorInReply, TurnReader
from stillgood.models.wire.turns import cut_at_stop, merged, refuse_settings, set_reasoning_apart, stops_for
from stillgood.text.privacy import keys
from stillgood.text.strings import fingerprint, quoted, shorten

T = TypeVar("T")

_CUT_AT = "stillgood_cuts_at"
"""Stop sequences ride in the body as far as `send`, so that they are in the cache key of every service."""
_CUT_AT_KEY = f'"{_CUT_AT}":'.encode()


class Codec(Protocol):
    """A module of `wire/`."""

    def write_request(self, spec: ModelSpec, request: Request, index: int) -> dict[str, Any]: ...

    @property
    def Reader(self) -> type[TurnReader]: ...


class Service(Model):
    """A subclass says where the service is, which format it speaks, and how it departs from that."""

    codec: Codec
    own_url: ClassVar[str] = ""
    url_variable: ClassVar[str] = ""
    key_variables: ClassVar[tuple[str, ...]] = ()
    needs_key: ClassVar[bool] = True
    priced_as: ClassVar[str] = ""
    """The provider's id in genai-prices."""
    lacks: ClassVar[tuple[str, ...]] = ()
    """Settings of `ModelSpec` that the service cannot honour."""
    has_guardrails: ClassVar[bool] = False
    """A 403 may be about one request, and not about the key."""

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        super().__init__(spec, folder)
        refuse_settings(spec, "chat_template", *self.lacks)
        if spec.extra.get("stream"):
            raise SuiteError("a model's answers are read whole. Remove `stream` from `extra`.")
        self.key = Key(spec, self.key_variables, required=self.needs_key)
        # Filled in now, as the endpoint is: an earlier commit's model is made under that commit's `.env`.
        self._settings = {
            name.lower(): expanded_if_set(text)
            for name, text in spec.headers.items()
            if not is_only_a_credential(name)
        }
        self._unaddressed = ""
        """Why nothing can be sent, where only the cache can answer."""
        self._find_address()
        self.cap = spec.cap
        self._url = self.address.url(self.path())
        self._headers: tuple[Http, dict[str, str]] | None = None

    def _find_address(self) -> None:
        try:
            self.address = Address(url := self.base_url())
            self.endpoint = self.address.endpoint(self.path(), self.own_headers() | self.spec.headers)
        except NoAddress as error:
            if not (url := last_endpoint(self.folder, self._as_written) or ""):
                raise
            self.address, self.endpoint, self._unaddressed = Address(url), url, error.message
        learn_keys(url, self.spec.headers.items())

    @property
    def _as_written(self) -> str:
        """A name for all that makes the endpoint, but for what the environment adds to the address."""
        return fingerprint(self.spec.id, self.spec.base_url, self.path(), self.own_headers(), self._settings)

    @abstractmethod
    def path(self) -> str:
        """Where answers are asked for, below the base URL."""

    def write(self, request: Request, index: int) -> dict[str, Any]:
        """The request in the service's form, before the user's `extra`."""
        return self.codec.write_request(self.spec, request, index)

    @property
    def name(self) -> str:
        """The model's, as price lists and replies have it."""
        return self.spec.name

    def charge(self, turn: TurnReader) -> float | None:
        """Dollars, where the reply tells more about the price than the model's id does."""
        return None

    def base_url(self) -> str:
        if url := self.spec.base_url or first_set(self.url_variable)[1] or self.own_url:
            return url
        raise SuiteError(
            f"`{self.spec.id}` needs the server's address: "
            f"model: {{id: {self.spec.id}, base_url: http://localhost:8000/v1}}"
        )

    def own_headers(self) -> dict[str, str]:
        return {}

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}

    def body(self, request: Request, index: int) -> dict[str, Any]:
        body = self.write(request, index)
        if request.stop or self.spec.stop:
            body[_CUT_AT] = stops_for(self.spec, request)
        return merged(body, self.spec.extra)

    async def send(self, body: bytes, http: Http) -> Output:
        stops = []
        if _CUT_AT_KEY in body:
            fields = msgspec.json.decode(body)
            stops = fields.pop(_CUT_AT, [])
            body = msgspec.json.encode(fields)
        turn = self.codec.Reader(self.cap, ours=True)
        await self.receive(body, turn, http)
        try:
            output = turn.output()
        except CallError as error:
            error.args = (shorten(keys.hide_in_error(str(error)), 200),)
            raise
        output.raw = turn.raw if b'"tools":' in body else None
        output.usd = None if self.spec.price else self.charge(turn)
        set_reasoning_apart(output)
        if stops:
            cut_at_stop(output, stops)
        return output

    async def receive(self, body: bytes, turn: TurnReader, http: Http) -> None:
        """Post `body`, and give the reply to `turn`."""
        reply = await self.fetch("POST", self._url, body, http)
        try:
            if reply.status >= 300:
                turn.read_error(error_in(reply.body))
            elif (data := msgspec.json.decode(reply.body)).get("error"):
                turn.end_with_error(data["error"])
            else:
                turn.read(data)
        except ErrorInReply as inside:
            if reply.status < 300:
                reply.body = msgspec.json.encode({"error": inside.error})
            raise self.failure(reply) from None
        except SHAPE_ERRORS as error:
            raise self._unreadable(reply, error) from None

    async def weights_digest(self, http: Http, *, offline: bool) -> str | None:
        """They are unknown. The endpoint stands for them, and is kept if a later run may lack it."""
        if "${env:" in self.spec.base_url if self.spec.base_url else not self.own_url:
            remember_endpoint(self.folder, self._as_written, self.endpoint)
        return None

    async def warm_up(self, http: Http) -> None:
        if self.priced_as and not self.spec.price:
            prices.load_in_background()

    def cost(self, usage: Usage) -> float | None:
        if self.spec.price or not self.priced_as:
            return super().cost(usage)
        return prices.list_price(self.priced_as, self.name, usage)

    def alias_note(self, served: str) -> str | None:
        name = self.name
        floats = served.startswith(f"{name}-") or name.endswith(("-latest", "/auto"))
        if not floats or served in ("", name):
            return None
        return f"{self.spec.id} is an alias, which may move. To pin it, use {self.spec.service}:{served}."

    def headers(self, http: Http) -> dict[str, str]:
        """Made at the first real call, so that a dry, offline or cached run needs no key."""
        if self._headers is None or self._headers[0] is not http:
            if self._unaddressed:
                raise CallError(self._unaddressed, fatal=True)
            headers = {"content-type": "application/json", **self.own_headers()}
            variable, key = self.key.read()
            if key:
                headers |= self.key_headers(variable, key)
            added = {name.lower(): expand_env(text) for name, text in self.spec.headers.items()}
            headers |= added | self._settings
            self._headers = http, headers
        return self._headers[1]

    def fetch(self, method: str, url: str, body: bytes | None, http: Http) -> Awaitable[Reply]:
        """One attempt, with the service's credentials."""
        return http.fetch(method, url, self.headers(http), body)

    async def exchange(self, path: str, body: dict[str, Any] | None, shape: type[T], http: Http) -> T:
        """A call that is not a turn: a POST of `body`, or a GET."""
        method, content = ("GET", None) if body is None else ("POST", msgspec.json.encode(body))
        reply = await self.fetch(method, self.address.url(path), content, http)
        if reply.status >= 300:
            raise self.failure(reply)
        try:
            return msgspec.json.decode(reply.body, type=shape)
        except (ValueError, RecursionError) as error:
            raise self._unreadable(reply, error) from None

    @property
    def key_hint(self) -> str:
        """What to do when the service refuses us."""
        return self.key.hint

    def failure(self, reply: Reply) -> CallError:
        return error_for(
            reply.status, reply.headers, reply.body, self.key_hint, has_guardrails=self.has_guardrails
        )

    def _unreadable(self, reply: Reply, error: Exception) -> CallError:
        if b'"error"' in reply.body[:200]:
            return self.failure(reply)
        start = quoted(keys.hide_in_error(reply.body.decode(errors="replace")), 120)
        cause = keys.hide_in_error(f"it has no {error}" if isinstance(error, KeyError) else str(error))
        return CallError(
            f"the reply is not in the format of `{self.spec.service}:` models ({cause}): {start}"
        )


class Vectors(list[list[float]]):
    tokens: int | None = None
    """What the service counted, where it says."""


def checked_vectors(vectors: list[list[float]], texts: list[str], tokens: int | None) -> Vectors:
    if len(vectors) != len(texts) or not all(vectors):
        raise CallError(f"the service gave {sum(map(bool, vectors))} embeddings for {len(texts)} texts")
    checked = Vectors(vectors)
    checked.tokens = tokens
    return checked
