"""`openrouter:` models: Chat Completions, with OpenRouter's own routing and costs."""

from typing import Any

import msgspec
from msgspec import Struct

from stillgood.core.chat import Output, Request
from stillgood.models.services.chat_completions import ChatCompletions


class _Upstream(Struct):
    upstream_inference_cost: float | None = None


class _Charge(Struct):
    cost: float | None = None
    is_byok: bool | None = None
    cost_details: _Upstream | None = None


class _Charged(Struct):
    usage: _Charge | None = None


class OpenRouter(ChatCompletions):
    own_url = "https://openrouter.ai/api/v1"
    url_variable = "OPENROUTER_BASE_URL"
    key_variables = ("OPENROUTER_API_KEY",)
    priced_as = "openrouter"

    def write(self, request: Request, index: int) -> dict[str, Any]:
        body = super().write(request, index)
        body.pop("stop", None)  # Asking for it would rule out hosts, and we cut the text ourselves.
        if effort := body.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort}
        if body.keys() - {"model", "messages"}:
            # Otherwise a host that lacks a setting answers without it.
            body["provider"] = {"require_parameters": True}
        return body

    def read(self, reply: bytes, keep_raw: bool) -> Output:
        output = super().read(reply, keep_raw)
        charge = msgspec.json.decode(reply, type=_Charged).usage
        if charge and charge.cost is not None and not self.spec.price:
            # With the user's own key at the host, `cost` is only OpenRouter's fee.
            upstream = charge.is_byok and charge.cost_details and charge.cost_details.upstream_inference_cost
            output.usd = charge.cost + (upstream or 0)
        return output

    def blocked_prompt(self, error: dict[str, Any]) -> bool:
        about = error.get("metadata")
        return (isinstance(about, dict) and "flagged_input" in about) or super().blocked_prompt(error)
