"""The services that speak OpenAI's formats."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

from msgspec import Struct

from stillgood.core.chat import Output, Request
from stillgood.core.model_spec import ModelSpec
from stillgood.models import prices
from stillgood.models.http import Http
from stillgood.models.services.address import NoAddress, first_set
from stillgood.models.services.cloud import Cloud
from stillgood.models.services.service import Codec, Service, checked_vectors
from stillgood.models.services.sign_in import SignIn, open_entra
from stillgood.models.wire import chat, responses
from stillgood.models.wire.reader import TurnReader, number_at
from stillgood.models.wire.turns import given, refuse_settings

_AZURE_TOKEN = "AZURE_OPENAI_AD_TOKEN"


class _Embedding(Struct):
    embedding: list[float]
    index: int = 0


class _Usage(Struct):
    prompt_tokens: int | None = None


class _Embeddings(Struct):
    data: list[_Embedding]
    usage: _Usage | None = None


class Compatible(Service):
    """`openai-compatible:` models: any server that speaks Chat Completions."""

    codec: Codec = chat
    lacks: ClassVar[tuple[str, ...]] = ("api_version", "context_tokens")

    def path(self) -> str:
        return self._path_to("chat/completions" if self.codec is chat else "responses")

    def write(self, request: Request, index: int) -> dict[str, Any]:
        return chat.for_host(super().write(request, index), self._host)

    @cached_property
    def _host(self) -> str | None:
        return self.address.parts.hostname

    def _path_to(self, operation: str) -> str:
        return f"/{operation}"

    async def embed(self, texts: list[str], http: Http) -> list[list[float]]:
        body = {"model": self.spec.name, "input": texts, "encoding_format": "float", **self.spec.extra}
        reply = await self.exchange(self._path_to("embeddings"), body, _Embeddings, http)
        vectors = [item.embedding for item in sorted(reply.data, key=lambda item: item.index)]
        return checked_vectors(vectors, texts, reply.usage.prompt_tokens if reply.usage else None)


class OpenAI(Compatible):
    """`openai:` models, through the Responses API."""

    codec: Codec = responses
    own_url = "https://api.openai.com/v1"
    url_variable = "OPENAI_BASE_URL"
    key_variables: ClassVar[tuple[str, ...]] = ("OPENAI_API_KEY",)
    priced_as = "openai"
    lacks: ClassVar[tuple[str, ...]] = ("seed", "api_version", "context_tokens")

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        owner = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
        named = given(**{header: os.environ.get(name) for header, name in owner.items()})
        return super().key_headers(variable, key) | ({} if self.spec.base_url else named)


class Azure(Cloud, OpenAI):
    """`azure:` deployments: Responses on the v1 API, or Chat Completions for a dated version."""

    own_url = ""
    url_variable = "AZURE_OPENAI_ENDPOINT"
    key_variables = (_AZURE_TOKEN, "AZURE_OPENAI_API_KEY")
    priced_as = "azure"
    lacks = ("context_tokens",)
    sign_in = SignIn("azure", open_entra)
    permission = "the role Cognitive Services OpenAI User"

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
            raise NoAddress(f"`{self.spec.id}` needs {self.url_variable}: https://RESOURCE.openai.azure.com")
        return url.rstrip("/").removesuffix("/v1").removesuffix("/openai")

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        is_key = self._dated and variable != _AZURE_TOKEN
        return {"api-key": key} if is_key else {"authorization": f"Bearer {key}"}

    def write(self, request: Request, index: int) -> dict[str, Any]:
        body = super().write(request, index)
        body.pop("stop", None)  # Reasoning models refuse it, and we cut the text ourselves.
        cap = body.pop("max_tokens", None)
        return body | given(max_completion_tokens=cap)

    def cost_of(self, output: Output) -> float | None:
        """A deployment may be called anything, so its price is that of the model that it served."""
        if self.spec.price or not output.usage:
            return super().cost_of(output)
        return prices.list_price(self.priced_as, output.served, output.usage) or super().cost_of(output)

    def alias_note(self, served: str) -> str | None:
        if served == self.spec.name:
            return None
        return f"{self.spec.id} served {served}. The deployment's upgrade policy decides when that changes."

    def _path_to(self, operation: str) -> str:
        if not self._dated:
            return f"/openai/v1/{operation}"
        deployment = quote(self.spec.name, safe="")
        return f"/openai/deployments/{deployment}/{operation}?api-version={quote(self._dated)}"


class OpenRouter(Compatible):
    """`openrouter:` models: Chat Completions, with OpenRouter's own routing and costs."""

    own_url = "https://openrouter.ai/api/v1"
    url_variable = "OPENROUTER_BASE_URL"
    key_variables = ("OPENROUTER_API_KEY",)
    priced_as = "openrouter"
    has_guardrails = True

    def write(self, request: Request, index: int) -> dict[str, Any]:
        body = super().write(request, index)
        body.pop("stop", None)  # Asking for it would rule out hosts, and we cut the text ourselves.
        if effort := body.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort}
        if body.keys() - {"model", "messages"}:
            # Otherwise a host that lacks a setting answers without it.
            body["provider"] = {"require_parameters": True}
        return body

    def charge(self, turn: TurnReader) -> float | None:
        if turn.counts.get("cost") is None:
            return None
        # With the user's own key at the host, `cost` is only OpenRouter's fee.
        upstream = number_at(turn.counts, "cost_details", "upstream_inference_cost")
        return float(number_at(turn.counts, "cost") + (upstream if turn.counts.get("is_byok") else 0))
