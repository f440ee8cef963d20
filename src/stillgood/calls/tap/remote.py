"""The tap's end in a Python process of our own making, which hands each call to its parent's relay."""

import http.client
import threading
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing
from urllib.parse import urlsplit

from stillgood.calls.tap import hooks
from stillgood.calls.tap.live import LiveCall
from stillgood.calls.tap.messages import ModelRequest, Reply, passed_on, refusal
from stillgood.calls.tap.workers import Receiver, Worker, current_tap
from stillgood.calls.user_code import carry_into_threads

ADDRESS_HEADER = "x-stillgood-address"
"""Where the application sent the request."""


def start() -> None:
    """Call it before the application is imported."""
    hooks.install()
    carry_into_threads(current_tap.ticket)


def through(url: str) -> AbstractContextManager[Receiver]:
    """A block whose model calls go through the relay at `url`. Their replies arrive whole."""
    return current_tap.holding(_RemoteTap(url))


class _RemoteTap:
    def __init__(self, url: str) -> None:
        self._relay = urlsplit(url)

    def apart(self) -> "_RemoteTap":
        return self

    def begin(self, request: ModelRequest, worker: Worker | None = None) -> Future[Reply | LiveCall]:
        future: Future[Reply | LiveCall] = Future()
        threading.Thread(target=lambda: future.set_result(self._post(request)), daemon=True).start()
        return future

    def _post(self, request: ModelRequest) -> Reply:
        headers = dict(passed_on(request.headers.items())) | {ADDRESS_HEADER: request.url}
        try:
            with closing(http.client.HTTPConnection(self._relay.netloc)) as connection:
                connection.request("POST", self._relay.path, request.body, headers)
                response = connection.getresponse()
                return Reply(response.status, response.getheader("content-type", ""), response.read())
        except (OSError, ValueError, http.client.HTTPException) as error:
            return refusal(f"the reply broke off ({error})")
