"""`azure:` deployments: Responses on the v1 API, or Chat Completions where a dated version is asked for."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from stillgood.core.chat import Request
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models import prices
from stillgood.models.services.address import first_set
from stillgood.models.services.openai import OpenAI
from stillgood.models.wire import chat
from stillgood.models.wire.reader import TurnReader
from stillgood.models.wire.turns import given, refuse_settings

_TOKEN = "AZURE_OPENAI_AD_TOKEN"


class Azure(OpenAI):
    own_url = ""
    url_variable = "AZURE_OPENAI_ENDPOINT"
    key_variables = (_TOKEN, "AZURE_OPENAI_API_KEY")
    priced_as = "azure"
    lacks = ("context_tokens",)

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        version = spec.api_version or first_set("OPENAI_API_VERSION")[1]
        self._dated = "" if version == "v1" else version
        if self._dated:
            self.codec = chat
        else:
            refuse_settings(spec, "seed")
        super().__init__(spec, folder)

    def base_url(self) -> str:
        if not (url := self.spec.base_url or first_set(self.url_variable)[1]):
            raise SuiteError(f"`{self.spec.id}` needs {self.url_variable}: https://RESOURCE.openai.azure.com")
        return url.rstrip("/").removesuffix("/v1").removesuffix("/openai")

    def path(self) -> str:
        return self._path_to("chat/completions" if self._dated else "responses")

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        return {"api-key": key} if self._dated and variable != _TOKEN else {"authorization": f"Bearer {key}"}

    def write(self, request: Request, index: int) -> dict[str, Any]:
        body = super().write(request, index)
        body.pop("stop", None)  # Reasoning models refuse it, and we cut the text ourselves.
        cap = body.pop("max_tokens", None)
        return body | given(max_completion_tokens=cap)

    def charge(self, turn: TurnReader) -> float | None:
        """A deployment may be called anything, so its price is that of the model that it served."""
        return prices.list_price(self.priced_as, turn.served, turn.usage) if turn.usage else None

    def alias_note(self, served: str) -> str | None:
        if served == self.spec.name:
            return None
        return f"{self.spec.id} served {served}. The deployment's upgrade policy decides when that changes."

    def embeddings_path(self) -> str:
        return self._path_to("embeddings")

    def _path_to(self, operation: str) -> str:
        if not self._dated:
            return f"/openai/v1/{operation}"
        deployment = quote(self.spec.name, safe="")
        return f"/openai/deployments/{deployment}/{operation}?api-version={quote(self._dated)}"
