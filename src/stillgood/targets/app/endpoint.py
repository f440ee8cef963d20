"""An HTTP endpoint as the user describes it."""

from typing import Any

from msgspec import Struct


class Endpoint(Struct, kw_only=True):
    """`${env:NAME}` in any of its text is filled in when a request is sent."""

    url: str
    method: str | None = None
    body: Any = None
    headers: dict[str, str] = {}
    at: str | None = None
