"""`gemini:` models, through generateContent."""

from typing import ClassVar
from urllib.parse import quote

import msgspec

from stillgood.models.http import Http
from stillgood.models.services.address import first_set
from stillgood.models.services.service import Service
from stillgood.models.wire import gemini
from stillgood.models.wire.reader import TurnReader

_MOST_CONTINUATIONS = 20


class Gemini(Service):
    codec = gemini
    own_url = "https://generativelanguage.googleapis.com"
    url_variable = "GOOGLE_GEMINI_BASE_URL"
    key_variables: ClassVar[tuple[str, ...]] = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    priced_as = "google"
    lacks = ("context_tokens",)

    @property
    def name(self) -> str:
        return self.spec.name.removeprefix("models/")

    def path(self) -> str:
        # The `-latest` aliases exist only in the beta.
        version = self.version("v1beta" if self.name.endswith("-latest") else "v1", beta="v1beta")
        return f"/{version}/models/{quote(self.name)}:generateContent"

    def version(self, default: str, *, beta: str) -> str:
        version = self.spec.api_version or first_set("GOOGLE_GENAI_API_VERSION")[1] or default
        return beta if version == "beta" else quote(version)

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key}

    async def receive(self, body: bytes, turn: TurnReader, http: Http) -> None:
        """A long answer comes in pieces, each with a token for the next."""
        assert isinstance(turn, gemini.Reader)
        await super().receive(body, turn, http)
        for _ in range(_MOST_CONTINUATIONS):
            if turn.reason != "CONTINUATION" or not turn.continuation:
                return
            again = msgspec.json.decode(body) | {"continuationToken": turn.continuation}
            await super().receive(msgspec.json.encode(again), turn, http)
