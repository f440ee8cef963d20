"""`openrouter:` models: Chat Completions, with OpenRouter's own routing and costs."""

from typing import Any

from stillgood.core.chat import Request
from stillgood.models.services.compatible import Compatible
from stillgood.models.wire.reader import TurnReader, number_at


class OpenRouter(Compatible):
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

    def charge(self, turn: TurnReader) -> float | None:
        if turn.counts.get("cost") is None:
            return None
        # With the user's own key at the host, `cost` is only OpenRouter's fee.
        upstream = number_at(turn.counts, "cost_details", "upstream_inference_cost")
        return float(number_at(turn.counts, "cost") + (upstream if turn.counts.get("is_byok") else 0))
