"""Microsoft's Prompty: settings, and then a template whose role lines begin the messages."""

from typing import Any

from stillgood.core.errors import SuiteError
from stillgood.loading.prompts.file import PromptFile, Source, mapping_at
from stillgood.loading.prompts.front_matter import FrontMatter
from stillgood.loading.prompts.settings import style_named
from stillgood.store.yaml_tree import as_json


def read_prompty(front: FrontMatter, source: Source) -> PromptFile:
    if front.error:
        raise front.error
    keys = as_json(front.keys) or {}
    model = mapping_at(keys, "model")
    api = model.get("api") or model.get("apiType") or "chat"
    if api not in ("chat", "completion", "responses", "agent"):
        raise SuiteError(
            f"a Prompty for the `{api}` API cannot be run here. Name one for `chat`.", source.where
        )
    settings = {**mapping_at(model, "parameters"), **mapping_at(model, "options")}
    has_tools = bool(settings.pop("tools", None) or keys.get("tools"))
    source = source.written(style_named(_format(keys), source.where), role="system", role_lines=True)
    part = source.part(front.body, None, _defaults(keys.get("inputs")))
    if "id" in model and ":" not in str(model["id"]):
        del front.keys["model"]  # It is Prompty's own `id`, and names no service.
    return PromptFile([part], settings=settings, has_tools=has_tools)


def _format(keys: dict[str, Any]) -> str:
    written = keys.get("template")
    while isinstance(written, dict):
        written = written.get("format") or written.get("type") or written.get("kind")
    return str(written or "jinja2")


def _defaults(inputs: Any) -> dict[str, Any]:
    """Its `sample` is left out, since it would hide a variable that the cases lack."""
    if isinstance(inputs, list):
        inputs = {str(mapping_at(one).get("name")): one for one in inputs}
    return {name: one["default"] for name, one in mapping_at(inputs).items() if "default" in mapping_at(one)}
