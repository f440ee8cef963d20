"""`openai:` models, through the Responses API."""

import os
from typing import ClassVar

from stillgood.models.services.compatible import Compatible
from stillgood.models.services.service import Codec
from stillgood.models.wire import responses
from stillgood.models.wire.turns import given


class OpenAI(Compatible):
    codec: Codec = responses
    own_url = "https://api.openai.com/v1"
    url_variable = "OPENAI_BASE_URL"
    key_variables: ClassVar[tuple[str, ...]] = ("OPENAI_API_KEY",)
    priced_as = "openai"
    lacks: ClassVar[tuple[str, ...]] = ("seed", "api_version", "context_tokens")

    def path(self) -> str:
        return "/responses"

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        headers = super().key_headers(variable, key)
        if not self.spec.base_url:
            for header, name in (
                ("openai-organization", "OPENAI_ORG_ID"),
                ("openai-project", "OPENAI_PROJECT_ID"),
            ):
                headers |= given(**{header: os.environ.get(name)})
        return headers
