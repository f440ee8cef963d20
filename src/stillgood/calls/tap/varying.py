"""Changes a request on its way out: its texts, or its model."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec
from msgspec import structs

from stillgood.calls.tap.messages import OPAQUE, SHARED, ModelRequest
from stillgood.calls.tap.reading import SYSTEM_FIELDS, TURN_FIELDS, provider_at
from stillgood.calls.tap.settings import Edit, Swap
from stillgood.core.chat import Request
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.wire import anthropic, bedrock, chat, gemini, ollama, responses
from stillgood.models.wire.reader import role_of
from stillgood.models.wire.turns import merged

_OPENAI = ("chat", "responses")
_FORMATS = {
    "openai": _OPENAI,
    "openai-compatible": _OPENAI,
    "openrouter": _OPENAI,
    "azure": _OPENAI,
    "local": _OPENAI,
    "ollama": ("ollama", *_OPENAI),
    "anthropic": ("anthropic",),
    "gemini": ("gemini", "interactions"),
    "bedrock": ("bedrock",),
}
"""Those that each service answers."""
_WRITERS = {"chat": chat, "responses": responses, "anthropic": anthropic, "gemini": gemini, "ollama": ollama}
_WRITERS |= {"bedrock": bedrock}
_SETTINGS = ("temperature", "top_p", "max_tokens", "seed", "stop", "reasoning_effort", "response_schema")
_SETTINGS_OF_A_SERVER = ("base_url", "api_key_env", "api_version", "headers")
_HOLDERS_OF_TEXT = ("content", "parts", "text")


def edited(request: ModelRequest, edit: Edit) -> ModelRequest:
    if request.codec == SHARED:
        return request
    names = request.fields.keys() & {*SYSTEM_FIELDS, *TURN_FIELDS}
    texts = {name: _edited(request.fields[name], edit.apply) for name in names}
    return _with(request, request.fields | texts, request.url)


def _edited(value: Any, apply: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return apply(value)
    if isinstance(value, list):
        return [_edited(item, apply) for item in value]
    if not isinstance(value, dict) or role_of(value) in ("assistant", "tool"):
        return value
    if value.get("type") in ("tool_result", "reasoning", "model_output"):
        return value
    return value | {name: _edited(value[name], apply) for name in _HOLDERS_OF_TEXT if name in value}


def applies(swap: Swap, request: ModelRequest) -> bool:
    if swap.old:
        return request.model in (swap.old, ModelSpec(swap.old).name or swap.old)
    return request.codec not in (SHARED, OPAQUE)


def stays_in_place(spec: ModelSpec, request: ModelRequest) -> bool:
    """Whether the server that the application chose is taken to have the other model too."""
    if spec.service in ("local", "bedrock") or any(getattr(spec, name) for name in _SETTINGS_OF_A_SERVER):
        return False
    provider = provider_at(request)
    if spec.service == "ollama":
        return request.codec == "ollama"
    if spec.service == "vertex":
        return "/publishers/" in request.parts.path
    if spec.service in ("openrouter", "azure"):
        return provider == spec.service
    own = "google" if spec.service == "gemini" else spec.service
    return provider in (None, own) or spec.service == "openai-compatible"


def for_model(spec: ModelSpec, request: ModelRequest, index: int) -> ModelRequest:
    """The request with that model's name and settings. Raises `SuiteError` if it cannot take it."""
    if request.codec not in _formats_of(spec, request) and not (
        request.codec == SHARED and stays_in_place(spec, request)
    ):
        raise SuiteError(
            f"the application asks {request.model or 'its model'} in a format that {spec.id} does not take. "
            "Name a model of the same service, or swap only some requests with --model OLD=NEW."
        )
    is_newer_cap = spec.max_completion_tokens is not None
    spec = structs.replace(spec, max_tokens=spec.cap, max_completion_tokens=None)
    fields, parts = merged(request.fields, _settings(spec, request.codec, index)), request.parts
    name = quote(spec.name.removeprefix("models/"), safe="/@")
    path, in_path = re.subn(r"(/(?:models|deployments)/)[^/:]+", lambda found: found[1] + name, parts.path)
    if "model" in fields or not (in_path or request.codec == "bedrock"):
        fields["model"] = spec.name
    if request.codec == "chat" and spec.cap and (is_newer_cap or "max_completion_tokens" in fields):
        fields["max_completion_tokens"] = fields.pop("max_tokens")
    if spec.seed is not None:
        fields = chat.for_host(fields, (urlsplit(spec.base_url) if spec.base_url else parts).hostname)
    if request.codec == "bedrock":  # It is signed anew, by the model that answers it.
        request = structs.replace(request, headers={})
        path = re.sub(r"(?<=/model/).+(?=/)", lambda _: quote(spec.name, safe=""), parts.path)
    return _with(request, merged(fields, spec.extra), parts._replace(path=path).geturl())


def _formats_of(spec: ModelSpec, request: ModelRequest) -> tuple[str, ...]:
    if spec.service != "vertex":
        return _FORMATS.get(spec.service, ())
    if not spec.name.startswith("claude"):
        return ("gemini",)
    return ("anthropic",) if stays_in_place(spec, request) else ()  # Only there is its body right.


def _settings(spec: ModelSpec, codec: str, index: int) -> dict[str, Any]:
    """The fields that the model's settings add to a request in this format."""

    def written(**settings: Any) -> dict[str, Any]:
        writer = _WRITERS.get(codec)
        return writer.write_request(ModelSpec(spec.id, **settings), Request([]), index) if writer else {}

    fields: dict[str, Any] = {}
    for name in (*_SETTINGS, *["context_tokens"] * (spec.service != "local")):
        if (value := getattr(spec, name)) not in (None, []):
            plain = written(max_tokens=value + 1) if name == "max_tokens" else written()
            added = {key: item for key, item in written(**{name: value}).items() if plain.get(key) != item}
            if not added:
                raise SuiteError(f"the application's requests have no place for `{name}`. Remove it.")
            fields = merged(fields, added)
    return fields


def _with(request: ModelRequest, fields: dict[str, Any], url: str) -> ModelRequest:
    if (fields, url) == (request.fields, request.url):
        return request
    if request.headers.get("authorization", "").startswith("AWS4-"):
        raise SuiteError("the application signs its requests for AWS, so they cannot be changed on the way.")
    return structs.replace(request, url=url, fields=fields, body=msgspec.json.encode(fields))
