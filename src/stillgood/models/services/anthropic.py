"""`anthropic:` models, through the Messages API."""

from pathlib import Path
from typing import ClassVar

from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.services.service import Service
from stillgood.models.wire import anthropic

VERSION = "2026-10-21"
VERSION_WITH_SAMPLING = "2023-06-01"


class Anthropic(Service):
    codec = anthropic
    own_url = "https://api.anthropic.com"
    url_variable = "ANTHROPIC_BASE_URL"
    key_variables: ClassVar[tuple[str, ...]] = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    priced_as = "anthropic"
    lacks = ("seed", "context_tokens")

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        self._version = spec.api_version or VERSION
        for name in ("temperature", "top_p"):
            if getattr(spec, name) is not None and self._version >= VERSION:
                raise SuiteError(
                    f"Anthropic's API has no `{name}` since version {VERSION}. Remove it; or, for Claude 4.6 "
                    f'and older, add `api_version: "{VERSION_WITH_SAMPLING}"`.'
                )
        super().__init__(spec, folder)
        self.cap = spec.cap or anthropic.DEFAULT_MAX_TOKENS

    def base_url(self) -> str:
        return super().base_url().rstrip("/").removesuffix("/v1")

    def path(self) -> str:
        return "/v1/messages"

    def own_headers(self) -> dict[str, str]:
        return {"anthropic-version": self._version}

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        if self._version < VERSION and variable != "ANTHROPIC_AUTH_TOKEN":
            return {"x-api-key": key}
        return super().key_headers(variable, key)
