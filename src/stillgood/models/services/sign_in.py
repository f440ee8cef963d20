"""A cloud's credentials, from its vendor's library, which finds them and renews them as they expire."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from stillgood.core.errors import CallError
from stillgood.text.privacy import keys
from stillgood.text.strings import describe, shorten


class Identity(NamedTuple):
    """Credentials that hold for the moment."""

    token: str
    """A bearer token, or AWS's session token, which may be empty."""
    access_key: str = ""
    secret_key: str = ""
    place: str = ""
    """The region or the project that goes with them."""
    quota_project: str = ""

    def as_bearer(self) -> dict[str, str]:
        billed = {"x-goog-user-project": self.quota_project} if self.quota_project else {}
        return {"authorization": f"Bearer {self.token}", **billed}


Provider = Callable[[], Identity]


class SignIn:
    """One cloud's, for the whole process. `open_provider` and its result may block, so they get a thread."""

    def __init__(self, extra: str, open_provider: Callable[[], Provider]) -> None:
        self.extra = extra
        self._open_provider = open_provider
        self._provider: Provider | None = None
        self._asking: Future[Identity] | None = None

    async def identity(self) -> Identity:
        """Calls that overlap share one question to the library. Without the extra, raises `ImportError`."""
        if self._asking is None or self._asking.done():
            self._asking = Future()
            self._asking.set_running_or_notify_cancel()  # One caller's timeout must not cancel it for all.
            threading.Thread(target=self._ask, args=[self._asking], daemon=True).start()
        identity = await asyncio.wrap_future(self._asking)
        for secret in (identity.token, identity.access_key, identity.secret_key):
            keys.add(secret)
        return identity

    def _ask(self, answer: Future[Identity]) -> None:
        try:
            self._provider = self._provider or self._open_provider()
            answer.set_result(self._provider())
        except ImportError as error:
            answer.set_exception(error)
        except Exception as error:
            cause = shorten(keys.hide_in_error(" ".join(describe(error).split())), 600)
            answer.set_exception(CallError(f"could not sign in: {cause}", fatal=True))


def open_aws() -> Provider:
    from botocore.exceptions import NoCredentialsError
    from botocore.session import Session

    session = Session()
    if (credentials := session.get_credentials()) is None:
        raise NoCredentialsError
    region = session.get_config_variable("region") or ""

    def provide() -> Identity:
        now = credentials.get_frozen_credentials()
        return Identity(now.token or "", now.access_key, now.secret_key, region)

    return provide


def open_google() -> Provider:
    import google.auth
    from google.auth.transport.requests import Request

    credentials, project = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])

    def provide() -> Identity:
        if not credentials.valid:
            credentials.refresh(Request())
        billed = credentials.quota_project_id or ""
        return Identity(credentials.token, place=project or "", quota_project=billed)

    return provide


def open_entra() -> Provider:
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    token = get_bearer_token_provider(
        DefaultAzureCredential(), "https://cognitiveservices.azure.com/.default"
    )
    return lambda: Identity(token())
