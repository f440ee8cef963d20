"""Genkit's dotprompt: settings, and then Handlebars."""

import re
from typing import Any

from stillgood.core.chat import Role
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.prompts.file import PromptFile, Source, mapping_at
from stillgood.loading.prompts.front_matter import FrontMatter
from stillgood.loading.prompts.settings import model_id
from stillgood.store.yaml_tree import as_json

_HANDLEBARS = r"\{\{~?\s*(?:[#>!]|(?:role|json|media|section) +[\w\"']|history\}\})|\{\{\{\w"
_FIELD = r"(?P<name>[^?(]+)(?P<optional>\?)?(?:\((?P<kind>\w+)(?:,\s*+(?P<description>.*))?\))?"
_SCALARS = ("string", "number", "integer", "boolean", "null")


def is_dotprompt(front: FrontMatter) -> bool:
    """Plain prompts are named `.prompt` too."""
    has_its_keys = not front.keys.keys().isdisjoint(("input", "output", "config"))
    has_its_model = re.match(r"[\w-]+/", str(front.keys.get("model")))
    return has_its_keys or bool(has_its_model or re.search(_HANDLEBARS, front.body))


def read_dotprompt(front: FrontMatter, source: Source, role: Role | None) -> PromptFile:
    if front.error:
        raise front.error
    keys = as_json(front.keys) or {}
    settings = dict(mapping_at(keys, "config"))
    if schema := mapping_at(keys, "output").get("schema"):
        settings["response_schema"] = _json_schema(schema, source.where)
    elif (form := mapping_at(keys, "output").get("format", "text")) == "json":
        settings["response_format"] = {"type": "json_object"}
    elif form != "text":
        settings["output.format"] = form
    fields = (re.fullmatch(_FIELD, key) for key in mapping_at(keys, "input", "schema"))
    defaults = {field["name"]: None for field in fields if field and field["optional"]}
    text = front.body.strip()
    start = source.where.below(front.body.count("\n", 0, front.body.find(text)))
    source = source.at(start).written("handlebars", role=role or "user")
    part = source.part(text, role, defaults | mapping_at(keys, "input", "default"))
    return PromptFile(
        [part], model_id(keys.get("model")), settings=settings, has_tools=bool(keys.get("tools"))
    )


def _json_schema(schema: Any, where: Where) -> dict[str, Any]:
    """Of Picoschema, or of what is JSON Schema already."""
    if not isinstance(schema, dict):
        kind, _, description = map(str.strip, str(schema).partition(","))
        if kind not in (*_SCALARS, "any"):
            raise SuiteError(
                f"the schema `{kind}` is defined in code, which is not run. Write it out.", where
            )
        return _described({} if kind == "any" else {"type": kind}, description)
    if schema.get("type") in (*_SCALARS, "object", "array") or "properties" in schema:
        return {"type": "object"} | schema
    whole: dict[str, Any] = {
        "type": "object",
        "properties": {},
        "required": [],
        "additionalProperties": False,
    }
    for key, value in schema.items():
        if not (field := re.fullmatch(_FIELD, key)):
            whole["additionalProperties"] = _json_schema(value, where)
            continue
        one: dict[str, Any] = {"enum": value} if field["kind"] == "enum" else _json_schema(value, where)
        if field["kind"] == "array":
            one = {"type": "array", "items": one}
        if not field["optional"]:
            whole["required"].append(field["name"])
        elif isinstance(one.get("type"), str):
            one["type"] = [one["type"], "null"]
        whole["properties"][field["name"]] = _described(one, field["description"])
    return whole


def _described(schema: dict[str, Any], description: str | None) -> dict[str, Any]:
    return schema | {"description": description} if description else schema
