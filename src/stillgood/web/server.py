"""Serves one page and its actions on loopback, to whoever has the secret in its address."""

import logging
import secrets
from collections.abc import Callable, Iterable, Sequence
from http import HTTPStatus
from typing import Any, get_type_hints
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
from msgspec import Struct
from waitress.server import create_server

from stillgood.core import limits
from stillgood.core.errors import SuiteError
from stillgood.text.privacy import keys

_HEADERS = [
    ("Cache-Control", "no-store"),
    ("Content-Security-Policy", "frame-ancestors 'none'"),  # The page states the rest itself.
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
]


class Site(Struct):
    page: Callable[[], bytes]
    actions: Sequence[Callable[[Any], Any]]
    """Each is posted to under its name, takes a struct as `request`, and returns JSON data."""


class _Refused(Exception):
    def __init__(self, status: HTTPStatus, why: str) -> None:
        super().__init__(why)
        self.status = status


class Server:
    """It listens from the moment it is made. One thread answers, so the actions need no locks."""

    def __init__(self, site: Site, port: int) -> None:
        self._page = site.page
        self._actions = {f"/{action.__name__}": action for action in site.actions}
        self._query = f"token={secrets.token_urlsafe(24)}"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of every request that waits.
        self._server: Any
        try:
            self._server = create_server(
                self._respond,
                host="127.0.0.1",
                port=port,
                threads=1,
                max_request_body_size=limits.REVIEW_REQUEST_BYTES,
            )
        except OSError as error:
            message = f"cannot listen on port {port}: {error.strerror}. Give another --port, or leave it out."
            raise SuiteError(message) from None
        port = int(self._server.effective_port)
        self._hosts = {name + f":{port}" * (port != 80) for name in ("127.0.0.1", "localhost")}
        self.address = f"http://127.0.0.1:{port}/?{self._query}"

    def serve(self) -> None:
        """Until Ctrl-C."""
        self._server.run()

    def _respond(self, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        try:
            self._admit(request)
            status, (kind, body) = HTTPStatus.OK, self._route(request)
        except (_Refused, SuiteError) as error:
            status = error.status if isinstance(error, _Refused) else HTTPStatus.CONFLICT
            kind, body = "text/plain", keys.hide(str(error)).encode()
        start(f"{status.value} {status.phrase}", [("Content-Type", f"{kind}; charset=utf-8"), *_HEADERS])
        return [body]

    def _admit(self, request: WSGIEnvironment) -> None:
        # Any site can have its own name resolve to loopback, or have the browser post to it.
        if (host := request.get("HTTP_HOST")) not in self._hosts:
            raise _Refused(HTTPStatus.FORBIDDEN, "This server answers only as 127.0.0.1 or localhost.")
        needs_origin = "HTTP_ORIGIN" in request or request["REQUEST_METHOD"] != "GET"
        if needs_origin and request.get("HTTP_ORIGIN") != f"http://{host}":
            raise _Refused(HTTPStatus.FORBIDDEN, "This server answers only its own page.")
        if not secrets.compare_digest(request["QUERY_STRING"].encode(), self._query.encode()):
            raise _Refused(
                HTTPStatus.FORBIDDEN, "Open the whole address that `stillgood review --web` printed."
            )

    def _route(self, request: WSGIEnvironment) -> tuple[str, bytes]:
        method, path = request["REQUEST_METHOD"], request["PATH_INFO"]
        if (method, path) == ("GET", "/"):
            return "text/html", self._page()
        if method != "POST" or not (action := self._actions.get(path)):
            raise _Refused(HTTPStatus.NOT_FOUND, "There is nothing here.")
        try:
            given = msgspec.json.decode(request["wsgi.input"].read(), type=get_type_hints(action)["request"])
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise _Refused(HTTPStatus.BAD_REQUEST, f"The request is unreadable: {error}.") from None
        return "application/json", msgspec.json.encode(action(given))
